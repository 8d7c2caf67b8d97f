"""The service that holds a session's skills, and what plugins can add to it."""

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple, Protocol

from deepcode_kernel.context import Context

__all__ = ["SkillBriefing", "SkillFiles", "SkillLabel", "Skills"]


class Skills(Protocol):
    """Every skill and Markdown command: those in files, and those that plugins declare."""

    async def instructions(self, name: str, arguments: str = "") -> str:
        """A skill's text with all filled in, as for a sub-agent that starts with it. It grants
        nothing and never forks. `DeepCodeError` if the model may not use such a skill."""

    def reload(self) -> None:
        """Look at the files again now, and not only when the next turn starts."""


class SkillBriefing(NamedTuple):
    """A contribution: when the user runs the declared `Skill` of this name, what `gather` returns
    for their arguments goes to the model with it. A skill in a file never gets one."""

    name: str
    gather: Callable[[Context, str], Awaitable[str]]


class SkillFiles(NamedTuple):
    """A contribution: files of this kind are used as skills are. A skill beats one of them."""

    name: Literal["commands"]


class SkillLabel(NamedTuple):
    """A contribution: how the list of commands shows the declared `Skill` of this name."""

    name: str
    description: str
    hint: str = ""
