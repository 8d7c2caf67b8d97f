"""The `Worktrees` service: moves one session into a worktree and out again."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.worktrees import RESUME, hooked
from deepcode_builtin.worktrees.furnishing import HOLDER
from deepcode_builtin.worktrees.git import Git, Repository, repository
from deepcode_builtin.worktrees.trees import Tree, checked
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.worktrees import COPIES, CURRENT, Left, copies

_ = translator(__file__)
_MAX_NAMED_FILES = 20


class SessionWorktrees:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._tree: Tree | None = None
        self._foreign = ""  # the name of a hook's folder that is no git worktree

    async def enter(self, name: str = "", base: str = "") -> str:
        ctx = self._ctx
        if here := self._tree.name if self._tree else self._foreign:
            text = _("The session is in the worktree {name} already. Leave that one first.")
            raise DeepCodeError(text.format(name=here))
        name = checked(name or f"{'agent' if ctx.parent else 'task'}-{os.urandom(3).hex()}")
        if not (ctx.project / HOLDER / name).exists() and not hooked.find(ctx, name):
            await hooked.create(ctx, name)
        if path := await foreign(ctx, name):
            self._foreign = name
            self._move({"name": name, "branch": "", "path": str(path), "folder": str(path)}, path)
            return _("Now in the worktree {path}, which your hook made.").format(path=path)
        found = await repository(ctx)
        tree = Tree(found, name)
        missing = [] if tree.git else await _uncommitted(self._checkout(found))
        try:
            await tree.open(base, self._checkout(found))
        except OSError as error:
            text = _("The worktree {path} was not made: {why}.")
            raise DeepCodeError(text.format(path=tree.path, why=error)) from None
        self._tree = tree
        places = {"path": str(tree.path), "folder": str(tree.folder)}
        self._move({"name": tree.name, "branch": tree.branch, **places}, tree.folder)
        text = _("Now in the worktree {path}, on the branch {branch}.")
        report = text.format(path=tree.folder, branch=tree.branch)
        if missing:
            text = _("It lacks the uncommitted changes to {files}; commit them to have them there.")
            report += " " + text.format(files=named(missing))
        return report

    async def leave(self, keep: bool | None = None) -> Left:
        ctx, tree = self._ctx, self._tree
        if tree is None and not self._foreign:
            raise DeepCodeError(_("The session is in no worktree."))
        try:
            if tree:
                return await put_away(tree, keep)
            path = Path(ctx.log.recall(CURRENT)["path"])
            text = _("Its folder is kept: {path}\nTo remove it: /worktree remove {name}")
            return Left("", path, (), text.format(path=path, name=self._foreign))
        finally:
            await self.aclose()
            self._move(None, ctx.parent.cwd if ctx.parent else ctx.project)

    async def uncommitted(self) -> list[str]:
        return await _uncommitted(self._checkout(await repository(self._ctx)))

    async def aclose(self) -> None:
        self._foreign = ""
        if self._tree:
            self._tree.release()
            self._tree = None

    def _checkout(self, found: Repository) -> Git:
        """Where the session works now: a sub-agent starts from its parent's worktree."""
        entered = filter(None, (each.log.recall(CURRENT) for each in self._ctx.lineage))
        return next(filter(None, (found.linked(Path(e["path"])) for e in entered)), found.git)

    def _move(self, entered: dict[str, str] | None, folder: Path) -> None:
        ctx = self._ctx
        ctx.log.remember(CURRENT, entered)
        ctx.log.remember(RESUME, None)
        ctx.cwd = folder
        for each in ctx.lineage if entered else ():
            others = (copy for copy in copies(each) if os.path.isdir(copy))
            each.log.remember(COPIES, sorted({*others, str(folder)}))
        ctx.offer("worktrees", ())  # has the sections collected again before the next step


async def foreign(ctx: Context, name: str) -> Path | None:
    """The folder that a hook made for this name, unless it is a worktree of the repository."""
    path = hooked.find(ctx, name)
    with suppress(DeepCodeError):
        if path and (await repository(ctx)).linked(path):
            return None
    return path


async def put_away(tree: Tree, keep: bool | None) -> Left:
    """Save a worktree's changes, and remove its folder if that is wanted and loses nothing."""
    if (git := tree.git) is None:
        text = _("The worktree {path} is gone. Any commits are on the branch {branch}.")
        return Left(tree.branch, None, (), text.format(path=tree.path, branch=tree.branch))
    try:
        await tree.save(git)
        files = await tree.changed(git)
    except DeepCodeError as error:
        text = _("The worktree {path} is kept as it is, with nothing more committed: {why}")
        return Left(tree.branch, tree.path, (), text.format(path=tree.path, why=error))
    if files is None:
        report = _("Nothing was changed in the worktree {name}.").format(name=tree.name)
    else:
        text = _("The branch {branch} has the changes to {files}. To take them: git merge {quoted}")
        quoted = shlex.quote(tree.branch)
        report = text.format(branch=tree.branch, files=named(files) or "-", quoted=quoted)
    path, fate = None, _("Its folder was removed.")
    kept = _("Its folder is kept: {path}").format(path=tree.path)
    if files is not None if keep is None else keep:
        path, fate = tree.path, kept
    else:
        try:
            await tree.remove(git, with_branch=files is None)
        except (DeepCodeError, OSError) as error:
            path, fate = tree.path, f"{kept} ({error})"
    return Left("" if files is None else tree.branch, path, tuple(files or ()), f"{report}\n{fate}")


def named(files: list[str]) -> str:
    return ", ".join(files[:_MAX_NAMED_FILES]) + (", …" if files[_MAX_NAMED_FILES:] else "")


async def _uncommitted(git: Git) -> list[str]:
    await git.check_filters()
    flags = "--porcelain", "--untracked-files=no", "--no-renames", "--ignore-submodules=all"
    return [entry[3:] for entry in await git.names("status", *flags)]
