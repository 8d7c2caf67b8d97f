"""Serves editors over the Agent Client Protocol: `deepcode acp`."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING

from deepcode_sdk import Call, Context, Prompt, Subcommand, hookimpl, lazy

if TYPE_CHECKING:
    from deepcode_builtin.acp.conversation import Conversation

SERVED: "dict[Context, Conversation]" = {}
"""The root sessions that an editor has open."""


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy(f"{__name__}.command:load")
    return [
        Subcommand("acp", "Serve an editor on stdio, with the Agent Client Protocol.", load),
        Subcommand("ide-bridge", "The same as acp.", load),
    ]


@hookimpl(tryfirst=True)  # a checkpoint must hold the work that this has the editor save
def deepcode_before_call(ctx: Context, call: Call) -> Awaitable[None] | None:
    served = SERVED.get(ctx.lineage[-1])
    return served.buffers.before(ctx, call) if served else None


@hookimpl(trylast=True)
def deepcode_user_input(ctx: Context, prompt: Prompt) -> Prompt | None:
    return served.attach(prompt) if (served := SERVED.get(ctx)) else None
