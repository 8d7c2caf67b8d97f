"""The agent's own memory of a project, which outlasts its sessions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

__all__ = ["Notes"]


class Notes(Protocol):
    """Markdown files outside the project: the index `MEMORY.md`, and one for each topic."""

    def files(self) -> Mapping[str, Path]:
        """The files by name. Claude Code's are named `claude/…`, and must not be written."""

    def add(self, text: str, name: str = "MEMORY.md") -> bool:
        """Keep a fact, unless it is there already. `DeepCodeError` if it looks like a secret."""
