"""The `command` handler: a program that reads the event on stdin."""

import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from deepcode_builtin.hooks.answers import from_text
from deepcode_sdk import Context, DeepCodeError, user_scripts
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Finished, Shell, script
from deepcode_sdk.text import clean

_ = translator(__file__)
_WITH_ENV_FILE = ("SessionStart", "Setup", "CwdChanged", "FileChanged")
# Python, dash and uv exit with 2, the code that blocks, when the script is not there.
_NOT_LAUNCHED = re.compile(
    r"\S*[Pp]ython[\d.]*: can't open file|\S*sh: 0: (?:cannot|Can't) open|error: Failed to spawn"
)
_SHELLS_OWN = ("_", "SHLVL", "PWD", "OLDPWD")


async def run(ctx: Context, hook: Mapping[str, Any], event: Mapping[str, Any]) -> Mapping[str, Any]:
    variables = {**hook["variables"], **_variables(event)}
    if data := variables.get("CLAUDE_PLUGIN_DATA"):
        Path(data).mkdir(parents=True, exist_ok=True)
    if event["hook_event_name"] not in _WITH_ENV_FILE:
        finished = await _launch(ctx, hook, event, variables)
    else:
        with NamedTemporaryFile(prefix="deepcode-env-", suffix=".sh") as file:
            variables |= dict.fromkeys(("CLAUDE_ENV_FILE", "DEEPCODE_ENV_FILE"), file.name)
            finished = await _launch(ctx, hook, event, variables)
            await _export(ctx, Path(file.name), variables)
    return _output(finished, event["hook_event_name"])


def _variables(event: Mapping[str, Any]) -> dict[str, str]:
    arguments = event.get("tool_input", {})
    file = str(arguments.get("file_path") or arguments.get("notebook_path") or "")
    shared = {"SESSION_ID": event["session_id"], "EFFORT": event["effort"]["level"]}
    return {
        **{f"{maker}_{k}": v for maker in ("CLAUDE", "DEEPCODE") for k, v in shared.items()},
        "CLAUDECODE": "1",
        # A path that no file can have must not keep a guard from starting.
        "DEEPCODE_FILE": file.replace("\0", "")[:8_192],
    }


async def _launch(
    ctx: Context, hook: Mapping[str, Any], event: Mapping[str, Any], variables: Mapping[str, str]
) -> Finished:
    if "args" in hook:
        command = Command([hook["command"], *map(str, hook["args"])], ctx.project, variables)
    elif (shell := hook.get("shell", "bash")) == "powershell":
        command = Command(
            ["pwsh", "-NoProfile", "-Command", hook["command"]], ctx.project, variables
        )
    else:
        arguments = [str(event["message"])[:8_192]] if "message" in event else []
        command = user_scripts.command(hook["command"], ctx.project, variables, *arguments)
        if shell != "bash":
            command = command._replace(argv=[shutil.which(shell) or shell, *command.argv[1:]])
    # Compact, as scripts that read it with grep expect.
    line = json.dumps(event, ensure_ascii=False, separators=(",", ":"), default=str)
    return await ctx.get(Shell).run(command, input=f"{clean(line)}\n".encode(), timeout=None)


def _output(finished: Finished, event: str) -> Mapping[str, Any]:
    complaint = finished.stderr.strip()
    if finished.code == 0:
        return from_text(finished.stdout, event)
    try:
        output = from_text(finished.stdout)
    except DeepCodeError:
        output = {}
    if finished.code == 2 and not _NOT_LAUNCHED.match(complaint):
        return {**output, "decision": "block", "reason": output.get("reason") or complaint}
    if output:
        return output
    text = _("exit code {code}").format(code=finished.code)
    raise DeepCodeError(f"{text}: {complaint[-1_000:]}" if complaint else text)


async def _export(ctx: Context, file: Path, variables: Mapping[str, str]) -> None:
    """Run the file once, and give what it exports to every later command of the session."""
    if not file.is_file() or not file.stat().st_size:
        return
    code = 'env -0; printf "\\0"; . "$CLAUDE_ENV_FILE" >/dev/null; /usr/bin/env -0'
    while True:  # again if another hook has exported meanwhile, as both may extend PATH
        known = ctx.settings["env"]
        finished = await ctx.get(Shell).run(Command(script(code), ctx.project, variables))
        if known == ctx.settings["env"]:
            break
    old, _separator, new = finished.stdout.partition("\0\0")
    if finished.stderr.strip() or not new:
        text = _("CLAUDE_ENV_FILE did not run cleanly: {text}")
        ctx.notify(text.format(text=finished.stderr.strip()[-1_000:]), "warning")
    before, after = (dict(x.partition("=")[::2] for x in t.split("\0") if x) for t in (old, new))
    names = (before.keys() | after.keys()) - {*_SHELLS_OWN} if new else ()
    if changed := {name: after.get(name) for name in names if before.get(name) != after.get(name)}:
        earlier = (
            value for value, layer in ctx.settings.sources("env") if layer.scope == "session"
        )
        ctx.configure("env", {**next(earlier, {}), **changed})
