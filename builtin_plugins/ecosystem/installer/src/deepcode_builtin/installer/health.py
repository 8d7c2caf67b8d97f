"""Checks the installed plugins, for `deepcode doctor` and `deepcode plugin doctor`."""

import base64
import csv
import hashlib
import time
from pathlib import Path

from deepcode_builtin.installer import marketplaces
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed, Trial, listed, lock_path

_ = translator(__file__)
STALE_DAYS = 30


async def check(ctx: Context, load: bool = False) -> list[Finding]:
    """With `load`, each plugin is also started once."""
    try:
        plugins, markets = listed(ctx.settings), marketplaces.known(ctx.settings)
    except DeepCodeError as error:
        return [Finding("error", str(error))]
    findings = [await _examine(ctx, plugin, load) for plugin in plugins]
    if not ctx.settings.trusted and lock_path(ctx.settings, "project").exists():
        text = _("This project's plugins wait for your trust.")
        findings.append(Finding("warning", text, "deepcode trust"))
    for name, market in markets.items():
        if (
            market.signed_plugins
            and (days := int(time.time() - market.checked) // 86400) > STALE_DAYS
        ):
            text = _("The marketplace {name} has not been checked for revocations in {days} days.")
            fix = "deepcode plugin marketplace update"
            findings.append(Finding("warning", text.format(name=name, days=days), fix))
    return findings or [Finding("ok", _("No plugins are installed."))]


def altered(plugin: Installed) -> str:
    """The first file that is not as it was installed, by the hashes in its wheel's RECORD."""
    for record in plugin.folder.glob("*.dist-info/RECORD") if plugin.kind == "python" else ():
        for name, stated, *_size in filter(
            None, csv.reader(record.read_text("utf-8").splitlines())
        ):
            if stated.startswith("sha256=") and _digest(plugin.folder / name) != stated[7:]:
                return name
    return ""


async def _examine(ctx: Context, plugin: Installed, load: bool) -> Finding:
    title, update = f"{plugin.name} {plugin.version}", f"deepcode plugin update {plugin.name}"
    if plugin.revoked:
        return Finding("error", plugin.revocation, update)
    if plugin.editable and not Path(plugin.editable).is_dir():
        text = _("There is nothing at {url}.").format(url=plugin.editable)
        return Finding("error", f"{title}: {text}", f"deepcode plugin remove {plugin.name}")
    if not plugin.folder.is_dir():
        return Finding("error", f"{title}: {_('its files are missing')}", "deepcode plugin sync")
    if name := altered(plugin):
        text = _("{file} has changed since it was installed").format(file=name)
        return Finding("error", f"{title}: {text}", "deepcode plugin sync")
    enabled = plugin.name not in ctx.settings["disabledPlugins"]
    if load and enabled and plugin.kind == "python" and (trial := ctx.find(Trial)):
        try:
            await trial.load(plugin)
        except DeepCodeError as error:
            return Finding("error", f"{title}: {error}", update)
    signed = (
        _("signed by {signer}").format(signer=plugin.signer) if plugin.signer else _("unsigned")
    )
    return Finding("ok", f"{title}, {signed}")


def _digest(path: Path) -> str:
    if not path.is_file():
        return ""
    return base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).decode().rstrip("=")
