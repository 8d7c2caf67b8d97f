"""The service that decides which tools are sent in full."""

from collections.abc import Sequence
from typing import Protocol

from deepcode_kernel.values import ToolSpec

__all__ = ["Toolbox"]


class Toolbox(Protocol):
    """Keeps the tool list small. Without this service, every tool is sent."""

    def resident(self) -> Sequence[ToolSpec]:
        """The tools whose schemas go in every request, in a stable order."""
