"""The Bash tool."""

from collections.abc import Mapping
from typing import Any

from deepcode_sdk import Context, Effect, Needs, Setting, Tool, ToolSpec, hookimpl, lazy
from deepcode_sdk.shell import Shell

_DESCRIPTION = """Run a bash command; returns stdout and stderr together. The directory carries \
over between calls; variables do not. There is no terminal or stdin, so use non-interactive flags. \
Long output is cut in the middle and saved to a file. \
Prefer Read, Edit, Write, Grep and Glob for files."""
_PARAMETERS = {
    "type": "object",
    "properties": {
        "command": {"type": "string"},
        "timeout": {"type": "number", "description": "Milliseconds; default 120000, max 600000"},
        "description": {"type": "string", "description": "What it does, in a few words"},
        "run_in_background": {"type": "boolean", "description": "For servers and long jobs"},
        "effects": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Optional: (read|write|delete)-(in|out)-cwd, mutate-git-log, network",
        },
        "dangerouslyDisableSandbox": {
            "type": "boolean",
            "description": "Only after the sandbox blocked it; asks the user",
        },
    },
    "required": ["command"],
}


@hookimpl
def deepcode_tools() -> list[Tool]:
    spec = ToolSpec("Bash", _DESCRIPTION, _PARAMETERS)
    return [Tool(spec, lazy("deepcode_builtin.bash.tool:run"), effects=_effects, subject="command")]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Shell)]


@hookimpl
def deepcode_settings() -> list[Setting]:
    def number(key: str, default: int, description: str, variable: str) -> Setting:
        return Setting(f"bash.{key}", int, default, description, (variable,))

    return [
        number("defaultTimeoutMs", 120_000, "A command's time limit.", "BASH_DEFAULT_TIMEOUT_MS"),
        number("maxTimeoutMs", 600_000, "The most the model may ask for.", "BASH_MAX_TIMEOUT_MS"),
        number("maxOutputBytes", 30_000, "Longer output is cut.", "BASH_MAX_OUTPUT_LENGTH"),
    ]


def _effects(ctx: Context, arguments: Mapping[str, Any]) -> list[Effect]:
    """The policy derives what the command does. What the model declares is only added to that."""
    declared = [Effect("unknown", name) for name in arguments.get("effects", ())]
    return [Effect("execute", arguments["command"]), *declared]
