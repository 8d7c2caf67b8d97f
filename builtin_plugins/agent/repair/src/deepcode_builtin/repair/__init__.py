"""Mends the model's replies, and stops it when it goes in circles."""

from deepcode_sdk import (
    Call,
    Context,
    ModelError,
    Reply,
    Retry,
    Service,
    Setting,
    StreamFilter,
    hookimpl,
    lazy,
)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(StreamFilter, lazy("deepcode_builtin.repair.stream:Filter"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    calls = "Stop, or ask, after this many identical calls with identical results. 0 never does."
    text = "Give a reply up after this many characters of nothing but repetition. 0 never does."
    return [
        Setting("maxIdenticalCalls", int, 12, calls),
        Setting("maxRepeatedCharacters", int, 4_000, text),
    ]


@hookimpl(tryfirst=True)
def deepcode_reply_received(ctx: Context, reply: Reply, purpose: str) -> Reply:
    from deepcode_builtin.repair.replies import of

    return of(ctx).mended(reply, purpose, ctx.log.messages)


@hookimpl(tryfirst=True)
async def deepcode_request_failed(
    ctx: Context, error: ModelError, attempt: int, purpose: str
) -> Retry | None:
    from deepcode_builtin.repair.replies import of

    retry = of(ctx).advise(ctx, error, attempt, purpose)
    if error.kind == "filter" and purpose == "step":
        from deepcode_builtin.repair.refusals import recover

        return await recover(ctx, error, attempt)
    return retry


@hookimpl(tryfirst=True)
def deepcode_prepare_call(ctx: Context, call: Call) -> Call | None:
    """Before the `CallTool` bridge is taken away, since a call of the bridge can be amiss too."""
    if call.origin != "model":
        return None
    from deepcode_builtin.repair.fitting import fitted
    from deepcode_builtin.repair.replies import of

    return fitted(ctx, of(ctx).annotated(call))


@hookimpl(specname="deepcode_prepare_call")
def prepare_bridged_call(ctx: Context, call: Call) -> Call | None:
    return deepcode_prepare_call(ctx, call)


@hookimpl(tryfirst=True)
async def deepcode_before_step(ctx: Context) -> list[str] | None:
    if not any(message.calls for message in reversed(ctx.log.messages)):
        return None
    from deepcode_builtin.repair.circles import check

    return await check(ctx)


@hookimpl
def deepcode_turn_stopping(ctx: Context, reply: Reply) -> list[str] | None:
    from deepcode_builtin.repair.replies import of

    return of(ctx).continuation(ctx, reply)
