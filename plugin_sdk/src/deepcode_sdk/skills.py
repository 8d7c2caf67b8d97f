"""The service that holds a session's skills, and what plugins can add to it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from deepcode_kernel.context import Context

__all__ = ["SkillBriefing", "SkillFiles", "SkillLabel", "SkillState", "Skills"]


class SkillState(NamedTuple):
    """One skill. `scope` is built-in, plugin, user or project, and `state` one of those of
    `skillOverrides`. `command` and `path` are empty if it has no slash command or no file."""

    name: str
    description: str
    scope: str
    state: str
    command: str = ""
    path: str = ""


class Skills(Protocol):
    """Every skill and Markdown command: those in files, and those that plugins declare."""

    async def instructions(self, name: str, arguments: str = "") -> str:
        """A skill's text with all filled in, as for a sub-agent that starts with it. It grants
        nothing and never forks. `DeepCodeError` if the model may not use such a skill."""

    def reload(self) -> None:
        """Look at the files again now, and not only when the next turn starts."""

    def states(self) -> Sequence[SkillState]:
        """Every skill, those that are off included."""

    def skipped(self) -> Sequence[tuple[str, str]]:
        """The files that are not used, each with the reason."""

    def switch(self, name: str, state: str) -> None:
        """Save a skill's state in the user's settings. `DeepCodeError` for an unknown one."""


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
