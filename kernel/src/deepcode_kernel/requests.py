"""Builds each request from the log, sends it through a provider, and retries as plugins advise."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

from deepcode_kernel.contracts import StreamFilter
from deepcode_kernel.errors import DeepCodeError, ModelError
from deepcode_kernel.plain import to_plain
from deepcode_kernel.protocol import Delta, Requested, Retrying
from deepcode_kernel.values import Epoch, Message, Reply, Request, new_id

if TYPE_CHECKING:
    from deepcode_kernel.context import Context

MAX_ATTEMPTS = 25


async def complete(
    ctx: Context,
    purpose: str,
    extra: Sequence[Message],
    epoch: Epoch | None,
    max_tokens: int | None,
) -> Reply:
    for attempt in count(1):
        try:
            return await _attempt(ctx, purpose, extra, epoch, max_tokens)
        except ModelError as error:
            ctx.log.note("failure", purpose=purpose, kind=error.kind, message=str(error))
            retry = await ctx.hook(
                "deepcode_request_failed", error=error, attempt=attempt, purpose=purpose
            )
            if retry is None or attempt >= MAX_ATTEMPTS:
                raise
            ctx.emit(Retrying(str(error), attempt + 1, retry.attempts, retry.delay, error.status))
            await asyncio.sleep(retry.delay)
    raise AssertionError("unreachable")


async def _attempt(
    ctx: Context,
    purpose: str,
    extra: Sequence[Message],
    apart: Epoch | None,
    max_tokens: int | None,
) -> Reply:
    epoch = apart or ctx.log.epoch
    if epoch is None:
        raise DeepCodeError("There is no conversation yet.")
    await ctx.hook("deepcode_before_request", epoch=epoch, purpose=purpose)
    client = ctx.client(epoch.provider)
    history = () if apart else ctx.log.encoded(lambda message: client.encode(message, epoch))
    prefix = new_id() if apart else f"{ctx.log.epoch_id}-{ctx.session_id[-8:]}"
    encoded = (*history, *(client.encode(message, epoch) for message in extra))
    request = Request(f"{prefix}.{purpose}.{new_id()}", purpose, epoch, encoded, max_tokens)

    def show(delta: Delta | None) -> None:
        if delta and purpose == "step":
            ctx.emit(delta)

    watcher = ctx.find(StreamFilter)
    feed = watcher.watch(show) if watcher else show
    started = time.monotonic()
    reply = await client.complete(request, feed)
    seconds = round(time.monotonic() - started, 3)
    billed = Requested(ctx.session_id, purpose, epoch.model, reply.usage, seconds)
    for session in ctx.lineage:
        session.log.note("request", **to_plain(billed))
        session.emit(billed)
    feed(None)
    mended: Reply = await ctx.hook("deepcode_reply_received", reply=reply, purpose=purpose)
    return mended
