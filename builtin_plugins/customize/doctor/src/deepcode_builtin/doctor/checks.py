"""The checks that belong to no other plugin."""

import locale
import os
import platform
import shutil
import sys
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from deepcode_sdk import Context, DeepCodeError, Layer, Settings, __version__
from deepcode_sdk.doctor import Check, Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Shell

_ = translator(__file__)
MAX_UNKNOWN_KEYS = 50
_HARMLESS_KEYS = ("$schema", "//", "feedbackSurveyRate", "forceLoginMethod")


def own_checks() -> list[Check]:
    return [
        Check("versions", _("Versions"), _versions),
        Check("settings", _("Settings"), _settings),
        Check("plugins", _("Plugins"), _plugins),
        Check("programs", _("Programs"), _programs),
        Check("terminal", _("Terminal"), _terminal),
    ]


def version_line() -> str:
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return f"DeepCode {__version__}, Python {platform.python_version()}, {system}"


async def _versions(ctx: Context) -> list[Finding]:
    findings = [Finding("ok", version_line(), source=sys.executable)]
    existing = next(path for path in (ctx.home, *ctx.home.parents) if os.path.exists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        text = _("Sessions cannot be saved in {home}.").format(home=ctx.home)
        findings.append(
            Finding("error", text, _("Make it a writable folder, or set DEEPCODE_HOME."))
        )
    return findings


async def _settings(ctx: Context) -> list[Finding]:
    """Reads the files anew: a session goes on with the old settings after a broken edit."""
    settings = ctx.settings.overlay({}, tolerant=True).reread()
    findings = [Finding("error", error, "deepcode config edit") for error in settings.errors]
    findings += [Finding("warning", warning) for warning in settings.warnings]
    for layer in (layer for layer in settings.layers if layer.path):
        findings += _file(settings, layer)
    if waiting := ", ".join(dict.fromkeys(key for key, _layer in settings.withheld())):
        text = _("Not in effect, as this folder is not trusted: {keys}").format(keys=waiting)
        findings.append(Finding("warning", text, "deepcode trust"))
    return findings or [Finding("ok", _("There are no settings files."))]


def _file(settings: Settings, layer: Layer) -> Iterator[Finding]:
    declared = settings.declared
    known = {key for key, setting in declared.items() if setting.claude or not layer.claude}
    unknown = list(_unknown_keys(layer.values, known))[:MAX_UNKNOWN_KEYS]
    if layer.claude:
        text = _("Read, apart from: {keys}") if unknown else _("Read.")
        yield Finding("ok", text.format(keys=", ".join(unknown)), source=layer.name)
        return
    if not unknown and not any(error.startswith(layer.name) for error in settings.errors):
        yield Finding("ok", _("Read."), source=layer.name)
    names = {key.lower(): key for key in declared}
    names |= {key.partition(".")[0].lower(): key.partition(".")[0] for key in declared}
    for key in unknown:
        misplaced = [name for name in names if name.endswith(f".{key.lower()}")]
        similar = misplaced or get_close_matches(key.lower(), names, 1, 0.7)
        fix = _("Did you mean {name}?").format(name=names[similar[0]]) if similar else ""
        text = _("No enabled plugin has the setting {key}.").format(key=key)
        yield Finding("warning", text, fix, layer.name)


def _unknown_keys(values: Mapping[str, Any], known: set[str], prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        if (key := prefix + name) in known or name in _HARMLESS_KEYS:
            continue
        if not any(other.startswith(f"{key}.") for other in known):
            yield key
        elif isinstance(value, dict):
            yield from _unknown_keys(value, known, f"{key}.")


async def _plugins(ctx: Context) -> list[Finding]:
    plugins = ctx.app.plugins.info.values()
    enabled = [plugin for plugin in plugins if plugin.status == "enabled"]
    count = sum(plugin.builtin for plugin in enabled)
    findings = [Finding("ok", _("{count} built-in plugins are enabled.").format(count=count))]
    findings += [Finding("ok", f"{p.name} {p.version}") for p in enabled if not p.builtin]
    if off := ", ".join(plugin.name for plugin in plugins if plugin.status == "disabled"):
        findings.append(Finding("ok", _("Disabled: {names}").format(names=off)))
    problems = dict.fromkeys([*ctx.registry.problems, *ctx.app.warnings])
    return findings + [Finding("error", problem) for problem in problems]


async def _programs(ctx: Context) -> list[Finding]:
    return [
        await _program(ctx, "git", _("Install git, for all that has to do with repositories.")),
        await _program(ctx, "rg", _("Install ripgrep, for faster searches.")),
    ]


async def _program(ctx: Context, name: str, fix: str) -> Finding:
    if (path := shutil.which(name)) is None:
        return Finding("warning", _("{name} is not on the PATH.").format(name=name), fix)
    try:
        ran = await ctx.get(Shell).run(Command([path, "--version"], Path("/")), limit=1_000)
    except DeepCodeError as error:
        return Finding("warning", str(error), fix, path)
    line = (ran.stdout or ran.stderr or name).partition("\n")[0]
    return Finding("warning", line, fix, path) if ran.code else Finding("ok", line, source=path)


async def _terminal(ctx: Context) -> list[Finding]:
    names = ("TERM", "TERM_PROGRAM", "COLORTERM", "NO_COLOR")
    facts = [f"{name}={os.environ[name]}" for name in names if name in os.environ]
    facts += [label for name, label in (("TMUX", "tmux"), ("SSH_TTY", "ssh")) if name in os.environ]
    size, encoding = shutil.get_terminal_size(), locale.getpreferredencoding(False)
    facts.append(f"{size.columns}x{size.lines}" if os.isatty(1) else _("output is no terminal"))
    findings = [Finding("ok", ", ".join([*facts, encoding]))]
    if encoding.lower().replace("-", "") != "utf8":
        text = _("The locale is not UTF-8, so Chinese text and symbols may be garbled.")
        findings.append(Finding("warning", text, "export LANG=C.UTF-8"))
    if os.isatty(1) and os.environ.get("TERM", "dumb") == "dumb":
        text = _("TERM names no terminal that can move its cursor.")
        findings.append(Finding("warning", text, "export TERM=xterm-256color"))
    return findings
