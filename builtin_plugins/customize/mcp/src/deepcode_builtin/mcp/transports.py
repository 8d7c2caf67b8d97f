"""Carries messages between the `mcp` library and a process or a function."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

import anyio
import mcp_types as types

from deepcode_sdk.hosting import describe
from deepcode_sdk.mcp import Exchange
from deepcode_sdk.shell import Process
from mcp.shared.message import SessionMessage

Transport = AbstractAsyncContextManager[tuple[Any, Any]]
_Deliver = Callable[[SessionMessage], Awaitable[None]]
_LAST_WORDS_SECONDS = 0.2
_OBJECTS_IN_A_LINE = 100
_ECHOES = 50
_DECODER = json.JSONDecoder(strict=False)
_CLOSED = (anyio.ClosedResourceError, anyio.BrokenResourceError, ConnectionError)


def over_pipes(process: Process, note: Callable[[str], None]) -> Transport:
    """What a server prints around its messages goes to `note`."""
    sent: deque[dict[str, Any]] = deque(maxlen=_ECHOES)

    async def read(deliver: _Deliver) -> None:
        while line := (await process.stdout.readline()).decode(errors="replace"):
            messages, noise = _sifted(line, sent)
            note(noise)
            for message in messages:
                await deliver(message)

    async def write(message: dict[str, Any], deliver: _Deliver) -> None:
        sent.append(message)
        process.stdin.write(json.dumps(message).encode() + b"\n")
        await process.stdin.drain()

    async def exited(deliver: _Deliver) -> None:  # a child of its own may keep the pipe open
        await process.wait()
        await asyncio.sleep(_LAST_WORDS_SECONDS)

    return _streams(write, read, exited)


@asynccontextmanager
async def over_function(exchange: Exchange) -> AsyncIterator[tuple[Any, Any]]:
    async def answer(message: dict[str, Any], deliver: _Deliver) -> None:
        try:
            response = await exchange(message)
            if "id" in message and "method" in message:
                await deliver(_message(response))
        except Exception as failure:
            with suppress(*_CLOSED):
                await deliver(_failure(message.get("id"), describe(failure)))

    async def write(message: dict[str, Any], deliver: _Deliver) -> None:
        group.start_soon(answer, message, deliver)

    async with anyio.create_task_group() as group, _streams(write) as streams:
        yield streams
        group.cancel_scope.cancel()


@asynccontextmanager
async def watched(
    transport: Transport, ended: Callable[[], None]
) -> AsyncIterator[tuple[Any, Any]]:
    """The library tells only the requests in flight that the other side has gone."""
    sender, receiver = anyio.create_memory_object_stream[Any]()

    async def forward(incoming: Any) -> None:
        with sender, suppress(*_CLOSED):
            async for item in incoming:
                await sender.send(item)
        ended()

    async with transport as (incoming, outgoing), anyio.create_task_group() as group, receiver:
        group.start_soon(forward, incoming)
        yield receiver, outgoing
        group.cancel_scope.cancel()


@asynccontextmanager
async def _streams(
    write: Callable[[dict[str, Any], _Deliver], Awaitable[None]],
    *others: Callable[[_Deliver], Coroutine[Any, Any, None]],
) -> AsyncIterator[tuple[Any, Any]]:
    """The connection ends when writing fails, or one of the `others` returns."""
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, queued = anyio.create_memory_object_stream[SessionMessage]()

    async def send(deliver: _Deliver) -> None:
        async for item in queued:
            await write(
                item.message.model_dump(by_alias=True, mode="json", exclude_unset=True), deliver
            )

    async def run(work: Callable[[_Deliver], Awaitable[None]]) -> None:
        with deliver, queued, suppress(*_CLOSED):
            await work(deliver.send)

    async with incoming, outgoing, anyio.create_task_group() as group:
        for work in send, *others:
            group.start_soon(run, work)
        yield incoming, outgoing
        group.cancel_scope.cancel()


def _sifted(line: str, sent: Container[Any]) -> tuple[list[SessionMessage], str]:
    """A line's messages, and the rest of it. A server that logs what it is `sent` is not asking."""
    messages, noise, kept, end = [], "", 0, 0
    for _object in range(_OBJECTS_IN_A_LINE):
        if (start := line.find("{", end)) < 0:
            break
        end = start + 1
        with suppress(ValueError, RecursionError):
            value, end = _DECODER.raw_decode(line, start)
            if "jsonrpc" in value and value not in sent:
                messages.append(_message(value))
                noise, kept = noise + line[kept:start], end
    return messages, noise + line[kept:]


def _message(value: Any) -> SessionMessage:
    """A malformed reply still ends the wait for it."""
    # JavaScript cuts strings through a surrogate pair, which the library refuses.
    data = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(data, by_name=False))
    except ValueError:
        if not isinstance(value, dict) or not value.keys() & {"result", "error"}:
            raise
        return _failure(value.get("id"), f"Malformed reply: {data[:500].decode(errors='ignore')}")


def _failure(request: Any, text: str) -> SessionMessage:
    error = types.ErrorData(code=types.INTERNAL_ERROR, message=text)
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request, error=error))
