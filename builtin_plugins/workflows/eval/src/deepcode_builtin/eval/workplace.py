"""A fresh copy of a task's project, and the sandboxes in which an agent and a check work on it."""

import asyncio
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.eval.task import LEFT_OUT, SUITE, Task
from deepcode_sdk import App, DeepCodeError, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.sandbox import Profile, Sandbox
from deepcode_sdk.shell import Command, Finished, Shell, script

_ = translator(__file__)
MAX_LOG_BYTES = 2_000_000
GIT_SECONDS = 120
_GIT_CONFIG = "[user]\nname = Developer\nemail = developer@example.invalid\n"
_START = (
    "git init -q && printf '__pycache__/\\nnode_modules/\\n' >>.git/info/exclude && git add -A"
    " && git commit -q --allow-empty -m 'Import the project' && git rev-parse HEAD"
)
Run = Callable[[str, float], Awaitable[Finished]]
"""Runs a line of sh for at most so many seconds. Cancelled, it returns the output so far."""


class Walls(NamedTuple):
    """What every sandbox of an evaluation has in common."""

    app: App
    settings: Settings
    shown: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    hosts: Sequence[str] = ()


class Copy:
    def __init__(self, walls: Walls, task: Task, root: Path) -> None:
        self._walls, self._task, self._root = walls, task, root
        self.project, self.prompt_file = root / "project", root / "bin" / "prompt.md"
        self._start = ""

    async def fill(self) -> None:
        await self.add("project")
        (programs := self._root / "bin").mkdir()
        # Not the environment's own Python: a task should not depend on DeepCode's libraries.
        links = dict.fromkeys(("python", "python3"), sys.executable)
        links |= {Path(name).name: shutil.which(name) or name for name in self._task.programs}
        for name, target in links.items():
            (programs / name).symlink_to(os.path.realpath(target))
        self.prompt_file.write_text(self._task.prompt, "utf-8")

    async def add(self, part: str, target: Path | None = None) -> None:
        """Copy one of the task's folders, by default over the project."""
        source = self._task.folder / part
        try:
            await asyncio.to_thread(_copy, source, target or self.project)
        except OSError as error:
            problem = _("{folder} could not be copied: {reason}")
            raise DeepCodeError(problem.format(folder=source, reason=error)) from None

    async def commit(self) -> None:
        """Make it a repository with one commit, if there is git. No agent has been here yet."""
        env = {"PATH": os.environ.get("PATH"), "HOME": str(self._home("setup"))}
        command = Command(script(_START), self.project, env, inherit=False)
        async with self._walls.app.context(self._walls.settings) as ctx:
            done = await ctx.get(Shell).run(command, timeout=GIT_SECONDS)
        self._start = "" if done.code else done.stdout.strip()

    @asynccontextmanager
    async def for_agent(
        self, program: str, env: Mapping[str, str], port: int
    ) -> AsyncIterator[Run]:
        """When this is left, every process that the agent started has been ended."""
        hidden = [*self._walls.hidden, SUITE, *_modules(self._task.check_modules)]
        shown = [*_installation(program), *_python_path()]
        profile = Profile(tuple(shown), hide=tuple(hidden), ports=(port,))
        async with self._sandbox("home", profile, env) as run:
            yield run

    async def check(self) -> tuple[Finished, str]:
        """What the hidden check says of the project as it is now, and how that was changed."""
        with suppress(OSError):  # an agent that deleted or locked its project has only failed
            self.project.mkdir(exist_ok=True)
            self.project.chmod(self.project.stat().st_mode | 0o700)
        await self.add("check", folder := self._root / "check")
        env = {"CHECK": str(folder), "PYTHON": sys.executable}
        profile = Profile(
            (folder, *_modules(self._task.check_modules)), hide=(*self._walls.hidden, SUITE)
        )
        async with self._sandbox("check-home", profile, env) as run:
            changes = ""
            if self._start:  # in the sandbox, since git runs what a repository tells it to
                index = 'export GIT_INDEX_FILE="$HOME/index"; git add -A'
                diff = f"git -c core.quotePath=false diff --cached {self._start}"
                changes = (await run(f"{index}; {diff}", GIT_SECONDS)).stdout
            check = f"exec {shlex.join(script(self._task.check))}"
            return await run(check, self._task.check_timeout), changes

    @asynccontextmanager
    async def _sandbox(self, name: str, own: Profile, env: Mapping[str, str]) -> AsyncIterator[Run]:
        walls, home, programs = self._walls, self._home(name), self._root / "bin"
        tools = (path for tool in self._task.programs for path in _installation(tool))
        profile = own._replace(
            read=(*own.read, programs, *tools, *walls.shown),
            write=(self.project, home),
            domains=(*self._task.hosts, *walls.hosts),
        )
        path = os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)])
        plain = {
            "HOME": str(home),
            "PATH": path,
            "LANG": "C.UTF-8",
            "LC_ALL": None,
            "LC_CTYPE": None,
        }
        async with walls.app.context(walls.settings) as ctx:
            sandbox, shell = ctx.get(Sandbox), ctx.get(Shell)
            # Claude Code skips its questions for root only when it is told that it is confined.
            confined = {"IS_SANDBOX": "1"} if walls.settings["sandbox.enabled"] else {}
            # One shell that reads its script, so that all commands share the one sandbox.
            reader = Command(["/bin/sh"], self.project, {**plain, **confined, **env})
            reader = await sandbox.confine(reader, profile)

            async def run(code: str, seconds: float) -> Finished:
                # Not as an argument, which a long prompt outgrows once it is quoted.
                line = f"{{ {code}; }} </dev/null 2>&1\n"
                return await shell.run(
                    reader,
                    input=line.encode(errors="surrogateescape"),
                    timeout=seconds,
                    limit=MAX_LOG_BYTES,
                    survive_cancel=name == "home",
                )

            yield run

    def _home(self, name: str) -> Path:
        (home := self._root / name).mkdir()
        (home / ".gitconfig").write_text(_GIT_CONFIG, "utf-8")
        return home


@asynccontextmanager
async def fresh(walls: Walls, task: Task) -> AsyncIterator[Copy]:
    with tempfile.TemporaryDirectory(prefix="dc-work-", ignore_cleanup_errors=True) as folder:
        copy = Copy(walls, task, Path(folder).resolve())
        await copy.fill()
        yield copy


def _copy(source: Path, target: Path) -> None:
    ignore = shutil.ignore_patterns(*LEFT_OUT)
    shutil.copytree(source, target, symlinks=True, ignore=ignore, dirs_exist_ok=True)
    for path in target, *target.rglob("*"):  # an installed task may be read-only
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | 0o200)


def _modules(names: Sequence[str]) -> Iterator[Path]:
    for spec in filter(None, map(find_spec, names)):
        yield from map(Path, spec.submodule_search_locations or filter(None, [spec.origin]))


def _python_path() -> Iterator[Path]:
    """Where this DeepCode's code is, which in a checkout is outside its environment."""
    return (path for path in map(Path, sys.path) if path.is_absolute() and _is_narrow(path))


def _installation(program: str) -> Iterator[Path]:
    """A program and what it needs to run, as far as the usual layouts tell."""
    if not (found := shutil.which(program)):
        return
    yield Path(found).absolute()
    path = Path(os.path.realpath(found))
    packages = [folder for folder in path.parents if folder.name == "node_modules"]
    homes = [p.parent.parent for p in (Path(found).absolute(), path) if p.parent.name == "bin"]
    yield from packages[-1:]
    yield from (home for home in homes if _is_narrow(home) and (home / "lib").is_dir())
    with path.open("rb") as file:
        start = os.fsdecode(file.readline(256))
    if start.startswith("#!"):
        words = [word for word in start[2:].split() if word[0] != "-" and Path(word).name != "env"]
        if words and os.path.realpath(shutil.which(words[0]) or path) != str(path):
            yield from _installation(words[0])


def _is_narrow(folder: Path) -> bool:
    """Whether showing a folder shows no more than some software."""
    wide = (Path.home() / ".local", Path.cwd(), Path(tempfile.gettempdir()))
    return not any(path.is_relative_to(folder) for path in wide)
