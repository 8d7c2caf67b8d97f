"""Fires the hooks that users write, for events that only your plugin knows of, and adds more.

    outcome = await fire(ctx, "Elicitation", mcp_server_name="db", message="Which host?")

docs/hooks.md has the events, their fields and the format of a hook.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from deepcode_kernel.context import Context

if TYPE_CHECKING:
    from deepcode_sdk.components import Bundle

__all__ = ["HookOutcome", "HookRun", "HookSource", "HookWatcher", "Hooks", "add", "fire"]


class HookSource(NamedTuple):
    """Hooks from outside the settings: a contribution, or what `add` takes.

    `name` tells the user where they came from. `hooks` is `{event: [group, …]}`, unchecked. The
    `bundle` that they belong to gives them its variables. To have a function called, declare a
    `HookHandler` and name it as a handler's `type`.
    """

    name: str
    hooks: Any
    bundle: "Bundle | None" = None


class HookOutcome(NamedTuple):
    """The strictest `decision` of an event's hooks, and why. Exit code 2 is `deny`.

    `output` joins their `hookSpecificOutput` objects. Their messages have been shown, and their
    context reaches the model before the session's next step: the caller need do neither.
    """

    decision: Literal["", "allow", "ask", "deny"] = ""
    reason: str = ""
    output: Mapping[str, Any] = {}


class HookRun(NamedTuple):
    """One run of a hook. It has an `outcome` once it has ended, and `output` after a success."""

    id: str
    name: str
    event: str
    outcome: Literal["", "success", "error"] = ""
    output: Mapping[str, Any] = {}


class HookWatcher(NamedTuple):
    """A contribution: `see` is called as each hook starts, and again as it ends."""

    name: str
    see: Callable[[HookRun], None]


class Hooks(Protocol):
    """Runs one session's hooks. Use it through `fire`."""

    async def fire(self, event: str, fields: Mapping[str, Any]) -> HookOutcome:
        """Run those that match, side by side. One that fails costs a warning."""


async def fire(ctx: Context, event: str, /, **fields: Any) -> HookOutcome:
    """Fire an event with its own fields; those that all events have are added.

    Fire `SubagentStart`, with `agent_type`, on the child's `ctx` before its first turn. Its
    events then say which agent they are from, and `SubagentStop` fires by itself when it answers.
    """
    hooks = ctx.find(Hooks)
    return await hooks.fire(event, fields) if hooks else HookOutcome()


def add(ctx: Context, source: HookSource) -> None:
    """Use these hooks until this session closes, also in the children made from now on. They
    replace earlier ones of the same name. In a sub-agent, `Stop` stands for `SubagentStop`."""
    earlier = (item for plugin, item in ctx.registry.offered if plugin == "hooks")
    ctx.offer("hooks", [*(item for item in earlier if item.name != source.name), source])
