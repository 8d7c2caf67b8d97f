"""The service that has the operating system confine a command. It may be absent: `ctx.find`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from deepcode_sdk.shell import Command, Finished

__all__ = ["BUILD_FOLDERS", "Enclosed", "Placement", "Profile", "Sandbox", "Strength"]

BUILD_FOLDERS = frozenset(
    (".venv", "venv", "node_modules", "__pycache__", "target", "build", "dist")
)
"""Keeping the model out of these is no wish to keep the build out: the sandbox leaves them open."""

Strength = Literal["strong", "weak", "none"]
Placement = Literal["strong", "weak", "none", "excluded", "escape"]
"""Where a Bash call runs. `none`: the sandbox is off or unavailable. `excluded`: outside it, by
`sandbox.excludedCommands`. `escape`: outside it, at the model's wish, which needs approval."""


class Profile(NamedTuple):
    """All that a confined process has beside the system's programs and a temporary folder.

    `hide` takes paths out of those again. `ports` are servers on the host's `127.0.0.1`, which the
    process finds at the same address.
    """

    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    domains: tuple[str, ...] = ()
    hide: tuple[Path, ...] = ()
    ports: tuple[int, ...] = ()


class Enclosed(Protocol):
    """One of the model's commands in the session's sandbox. Give `command` to the `Shell`."""

    command: Command

    async def explain(self, finished: Finished) -> list[str]:
        """Once it has ended: what the sandbox blocked and what to do about it, for the model."""

    def outside(self, path: Path) -> Path:
        """Where a path that the command sees is for everyone else."""


class Sandbox(Protocol):
    """Nothing is set up until one of these is first called."""

    async def strength(self) -> Strength:
        """How well commands are confined. Only `strong` is grounds for skipping an approval."""

    async def placement(self, arguments: Mapping[str, Any]) -> Placement:
        """Where the Bash call with these arguments would run."""

    async def enclose(self, command: Command, arguments: Mapping[str, Any]) -> Enclosed | None:
        """Confine `command`, which carries out that Bash call. `None` if it runs outside."""

    async def confine(self, command: Command, profile: Profile) -> Command:
        """Confine any process under its own profile: no home, no inherited variables, and no
        network but `profile.domains`. If `strength()` is `none` it has only the clean variables."""
