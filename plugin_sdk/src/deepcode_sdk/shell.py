"""The service that starts every child process: `await ctx.get(Shell).run(Command([...]))`."""

import asyncio
import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from deepcode_sdk.tasks import Job

__all__ = ["Command", "Finished", "Process", "Shell", "prune_logs", "script", "without_colours"]

MAX_LOG_AGE_SECONDS = 7 * 24 * 3600
MAX_TOTAL_LOG_BYTES = 512_000_000
_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-B])"


class Command(NamedTuple):
    """What to start. `cwd` is by default the session's.

    `env` changes `Shell.environment()`, and `None` removes a variable; without `inherit` it is the
    whole environment. `fds` stay open in the child.
    """

    argv: Sequence[str]
    cwd: Path | None = None
    env: Mapping[str, str | None] = {}
    inherit: bool = True
    fds: tuple[int, ...] = ()


class Finished(NamedTuple):
    """How a command ended. `code` is 128 plus the signal's number if one ended it.

    `omitted` counts the bytes cut from the middle of `stdout`. `lingering` says that processes it
    started still run: they end with the session, and what they print goes to the log.
    """

    code: int
    stdout: str
    stderr: str
    stopped: Literal["", "timeout", "cancelled"] = ""
    omitted: int = 0
    lingering: bool = False


class Process(Protocol):
    """A running command and its pipes. Read both outputs, or it blocks when one is full."""

    pid: int
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    @property
    def code(self) -> int | None:
        """The exit code, once it has exited."""

    async def wait(self) -> int:
        """Wait for it to exit, even if its children keep the pipes open."""

    async def stop(self, patience: float = 0) -> None:
        """Close stdin, wait `patience` seconds for an exit, then TERM and KILL its whole group."""


class Shell(Protocol):
    """Children have no terminal and none of DeepCode's credentials, and end with the session,
    even if DeepCode is killed. One that cannot start raises `DeepCodeError`."""

    def environment(self) -> dict[str, str]:
        """The variables that children get."""

    async def start(self, command: Command) -> Process:
        """Start a long-lived process, such as a server that speaks on stdio."""

    async def run(
        self,
        command: Command,
        *,
        input: bytes = b"",
        timeout: float | None = 120,
        limit: int = 16_000_000,
        log: Path | None = None,
        on_output: Callable[[str], None] | None = None,
        survive_cancel: bool = False,
        job: Job | None = None,
    ) -> Finished:
        """Run a command until it exits or `timeout` seconds pass.

        Of each output, `limit` bytes are kept: its start and its end. `log` is written only if
        stdout is longer, or if processes linger. `on_output` gets stdout as it comes. Cancelling
        stops the command; with `survive_cancel` the output so far is then returned. A `job` gets
        all of stdout, and once it is detached there is no `timeout`.
        """


def script(text: str) -> list[str]:
    """The `argv` that runs shell code: with bash, or with sh where there is none."""
    return [shutil.which("bash", path="/bin:/usr/bin") or shutil.which("bash") or "sh", "-c", text]


def without_colours(output: str) -> str:
    """What a terminal would be left showing: no colours, and the last state of a progress bar."""
    lines = re.sub(_ESCAPES, "", output).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).rstrip()


def prune_logs(newest: Path) -> None:
    """Keep the logs of commands and jobs, in this session's folder and those beside it, within
    7 days and 512 MB."""
    total, oldest = 0, time.time() - MAX_LOG_AGE_SECONDS
    with suppress(OSError):  # another session may be pruning too
        patterns = "*/bash-*.log", "*/job*.log"
        found = {path: path.stat() for each in patterns for path in newest.parent.parent.glob(each)}
        for path, status in sorted(found.items(), key=lambda item: -item[1].st_mtime):
            total += status.st_size
            if path != newest and (total > MAX_TOTAL_LOG_BYTES or status.st_mtime < oldest):
                path.unlink()
