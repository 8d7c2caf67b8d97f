"""`/mcp`: shows the servers, and reconnects, disables and signs in."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from deepcode_builtin.mcp.loading import loaded
from deepcode_builtin.mcp.pool import Pool, pool_of
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question
from deepcode_sdk.i18n import translator
from deepcode_sdk.mcp import ServerState

if TYPE_CHECKING:
    from deepcode_builtin.mcp.oauth import Account, Paste

_ = translator(__file__)
_ABOUT_CHARS = 80


async def run(ctx: Context, typed: str) -> Display | str | None:
    pool = pool_of(ctx)
    action, _space, name = typed.strip().partition(" ")
    if action not in _actions():
        action, name = "", typed.strip()
    if not pool.servers:
        return _("No MCP server is configured. To add one: deepcode mcp add --help")
    if not (name := name.strip() or await _pick_server(ctx, pool.states())):
        return table(pool.states())
    server = pool.named(name)
    match action or await _pick_action(ctx, server):
        case "logs":
            return "\n".join(pool.log(name)) or _("The server has logged nothing.")
        case "reconnect":
            await pool.reconnect(name)
        case "enable" | "disable" as choice:
            await pool.enable(name, choice == "enable")
            await pool.ready(name)
        case "login":
            await sign_in(server, _asking(ctx))
        case "logout":
            await pool.sign_out(name)
        case "tools":
            return details(pool, name)
        case _:
            return None
    return table([state for state in pool.states() if state.name == server.name])


def table(states: Sequence[ServerState]) -> Display:
    head = _("Server"), _("State"), _("Tools"), _("Scope"), _("Command or URL")
    rows = ((s.name, status(s), str(len(s.tools)), s.scope, s.target) for s in states)
    problems = "\n".join(f"{state.name}: {state.problem}" for state in states if state.problem)
    return Display("table", problems, rows=(head, *rows))


def details(pool: Pool, name: str) -> Display:
    server = pool.named(name)
    short = ((o.name, " ".join(o.description.split())[:_ABOUT_CHARS]) for o in pool.offers(name))
    return Display("table", server.problem, server.name, ((_("Name"), _("Description")), *short))


def status(state: ServerState) -> str:
    return {
        "pending": _("connecting"),
        "connected": _("connected"),
        "needs-auth": _("needs sign-in"),
        "failed": _("failed"),
        "disabled": _("disabled"),
    }[state.status]


async def account(server: Server) -> "Account":
    await loaded()
    from deepcode_builtin.mcp import oauth

    if server.status == "disabled":
        raise DeepCodeError(server.problem)
    if not oauth.applies(server):
        problem = _("{name} needs no sign-in: it is local, or its entry brings its own headers.")
        raise DeepCodeError(problem.format(name=server.name))
    return oauth.Account(server)


async def sign_in(server: Server, paste: "Paste") -> None:
    await server.ready()  # its refusal says where to sign in
    await (await account(server)).sign_in(paste)
    if server.status != "connected":
        await server.reconnect()


async def offer_sign_in(server: Server) -> bool:
    """A call was refused: the sign-in has run out, or the tool needs more rights."""
    choices = Choice("login", _("Sign in")), Choice("no", _("Not now"))
    text = _("The MCP server {name} needs you to sign in.").format(name=server.name)
    answer = await server.ctx.ask(Question(text, choices, server.name))
    if agreed := bool(answer and answer.choices == ("login",)):
        await sign_in(server, _asking(server.ctx))
    return agreed


def _asking(ctx: Context) -> "Paste":
    async def paste(text: str) -> str | None:
        answer = await ctx.ask(Question(text, title=_("Sign in")))
        return answer.text if answer else None

    return paste


def _actions() -> dict[str, str]:
    return {
        "tools": _("Show its tools, prompts and resources"),
        "logs": _("Show its log"),
        "reconnect": _("Reconnect"),
        "login": _("Sign in"),
        "logout": _("Sign out"),
        "disable": _("Turn it off in this project"),
        "enable": _("Turn it on"),
    }


async def _pick_server(ctx: Context, states: Sequence[ServerState]) -> str:
    line = _("{status} · {n} tools · {scope}")
    choices = tuple(
        Choice(s.name, s.name, line.format(status=status(s), n=len(s.tools), scope=s.scope))
        for s in states
    )
    answer = await ctx.ask(Question(_("Choose a server."), choices, _("MCP servers")))
    return answer.choices[0] if answer and answer.choices else ""


async def _pick_action(ctx: Context, server: Server) -> str:
    if not ctx.interactive:
        return "tools"
    useless = {"enable"} if server.entry.url else {"enable", "login", "logout"}
    if server.status == "disabled":
        useless = _actions().keys() - {"enable", "logs"}
    choices = tuple(Choice(key, text) for key, text in _actions().items() if key not in useless)
    text = server.problem or server.configured.source or server.name
    answer = await ctx.ask(Question(text, choices, server.name))
    return answer.choices[0] if answer and answer.choices else ""
