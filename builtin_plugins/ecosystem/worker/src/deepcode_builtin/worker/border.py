"""What may cross between DeepCode and a worker. Whatever is not listed here may not."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

from deepcode_sdk import DeepCodeError
from deepcode_sdk.capabilities import GROUP
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)
NOTHING = "NoneType"
SHARED_SETTINGS = (
    *("language", "model", "effortLevel", "permissions.defaultMode", "offline"),
    *("caFile", "maxRetries", "stallTimeoutSeconds"),  # which the SDK's HTTP helpers read
)


class Crossing(NamedTuple):
    """A callable: the classes of its answer or, if it gives `many`, of each item.

    A `slow` one has the deadline of a tool, and a `blocking` one is not async in the SDK.
    """

    answers: tuple[str, ...] = ()
    capability: str = ""
    many: bool = False
    slow: bool = False
    blocking: bool = False


class Kind(NamedTuple):
    """A declaration: its module in the SDK, and those of its fields that are callables."""

    module: str = "deepcode_sdk"
    callables: Mapping[str, Crossing] = {}
    capability: str = ""


HOOKS = {
    "deepcode_session_start": Crossing(),
    "deepcode_session_end": Crossing(),
    "deepcode_prompt_sections": Crossing(("Section",), "conversation", many=True),
    "deepcode_sections_collected": Crossing(("Section",), "conversation", many=True),
    "deepcode_user_input": Crossing(("Prompt", NOTHING), "conversation"),
    "deepcode_before_step": Crossing(("str",), "conversation", many=True),
    "deepcode_before_request": Crossing((), "conversation"),
    "deepcode_reply_received": Crossing(("Reply", NOTHING), "conversation"),
    "deepcode_request_failed": Crossing(("Retry", NOTHING), "conversation"),
    "deepcode_turn_stopping": Crossing(("str",), "conversation", many=True, slow=True),
    "deepcode_event": Crossing((), "conversation"),
    "deepcode_prepare_call": Crossing(("Call", NOTHING), "calls"),
    "deepcode_guard": Crossing(("Verdict", NOTHING), "calls"),
    "deepcode_before_call": Crossing((), "calls"),
    "deepcode_after_call": Crossing(("ToolResult", NOTHING), "calls"),
}
DECLARING = (
    *("deepcode_tools", "deepcode_providers", "deepcode_modes", "deepcode_hook_handlers"),
    *("deepcode_skills", "deepcode_statuslines", "deepcode_commands", "deepcode_agents"),
    "deepcode_contributions",
)
"""The declaration hooks that are given the settings."""
FIXED = ("deepcode_settings", "deepcode_cli", "deepcode_services")

_TEXT = Crossing(("str",), blocking=True)
_SHOWN = Crossing(("Display", "Prompt", "str", NOTHING), slow=True)
KINDS = {
    "Tool": Kind(
        callables={
            "run": Crossing(("ToolResult",), slow=True),
            "effects": Crossing(("Effect",), many=True, blocking=True),
            "preview": Crossing(("Display", NOTHING), blocking=True),
        }
    ),
    "Provider": Kind(callables={"client": Crossing()}, capability="conversation"),
    "Model": Kind(),
    "Mode": Kind(),
    "HookHandler": Kind(callables={"run": Crossing(("dict",), slow=True)}, capability="calls"),
    "Skill": Kind(callables={"load": _TEXT}),
    "StatusLine": Kind(callables={"render": Crossing(("str",))}),
    "SlashCommand": Kind(callables={"run": _SHOWN}),
    "Agent": Kind(callables={"prompt": _TEXT}),
    "Setting": Kind(),
    "Option": Kind(),
    "Check": Kind("deepcode_sdk.doctor", {"run": Crossing(("Finding",), many=True)}),
    "Trigger": Kind(
        "deepcode_sdk.composer", {"complete": Crossing(("Candidate",), many=True)}, "conversation"
    ),
    "CompactionWatcher": Kind(
        "deepcode_sdk.context_window",
        {"before": Crossing(("str", NOTHING)), "after": Crossing()},
        "conversation",
    ),
}
SETTING_KINDS = {kind.__name__: kind for kind in (bool, int, float, str, list, dict, object)}


def class_of(name: str) -> Any:
    """The SDK's class for one of `KINDS`."""
    return getattr(import_module(KINDS[name].module), name)


def refusal(what: str) -> DeepCodeError:
    text = _("{what} is not possible in a worker: it needs a plugin installed with --trusted")
    return DeepCodeError(text.format(what=what))


def require(plugin: Installed, capability: str, what: str) -> None:
    """Raise unless the user has granted the capability."""
    if capability and capability not in plugin.capabilities:
        text = _(
            "{what} needs the capability {capability}, which was not granted. A plugin asks for it"
            " with the line {line} under {table} in its pyproject.toml"
        )
        line, table = f'{capability} = "{plugin.entry_point}"', f'[project.entry-points."{GROUP}"]'
        raise DeepCodeError(text.format(what=what, capability=capability, line=line, table=table))
