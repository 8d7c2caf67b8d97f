"""The arguments of the installer's sub-commands. Each returns its work as an `Action`."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import click

from deepcode_builtin.installer import browsing, changing, configuring, store
from deepcode_builtin.installer.job import Choices, working
from deepcode_sdk import Context, Display
from deepcode_sdk.installed import Action, Confirm

F = TypeVar("F", bound=Callable[..., Any])
_FLAGS = {
    "--allow-unsigned": "Accept what is not signed, without being asked.",
    "--yes": "Grant what it asks for, without being asked.",
    "--dry-run": "Fetch, verify and show it; change nothing and run nothing.",
}
_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_group = click.Group()


def load(name: str) -> click.Command:
    return _group.commands[name]


def _action(work: Callable[..., Awaitable[Display | str]], *arguments: Any, **flags: Any) -> Action:
    in_session = click.get_current_context().find_root().info_name == "/plugin"

    async def act(ctx: Context, confirm: Confirm | None) -> Display | str:
        try:
            async with working(ctx, confirm, Choices(**flags)) as job:
                return await work(job, *arguments)
        finally:
            store.collect(ctx, in_session)

    return act


def _consent(command: F) -> F:
    for flag, about in reversed(_FLAGS.items()):
        command = click.option(flag, *["-y"] * (flag == "--yes"), is_flag=True, help=about)(command)
    return command


def _signer(command: F) -> F:
    about = "Who must have signed it: gh:user/repo, a workflow's URL or an email address."
    issuer = "The signer's OIDC issuer, unless that is GitHub or GitLab."
    command = click.option("--issuer", default="", metavar="URL", help=issuer)(command)
    return click.option("--signer", default="", metavar="IDENTITY", help=about)(command)


def _scope(default: str | None) -> Callable[[F], F]:
    about = "Your own lock, or the project's .deepcode/plugins.lock."
    kinds = click.Choice(["user", "project"])
    return click.option("-s", "--scope", type=kinds, default=default, help=about)


@_group.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("-e", "--editable", is_flag=True, help="Link a folder, so that your edits count.")
@click.option("--trusted", is_flag=True, help="Load it into DeepCode itself, with no sandbox.")
@_scope("user")
@_consent
@_signer
def install(sources: tuple[str, ...], **flags: Any) -> Action:
    """Install plugins. A SOURCE is one of:

    \b
      gh:user/repo[@ref][#folder]    the wheel of a release, or else the source
      NAME[==VERSION]@MARKETPLACE
      deepcode-plugin-NAME[==VERSION]  from your package index
      a git URL, with [@ref][#folder]
      a folder, a wheel or an archive, or the URL of one
    """
    return _action(changing.install, sources, **flags)


@_group.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@_scope(None)
@_consent
def update(names: tuple[str, ...], scope: str | None, **flags: Any) -> Action:
    """Fetch the sources of these plugins, or of all, and install what has changed."""
    return _action(changing.update, names, scope, **flags)


@_group.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@_scope(None)
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
def remove(names: tuple[str, ...], scope: str | None, dry_run: bool) -> Action:
    """Remove plugins. A running session keeps its copy until it ends."""
    return _action(changing.remove, names, scope, dry_run=dry_run)


@_group.command()
@_consent
def sync(**flags: Any) -> Action:
    """Install exactly what the project's lock and your own list, where it is missing or altered."""
    return _action(changing.sync, **flags)


@_group.command()
@click.argument("name")
@_JSON
def show(name: str, as_json: bool) -> Action:
    """Show a plugin, or with NAME@MARKETPLACE an entry of a marketplace."""
    return _action(browsing.show, name, as_json)


@_group.command()
@click.argument("words", nargs=-1, metavar="[WORD]...")
@_JSON
def search(words: tuple[str, ...], as_json: bool) -> Action:
    """List the plugins of your marketplaces that match every WORD."""
    return _action(browsing.search, words, as_json)


@_group.command()
@click.argument("name")
@click.argument("values", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--grant", multiple=True, metavar="CAPABILITY", help="Allow it this too.")
@click.option("--revoke", multiple=True, metavar="CAPABILITY", help="Take this from it.")
@click.option("--trusted/--sandboxed", default=None, help="Load it into DeepCode, or in a sandbox.")
@_JSON
def configure(
    name: str,
    values: tuple[str, ...],
    grant: tuple[str, ...],
    revoke: tuple[str, ...],
    trusted: bool | None,
    as_json: bool,
) -> Action:
    """Show or change a plugin's settings and rights. KEY= unsets a setting."""
    rights = configuring.Rights(grant, revoke, trusted)
    return _action(configuring.configure, name, values, rights, as_json)


@_group.command()
def doctor() -> Action:
    """Check each plugin's files, and load it once. Exits with 1 if there is an error."""
    return _action(browsing.doctor)


@_group.group()
def marketplace() -> None:
    """Add, list, update and remove marketplaces, in DeepCode's format or in Claude Code's."""


@marketplace.command("add")
@click.argument("source")
@click.option("--allow-unsigned", is_flag=True, help=_FLAGS["--allow-unsigned"])
@_signer
def add_marketplace(source: str, **flags: Any) -> Action:
    """Add the marketplace at user/repo, a git URL, the URL of an index, or a folder."""
    return _action(changing.add_marketplace, source, **flags)


@marketplace.command("list")
@_JSON
def list_marketplaces(as_json: bool) -> Action:
    """List your marketplaces."""
    return _action(browsing.list_marketplaces, as_json)


@marketplace.command("update")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--allow-unsigned", is_flag=True, help=_FLAGS["--allow-unsigned"])
def update_marketplaces(names: tuple[str, ...], **flags: Any) -> Action:
    """Fetch these marketplaces, or all, and disable what they have revoked."""
    return _action(changing.update_marketplaces, names, **flags)


@marketplace.command("remove")
@click.argument("name")
def remove_marketplace(name: str) -> Action:
    """Remove a marketplace. Its plugins stay installed."""
    return _action(changing.remove_marketplace, name)
