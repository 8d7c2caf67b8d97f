"""`deepcode mcp`."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from deepcode_builtin.mcp import editing, sources
from deepcode_builtin.mcp.command import account, details, sign_in, table
from deepcode_builtin.mcp.names import secret_name
from deepcode_builtin.mcp.pool import Pool, pool_of
from deepcode_sdk import App, Context, DeepCodeError, Display, Settings, i18n
from deepcode_sdk.components import Bundle
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.redaction import redacted
from deepcode_sdk.storage import parse
from deepcode_sdk.text import plain_text, printable
from deepcode_sdk.trust import with_stored_trust

_ = i18n.translator(__file__)
_SCOPES = click.Choice(["local", "project", "user"])
_scope = click.option(
    "-s", "--scope", type=_SCOPES, default="local", help="Where to keep it. [default: local]"
)
_ask_secret = click.option(
    "--client-secret", is_flag=True, help="Ask for the OAuth secret, or take MCP_CLIENT_SECRET."
)


def command() -> click.Command:
    return _mcp


@click.group("mcp")
def _mcp() -> None:
    """Manage MCP servers, or be one."""


@_mcp.command("add")
@click.argument("name")
@click.argument("words", nargs=-1, required=True, metavar="URL | -- COMMAND [ARGS]...")
@_scope
@click.option("-t", "--transport", type=click.Choice(["stdio", "http", "sse"]))
@click.option("-e", "--env", multiple=True, metavar="KEY=VALUE", help="A variable for the command.")
@click.option("-H", "--header", multiple=True, metavar='"KEY: VALUE"', help="A header for the URL.")
@click.option("--client-id", help="An OAuth client that you have registered.")
@_ask_secret
@click.option("--callback-port", type=click.IntRange(1, 65535), help="The port of its redirect.")
@click.pass_obj
def _add(app: App, /, name: str, words: Sequence[str], scope: str, **given: Any) -> None:
    """Add a server."""
    entry: dict[str, Any]
    remote = words[0].startswith(("http://", "https://"))
    if (given["transport"] or ("http" if remote else "stdio")) == "stdio":
        wrong = given["header"] or given["client_id"] or given["callback_port"] or remote
        entry = {"command": words[0], "args": list(words[1:]), "env": _pairs(given["env"], "=")}
    else:
        wrong = given["env"] or words[1:]
        client = {"clientId": given["client_id"], "callbackPort": given["callback_port"]}
        entry = {"type": given["transport"], "url": words[0], "oauth": _set(client)}
        entry["headers"] = _pairs(given["header"], ":")
    if wrong:
        raise click.UsageError(
            "A URL takes headers and OAuth; a command takes arguments and --env."
        )
    _save(app, scope, name, _set(entry), given["client_secret"])


@_mcp.command("add-json")
@click.argument("name")
@click.argument("entry")
@_scope
@_ask_secret
@click.pass_obj
def _add_json(app: App, name: str, entry: str, scope: str, client_secret: bool) -> None:
    """Add a server from its entry in JSON."""
    _save(app, scope, name, parse(entry, "ENTRY"), client_secret)


@_mcp.command("remove")
@click.argument("name")
@click.option("-s", "--scope", type=_SCOPES, help="Needed if the name is in several.")
@click.pass_obj
def _remove(app: App, name: str, scope: str | None) -> None:
    """Remove a server."""
    path = editing.remove(app, _settings(app), scope, name)
    click.echo(_("Removed {name} from {path}.").format(name=name, path=path))


@_mcp.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def _list(app: App, as_json: bool) -> None:
    """Connect to each server, and show how it is."""

    async def work(ctx: Context, pool: Pool) -> None:
        for problem in pool.load():
            click.echo(printable(problem), err=True)
        await pool.ready()
        if as_json:
            click.echo(json.dumps([state._asdict() for state in pool.states()], indent=2))
        elif pool.servers:
            _show(table(pool.states()))
        else:
            click.echo(_("No MCP server is configured. To add one: deepcode mcp add --help"))

    _run(app, work)


@_mcp.command("get")
@click.argument("name")
@click.pass_obj
def _get(app: App, name: str) -> None:
    """Show a server's entry, state and tools."""

    async def work(ctx: Context, pool: Pool) -> None:
        await pool.ready()
        server = pool.named(name)
        _show(table(pool.states()))
        entry = json.dumps(
            redacted(server.configured.written), indent=2, ensure_ascii=False, default=str
        )
        _show(Display("text", f"\n{server.configured.source}:\n{entry}\n"))
        _show(details(pool, name) if server.listing else Display("text", "\n".join(pool.log(name))))

    _run(app, work, name)


@_mcp.command("login")
@click.argument("name")
@click.pass_obj
def _login(app: App, name: str) -> None:
    """Sign in to a server with OAuth."""

    async def work(ctx: Context, pool: Pool) -> None:
        await sign_in(pool.named(name), _paste)
        _show(table(pool.states()))

    _run(app, work, name)


@_mcp.command("logout")
@click.argument("name")
@click.pass_obj
def _logout(app: App, name: str) -> None:
    """Revoke and forget a server's tokens."""

    async def work(ctx: Context, pool: Pool) -> None:
        await (await account(pool.named(name))).sign_out()
        click.echo(_("Signed out of {name}.").format(name=name))

    _run(app, work, name)


@_mcp.command("enable")
@click.argument("name")
@click.pass_obj
def _enable(app: App, name: str) -> None:
    """Undo disable."""
    _switch(app, name, True)


@_mcp.command("disable")
@click.argument("name")
@click.pass_obj
def _disable(app: App, name: str) -> None:
    """Turn a server off in this project."""
    _switch(app, name, False)


@_mcp.command("serve", context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def _serve(app: App, flags: Sequence[str]) -> int:
    """Offer DeepCode's tools, and the agent, over stdio. FLAGS are those of deepcode itself."""
    return app.main(["--mcp-serve", *flags])


def _settings(app: App) -> Settings:
    i18n.follow(settings := app.settings())
    return with_stored_trust(app, settings)


def _run(app: App, work: Callable[[Context, Pool], Awaitable[None]], only: str = "") -> None:
    async def main() -> None:
        async with app.context(_settings(app)) as ctx:
            pool = pool_of(ctx)
            if only:
                pool.load(_find(app, only).name)
            await work(ctx, pool)

    asyncio.run(main())


def _find(app: App, name: str) -> sources.Configured:
    settings = _settings(app)
    found = sources.find(settings, app.registry(settings).all(Bundle).values())
    if name not in found.servers:
        problem = _("No file has a server {name}. See: deepcode mcp list").format(name=name)
        raise DeepCodeError(" ".join([problem, *found.problems]))
    return found.servers[name]


def _switch(app: App, name: str, enabled: bool) -> None:
    editing.switch(app, _settings(app), _find(app, name).name, enabled)
    click.echo(printable(f"{name}: {_find(app, name).off or _('It is turned on.')}"))


def _save(app: App, scope: str, name: str, entry: dict[str, Any], ask_secret: bool) -> None:
    settings, secret = _settings(app), ""
    client = entry.get("oauth")
    if ask_secret:
        if not (isinstance(client, dict) and client.get("clientId") and entry.get("url")):
            raise click.UsageError("--client-secret needs a URL and a client id.")
        secret = os.environ.get("MCP_CLIENT_SECRET") or click.prompt(
            _("Client secret"), hide_input=True
        )
    path = editing.add(app, settings, scope, name, entry)

    async def keep(ctx: Context, pool: Pool) -> None:
        await ctx.get(Credentials).save(
            secret_name(entry["oauth"]["clientId"], entry["url"]), secret
        )

    if secret:
        _run(app, keep)
    click.echo(_("Added {name} to {path}.").format(name=name, path=path))
    if reason := _find(app, name).off:
        click.echo(reason)


def _pairs(items: Sequence[str], sign: str) -> dict[str, str]:
    pairs = [item.partition(sign) for item in items]
    if not all(key.strip() and found for key, found, _value in pairs):
        raise click.UsageError(f"Write each one as KEY{sign}VALUE.")
    return {key.strip(): value.strip() for key, _sign, value in pairs}


def _set(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _show(display: Display) -> None:
    click.echo(printable(plain_text(display)))


async def _paste(text: str) -> str:
    """With nothing to read, only the browser can end the wait."""
    click.echo(printable(text))
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    line = "\n"
    while line.isspace():
        with suppress(OSError):  # a file is always readable, and cannot be watched
            loop.add_reader(sys.stdin, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(sys.stdin)
        readable.clear()
        line = sys.stdin.readline()
    return line or await loop.create_future()
