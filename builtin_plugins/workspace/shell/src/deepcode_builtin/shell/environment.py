"""The variables that child processes get."""

import json
import os

from deepcode_sdk import Context
from deepcode_sdk.components import Bundle
from deepcode_sdk.credentials import SecretVariable

# Nobody can answer a pager, an editor or a password prompt, so each must pass through or fail.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",  # keeps a prepared message, and aborts a commit that has none
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "DEEPCODE": "1",
}
# A placeholder key for a local server, such as "1" or "none", is also the value of innocent ones.
_SHORTEST_SECRET = 8


def environment(ctx: Context) -> dict[str, str]:
    """Ours, then the `env` setting, less every credential of DeepCode's under any name."""
    settings, variables = ctx.settings, {**os.environ, **_UNATTENDED}
    variables.pop("GPG_TTY", None)  # pinentry would draw on the user's terminal
    for name, value in settings["env"].items():
        if value is None:
            variables.pop(name, None)
        else:
            variables[name] = value if isinstance(value, str) else json.dumps(value)
    if programs := _bundled_programs(ctx):  # last, so that none replaces a program of the system's
        folders = variables.get("PATH", os.defpath).split(os.pathsep)
        variables["PATH"] = os.pathsep.join(dict.fromkeys([*folders, *programs]))
    secrets = [setting for setting in settings.declared.values() if setting.secret]
    known = [variables.pop(name, "") for setting in secrets for name in setting.variables]
    known += [variables.pop(name, "") for name in ctx.registry.all(SecretVariable)]
    known += [str(value) for setting in secrets for value, _ in settings.sources(setting.key)]
    values = {value.strip() for value in known if len(value.strip()) >= _SHORTEST_SECRET}
    return {name: value for name, value in variables.items() if value.strip() not in values}


def _bundled_programs(ctx: Context) -> list[str]:
    folders = (f"{bundle.root}/bin" for bundle in ctx.registry.all(Bundle).values())
    return [folder for folder in folders if os.pathsep not in folder and os.path.isdir(folder)]
