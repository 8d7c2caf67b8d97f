"""The hooks that plugins implement. Each docstring is the contract.

An implementation names only the arguments that it needs. Run-time hooks may be async.
"""
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import pluggy

if TYPE_CHECKING:
    from deepcode_kernel import declarations as d
    from deepcode_kernel import values as v
    from deepcode_kernel.app import App
    from deepcode_kernel.context import Context
    from deepcode_kernel.errors import ModelError
    from deepcode_kernel.loader import Guest
    from deepcode_kernel.protocol import Event
    from deepcode_kernel.settings import Settings

F = TypeVar("F", bound=Callable[..., object])
hookimpl = pluggy.HookimplMarker("deepcode")
_hookspec = pluggy.HookspecMarker("deepcode")


class Rule(NamedTuple):
    """How answers combine. `chain` passes each on as the argument `carries`. When a `vital`
    hook fails, so does its caller; any other costs one warning."""

    combine: Literal["declare", "all", "collect", "chain", "first", "strictest", "observe"]
    carries: str = ""
    vital: bool = False


RULES: dict[str, Rule] = {}


def _spec(rule: Rule) -> Callable[[F], F]:
    def mark(function: F) -> F:
        RULES[function.__name__] = rule
        return _hookspec(function)

    return mark


_declaration = _spec(Rule("declare"))


@_declaration
def deepcode_tools(settings: Settings) -> Iterable[d.Tool]:
    """Tools for the model."""


@_declaration
def deepcode_providers(settings: Settings) -> Iterable[d.Provider]:
    """Sources of models."""


@_declaration
def deepcode_modes(settings: Settings) -> Iterable[d.Mode]:
    """Permission modes."""


@_declaration
def deepcode_hook_handlers(settings: Settings) -> Iterable[d.HookHandler]:
    """Handler types for the hooks that users write in their settings."""


@_declaration
def deepcode_skills(settings: Settings) -> Iterable[d.Skill]:
    """Skills."""


@_declaration
def deepcode_statuslines(settings: Settings) -> Iterable[d.StatusLine]:
    """Parts of the status line."""


@_declaration
def deepcode_commands(settings: Settings) -> Iterable[d.SlashCommand]:
    """Slash commands."""


@_declaration
def deepcode_agents(settings: Settings) -> Iterable[d.Agent]:
    """Kinds of sub-agent."""


@_declaration
def deepcode_contributions(settings: Settings) -> Iterable[Any]:
    """Named tuples of kinds that the SDK defines and another plugin consumes, as the checks of
    `deepcode doctor` are. Each has a `name`; the consumer asks for `registry.all(Kind)`."""


@_declaration
def deepcode_services() -> Iterable[d.Service | d.Needs]:
    """The services that this plugin provides, and those that it cannot do without."""


@_declaration
def deepcode_settings() -> Iterable[d.Setting]:
    """The settings that this plugin owns."""


@_declaration
def deepcode_cli() -> Iterable[d.Option | d.Subcommand]:
    """Flags of the main command, and sub-commands."""


@_declaration
def deepcode_frontends() -> Iterable[d.Frontend]:
    """User interfaces."""


@_declaration
def deepcode_plugins(app: App, settings: Settings) -> Iterable[Guest]:
    """More plugins, which count only where the settings are these. It is asked whenever they
    change, and first with the user's alone: only the plugins named then can have flags."""


@_spec(Rule("all"))
def deepcode_session_start(ctx: Context) -> None:
    """The log is open and questions can be asked. Raise `DeepCodeError` to refuse the session."""


@_spec(Rule("all"))
def deepcode_session_end(ctx: Context) -> None:
    """The session is closing. Its services are still open."""


@_spec(Rule("collect"))
def deepcode_prompt_sections(ctx: Context) -> Iterable[v.Section] | None:
    """What the model is told before the conversation. Asked for at each turn and after a rebase;
    `system` sections are taken only at start-up and when the settings have changed."""


@_spec(Rule("chain", "sections"))
def deepcode_sections_collected(
    ctx: Context, sections: tuple[v.Section, ...]
) -> tuple[v.Section, ...] | None:
    """Return changed sections, before the model is told of them."""


@_spec(Rule("chain", "prompt", vital=True))
def deepcode_user_input(ctx: Context, prompt: v.Prompt) -> v.Prompt | None:
    """Return a changed prompt, or raise `DeepCodeError` to block it."""


@_spec(Rule("collect"))
def deepcode_before_step(ctx: Context) -> Iterable[str | v.Rebase] | None:
    """Before each of the agent's requests: reminders to append, or a rebase, of which the first
    wins. Raise `DeepCodeError` to end the turn."""


@_spec(Rule("all", vital=True))
def deepcode_before_request(ctx: Context, epoch: v.Epoch, purpose: str) -> None:
    """Before every attempt at any request. Raise `DeepCodeError` to keep it from being sent."""


@_spec(Rule("chain", "reply"))
def deepcode_reply_received(ctx: Context, reply: v.Reply, purpose: str) -> v.Reply | None:
    """Return a mended reply before it is logged, or raise `ModelError` to reject it."""


@_spec(Rule("first"))
def deepcode_request_failed(
    ctx: Context, error: ModelError, attempt: int, purpose: str
) -> v.Retry | None:
    """Return a `Retry` to try again; the request is then built anew. `attempt` counts from 1."""


@_spec(Rule("chain", "call", vital=True))
def deepcode_prepare_call(ctx: Context, call: v.Call) -> v.Call | None:
    """Return a changed call before it is validated and judged, or raise `ToolError`. To match on
    its name or arguments, be `trylast`: until then it may be wrapped or misspelt."""


@_spec(Rule("strictest"))
def deepcode_guard(ctx: Context, call: v.Call) -> v.Verdict | None:
    """Deny a call, or make it need approval. A guard cannot allow what the policy does not, and
    one that fails or times out denies."""


@_spec(Rule("all", vital=True))
def deepcode_before_call(ctx: Context, call: v.Call) -> None:
    """The call is permitted, and runs when this returns."""


@_spec(Rule("chain", "result"))
def deepcode_after_call(ctx: Context, call: v.Call, result: v.ToolResult) -> v.ToolResult | None:
    """Return a changed result for a call that ran."""


@_spec(Rule("collect"))
def deepcode_turn_stopping(ctx: Context, reply: v.Reply, continued: int) -> Iterable[str] | None:
    """The model has answered. Any text returned is sent to it, and the turn goes on. `continued`
    says how many times that has happened in this turn."""


@_spec(Rule("observe"))
def deepcode_event(ctx: Context, event: Event) -> None:
    """See each event. Keep it quick: a streaming reply makes thousands."""
