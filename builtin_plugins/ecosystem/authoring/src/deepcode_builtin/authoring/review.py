"""`deepcode plugin validate`: tries a folder as an install would, and says what is amiss."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from deepcode_builtin.authoring.origin import DISTRIBUTION
from deepcode_builtin.authoring.scaffold import PREFIX
from deepcode_sdk import Context, DeepCodeError, capabilities, storage
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Action, Confirm, Installed, Staging
from deepcode_sdk.protocol import Event, Notice

_ = translator(__file__)


def load() -> click.Command:
    return validate


@click.command()
@click.argument("folder", default=".")
@click.option("--trusted", is_flag=True, help="Load it outside the sandbox, as a trusted plugin.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def validate(folder: str, trusted: bool, strict: bool) -> Action:
    """Check a plugin's metadata, and load it as an installation would. Nothing is installed."""
    return partial(_review, folder, trusted, strict)


async def _review(
    folder: str, trusted: bool, strict: bool, ctx: Context, _ask: Confirm | None
) -> str:
    def hear(event: Event) -> None:
        if isinstance(event, Notice) and event.level == "warning":
            warnings.append(event.text)

    if not (root := (ctx.project / Path(folder).expanduser()).resolve()).is_dir():
        raise DeepCodeError(_("{folder} is not a folder.").format(folder=folder))
    warnings: list[str] = []
    async with ctx.app.context(ctx.settings) as apart:  # its warnings belong in the report
        apart.listen(hear)
        plugin, offers = await apart.get(Staging).stage(root, trusted)
    lines = [f"{plugin.name} {plugin.version}: {offers or _('nothing')}"]
    lines += [_("May {what}").format(what=capabilities.describe(c)) for c in plugin.capabilities]
    warnings += _warnings(root, plugin, offers) if plugin.kind == "python" else []
    lines += [_("Warning: {text}").format(text=text) for text in warnings]
    if strict and warnings:
        raise DeepCodeError("\n".join([_("There are warnings, and --strict was given."), *lines]))
    return "\n".join([*lines, _("It is valid.")])


def _warnings(root: Path, plugin: Installed, offers: str) -> Iterator[str]:
    document = storage.parse(storage.read_text(root / "pyproject.toml") or "", "pyproject.toml")
    needed = map(str, document["project"].get("dependencies", ()))
    ours = next((text for text in needed if re.match(r"(?i)deepcode[-_.]cli(?![\w.-])", text)), "")
    if not offers:
        yield _("it declares nothing. Is @hookimpl on deepcode_tools, in the entry point's module?")
    if not plugin.distribution.startswith(PREFIX):
        yield _("its name must start with {prefix} to be installed by name.").format(prefix=PREFIX)
    if not plugin.description:
        yield _("it has no description, which users see before they agree to install it.")
    if not re.search(r"<|~=|==", ours):
        yield _("dependencies should say which DeepCode it is for, as deepcode-cli>=0.1,<0.2.")
    if ours and "@" not in ours and not _table(document, "tool", "uv", "sources", DISTRIBUTION):
        yield _(
            "[tool.uv.sources] does not say where deepcode-cli is, so uv would ask an index."
            " DeepCode is on none, and anyone could publish a package of that name."
        )


def _table(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document
