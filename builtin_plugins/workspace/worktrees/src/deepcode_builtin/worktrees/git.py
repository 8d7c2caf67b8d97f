"""Runs git outside the sandbox without running what a repository, or the model, has put in it."""

import os
from pathlib import Path
from typing import NamedTuple

from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Finished, Shell

_ = translator(__file__)
TIMEOUT_SECONDS = 600
_INERT = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "commit.gpgSign=false"),
    *("gc.auto=0", "maintenance.auto=false", "submodule.recurse=false"),
)
# Set when DeepCode itself is started by a git hook.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Git(NamedTuple):
    """git in `folder`. A worktree names its `git_dir`, since the model can rewrite its `.git`."""

    ctx: Context
    folder: Path
    git_dir: Path | None = None

    async def attempt(self, *arguments: str) -> Finished:
        env: dict[str, str | None] = dict.fromkeys(_INHERITED)
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
        if self.git_dir:
            env |= {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.folder)}
            env["GIT_COMMON_DIR"] = str(self.git_dir.parent.parent)
        if not self.ctx.settings.trusted:
            env["GIT_ALLOW_PROTOCOL"] = "none"  # a partial clone would fetch, by its own command
        argv = ["git", *(word for item in _INERT for word in ("-c", item)), *arguments]
        command = Command(argv, self.folder, env)
        return await self.ctx.get(Shell).run(command, timeout=TIMEOUT_SECONDS)

    async def run(self, *arguments: str) -> str:
        done = await self.attempt(*arguments)
        if done.code or done.omitted:
            why = done.stderr.strip()[-600:] or done.stopped or _("its output is too long")
            text = _("git {command} failed in {folder}: {why}")
            raise DeepCodeError(text.format(command=arguments[0], folder=self.folder, why=why))
        return done.stdout.removesuffix("\n")

    async def names(self, command: str, *arguments: str) -> list[str]:
        return list(filter(None, (await self.run(command, "-z", *arguments)).split("\0")))

    async def commit_of(self, ref: str) -> str:
        """Empty if there is none."""
        asked = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
        return (await self.attempt(*asked)).stdout.strip()

    async def check_filters(self) -> None:
        """Call it before git reads or writes files. Skipping a filter could commit in the clear
        what it would have encrypted, so one that may not run stops the work."""
        foreign = ("worktree",) if self.ctx.settings.trusted else ("worktree", "local")
        listed = (await self.run("config", "--show-scope", "--name-only", "-z", "-l")).split("\0")
        for scope, key in zip(listed[::2], listed[1::2], strict=False):
            if scope in foreign and key.startswith("filter."):
                text = _(
                    "This repository's git config names a program to run ({key}), and the folder"
                    " is not trusted. To let it run, start DeepCode with --trust."
                )
                raise DeepCodeError(text.format(key=key))


class Repository(NamedTuple):
    """`top` is the checkout that holds the project, and `common` its shared git folder."""

    git: Git
    top: Path
    common: Path

    def linked(self, path: Path) -> Git | None:
        """git for the worktree at `path`, found from the repository's side."""
        for pointer in self.common.glob("worktrees/*/gitdir"):
            named = pointer.parent / os.fsdecode(pointer.read_bytes()).rstrip("\n")
            if Path(os.path.normpath(named)) == path / ".git" and path.is_dir():
                return Git(self.git.ctx, path, pointer.parent)
        return None


async def repository(ctx: Context) -> Repository:
    asked = "rev-parse", "--show-toplevel", "--git-common-dir"
    if (done := await Git(ctx, ctx.project).attempt(*asked)).code:
        text = _(
            "A worktree needs a git repository, and git cannot use {folder}: {why}"
            " If it is none yet, run git init and make a commit."
        )
        why = done.stderr.strip().partition("\n")[0].removeprefix("fatal: ").rstrip(".") + "."
        raise DeepCodeError(text.format(folder=ctx.project, why=why))
    top, common = ((ctx.project / line).resolve() for line in done.stdout.split("\n")[:2])
    if not ctx.project.is_relative_to(top):
        text = _("This repository's core.worktree leads away from {folder}.")
        raise DeepCodeError(text.format(folder=ctx.project))
    return Repository(Git(ctx, top), top, common)
