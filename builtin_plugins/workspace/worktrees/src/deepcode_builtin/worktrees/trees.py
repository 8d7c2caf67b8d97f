"""Makes a project's worktrees, saves what was done in them, and removes those that may go."""

import asyncio
import fcntl
import filecmp
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from deepcode_builtin.worktrees import hooked
from deepcode_builtin.worktrees.furnishing import HOLDER, folders_in, furnish
from deepcode_builtin.worktrees.git import Git, Repository
from deepcode_sdk import DeepCodeError
from deepcode_sdk.git import branch
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import try_lock

_ = translator(__file__)
MAX_NAME_CHARS = 64
_NAME = re.compile(r"\w[\w+-]*(\.[\w+-]+)*")
_BASE_FILE = "deepcode-base"
# Ignored folders that a tool can make again. Any other ignored file may be somebody's work.
_GENERATED = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".venv", "venv"),
    *("*.egg-info", "node_modules", ".next", ".gradle", "target"),
)


def checked(name: str) -> str:
    """The name as its folder has it."""
    if (
        not _NAME.fullmatch(flat := name.replace("/", "+"))
        or name[MAX_NAME_CHARS:]
        or name.endswith(".lock")
    ):
        text = _("{name!r} cannot name a worktree. Use up to {n} letters, digits, - _ and /.")
        raise DeepCodeError(text.format(name=name[:80], n=MAX_NAME_CHARS))
    return flat


class Tree:
    """The worktree of one name, which may not exist."""

    def __init__(self, repository: Repository, name: str) -> None:
        self.name = checked(name)
        self._repository, self._main, self._ctx = repository, repository.git, repository.git.ctx
        self.path, self.branch = self._ctx.project / HOLDER / self.name, f"worktree-{self.name}"
        self._hooked = hooked.find(self._ctx, self.name)
        if self._hooked:
            self.path, self.branch = self._hooked, branch(self._hooked) or ""
        self.folder = self.path / self._ctx.project.relative_to(repository.top)
        self._claim: int | None = None
        if self.path.resolve() != self.path:
            text = _("{path} is behind a symbolic link, so no worktree is kept there.")
            raise DeepCodeError(text.format(path=self.path))

    @property
    def git(self) -> Git | None:
        return self._repository.linked(self.path)

    async def open(self, base: str, checkout: Git) -> None:
        """Claim it, and make it if it is new. `checkout` is where `head` is looked up."""
        async with self._alone():
            if (git := self.git) is None:
                await self._make(base, checkout)
            elif self._hooked and not self._base_file(git).exists():
                self._base_file(git).write_text(await git.commit_of("HEAD"))
            self.folder.mkdir(parents=True, exist_ok=True)
            self._claim = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._claim, fcntl.LOCK_SH)

    def release(self) -> None:
        if self._claim is not None:
            os.close(self._claim)
            self._claim = None

    async def save(self, git: Git) -> None:
        """Commit all changes. Raises, with the files as they are, where that would be wrong."""
        await git.check_filters()
        entries = await git.names("ls-files", "--stage", "--others", "--exclude-standard")
        for entry in entries:
            # git would follow the config of a repository inside, and not commit its files.
            inner = entry.partition("\t")[2] if entry.startswith("160000 ") else entry
            if (inner != entry or entry[-1] == "/") and os.path.lexists(self.path / inner / ".git"):
                raise DeepCodeError(_("{path} is a repository of its own.").format(path=inner))
        head = (await git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")).stdout.strip()
        if not head or await git.names("ls-files", "--unmerged"):
            raise DeepCodeError(_("It is on no branch, or in the middle of a merge."))
        self.branch = head
        await git.run("add", "--all", *(["--sparse"] if await _is_sparse(git) else []))
        if await git.names("diff-index", "--cached", "--name-only", "HEAD", "--"):
            known = not (await git.attempt("var", "GIT_COMMITTER_IDENT")).code
            author = [] if known else ["-c", "user.name=DeepCode", "-c", "user.email="]
            await git.run(*author, "commit", "--quiet", "-m", f"Save the work in {self.name}")

    async def changed(self, git: Git) -> list[str] | None:
        """The files that its commits have changed, or `None` if it has no commits of its own."""
        base = ""
        with suppress(OSError):
            base = await git.commit_of(self._base_file(git).read_text("ascii", "replace"))
        base = base or await self._main.commit_of("HEAD")
        if base == await git.commit_of("HEAD"):
            return None
        return await git.names("diff-tree", "-r", "--name-only", base, "HEAD", "--")

    async def remove(self, git: Git, with_branch: bool) -> None:
        """Remove the folder of a saved worktree. Raises if anything would be lost."""
        skipped = (f":(exclude,glob)**/{name}/**" for name in _GENERATED)
        ignored = "--others", "--ignored", "--exclude-standard", "--", *skipped
        for name in await git.names("ls-files", *ignored):
            here, there = self.path / name, self._repository.top / name
            if not (here.is_symlink() or (there.is_file() and filecmp.cmp(here, there, False))):
                raise DeepCodeError(_("git ignores {name}, so no commit has it.").format(name=name))
        async with self._alone():
            self.release()
            unused = try_lock(probe := os.open(self.path, os.O_RDONLY))
            os.close(probe)
            if not unused:
                raise DeepCodeError(_("Another session is working in it."))
            await hooked.remove(self._ctx, self.name, self.path)
            ours = not self._hooked and self.branch == f"worktree-{self.name}"
            if self.path.exists():
                await self._delete(with_branch and ours)
                hooked.forget(self._ctx, self.name)

    async def _make(self, base: str, checkout: Git) -> None:
        ctx, main = self._ctx, self._main
        sparse, linked = folders_in(ctx, "sparsePaths"), folders_in(ctx, "symlinkDirectories")
        start = await _start(checkout, base or ctx.settings["worktree.baseRef"])
        if earlier := await main.commit_of(f"refs/heads/{self.branch}"):
            start = (await main.attempt("merge-base", start, earlier)).stdout.strip() or start
        if not self.path.exists():  # git still lists one whose folder was deleted
            await main.attempt("worktree", "remove", str(self.path))
        target = (self.branch,) if earlier else ("-b", self.branch, start)
        await main.run("worktree", "add", "--quiet", "--no-checkout", str(self.path), *target)
        try:
            if (git := self.git) is None:
                raise DeepCodeError(f"git does not list the worktree {self.path}.")
            await git.check_filters()
            if sparse:
                await git.run("sparse-checkout", "set", "--cone", "--", *sparse)
            await git.run("read-tree", "--reset", "-u", "HEAD")
            self._base_file(git).write_text(start)
            await furnish(self._repository, git, linked)
        except BaseException:
            await self._delete(not earlier)
            raise

    async def _delete(self, with_branch: bool) -> None:
        await self._main.run("worktree", "remove", "--force", str(self.path))
        if with_branch:
            await self._main.run("branch", "--quiet", "-D", self.branch)

    def _base_file(self, git: Git) -> Path:
        return (git.git_dir or self.path) / _BASE_FILE

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """git fails if it adds or removes two worktrees at once."""
        holder = self._ctx.project / HOLDER
        holder.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(ignore := holder / ".gitignore"):
            ignore.write_text("/*\n")
        descriptor = os.open(holder, os.O_RDONLY)
        try:
            while not try_lock(descriptor):
                await asyncio.sleep(0.02)
            yield
        finally:
            os.close(descriptor)


async def _start(git: Git, base: str) -> str:
    refs = {"head": ["HEAD"], "fresh": ["origin/HEAD", "origin/main", "origin/master", "HEAD"]}
    for ref in refs.get(base, [base]):
        if commit := await git.commit_of(ref):
            return commit
    if base in refs:
        raise DeepCodeError(_("The repository has no commit yet. Make one, and try again."))
    text = _("There is no branch, tag or commit {ref!r} to start a worktree from.")
    raise DeepCodeError(text.format(ref=base))


async def _is_sparse(git: Git) -> bool:
    return (await git.attempt("config", "--bool", "core.sparseCheckout")).stdout.strip() == "true"
