"""The user's ways in and out: `--worktree`, `/worktree`, and closing or resuming a session."""

from weakref import WeakKeyDictionary

from deepcode_builtin.worktrees import RESUME, hooked
from deepcode_builtin.worktrees.furnishing import HOLDER
from deepcode_builtin.worktrees.git import repository
from deepcode_builtin.worktrees.service import foreign, put_away
from deepcode_builtin.worktrees.trees import Tree, checked
from deepcode_sdk import App, Context, DeepCodeError, Display
from deepcode_sdk.git import branch
from deepcode_sdk.i18n import translator
from deepcode_sdk.worktrees import CURRENT, Worktrees

_ = translator(__file__)
# The session that /clear opens goes on in the worktree of the one that it closes.
_closed_in: WeakKeyDictionary[App, str] = WeakKeyDictionary()


async def at_start(ctx: Context) -> None:
    options, before = ctx.settings.options, _closed_in.pop(ctx.app, None)
    earlier = (ctx.log.recall(CURRENT) or {}).get("name") or ctx.log.recall(RESUME)
    name = before if options.get("switched") == "clear" else options.get("worktree") or earlier
    if name or "worktree" in options:
        ctx.notify(await ctx.get(Worktrees).enter(name or options["worktree"]))


async def at_end(ctx: Context) -> None:
    name = ctx.log.recall(CURRENT)["name"]
    left = await ctx.get(Worktrees).leave()
    ctx.log.remember(RESUME, name)
    if not ctx.parent:
        _closed_in[ctx.app] = name
    if left.path:
        ctx.lineage[-1].notify(left.text)


async def run(ctx: Context, arguments: str) -> Display | str:
    match arguments.split():
        case [] | ["list"]:
            return _listing(ctx)
        case ["exit"]:
            return (await ctx.get(Worktrees).leave()).text
        case ["remove", name] if path := await foreign(ctx, checked(name)):
            if checked(name) == (ctx.log.recall(CURRENT) or {}).get("name"):
                await ctx.get(Worktrees).leave()
            await hooked.remove(ctx, checked(name), path)
            kept = _("No WorktreeRemove hook has removed {path}.").format(path=path)
            return kept if path.exists() else _("Its folder was removed.")
        case ["remove", name] if name == (ctx.log.recall(CURRENT) or {}).get("name"):
            return (await ctx.get(Worktrees).leave(keep=False)).text
        case ["remove", name]:
            if (tree := Tree(await repository(ctx), name)).git is None:
                raise DeepCodeError(_("There is no worktree {name}.").format(name=name))
            return (await put_away(tree, keep=False)).text
        case [name] if name != "remove":
            return await ctx.get(Worktrees).enter("" if name == "new" else name)
    raise DeepCodeError(_("Usage: /worktree [NAME | new | exit | remove NAME]"))


def _listing(ctx: Context) -> Display | str:
    here = (ctx.log.recall(CURRENT) or {}).get("name")
    folders = sorted(marker.parent for marker in (ctx.project / HOLDER).glob("*/.git"))
    named = {folder.name: folder for folder in folders} | hooked.listed(ctx)
    rows = [(name + " *" * (name == here), branch(f) or "", str(f)) for name, f in named.items()]
    if not rows:
        return _("There are no worktrees. To start one: /worktree NAME")
    return Display("table", rows=((_("Name"), _("Branch"), _("Folder")), *rows))
