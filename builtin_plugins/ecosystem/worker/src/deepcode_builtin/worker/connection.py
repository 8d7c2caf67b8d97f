"""The calls to one worker and from it, with their deadlines and their cancellation."""

import asyncio
import concurrent.futures
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from inspect import isawaitable
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any, Self
from weakref import WeakValueDictionary

from deepcode_builtin.worker import HOOK_SECONDS, MEMORY_MB, wire
from deepcode_builtin.worker.process import Process
from deepcode_builtin.worker.wire import WorkerFailure
from deepcode_sdk import App, DeepCodeError, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed
from deepcode_sdk.protocol import Delta

_ = translator(__file__)
CANCEL_GRACE_SECONDS = 2
MAX_OPEN_REQUESTS = 64


class Late(WorkerFailure):
    """A deadline has passed, and the worker was stopped."""


class _Call:
    def __init__(self, future: Any, seconds: float, on_delta: Callable[[Delta], None] | None):
        self.future, self.seconds, self.on_delta = future, seconds, on_delta
        self.context = copy_context()  # tells `ctx.progress` which tool call is running
        self.waiting: set[asyncio.Future[Any]] = set()
        self.renew()

    def renew(self) -> None:
        self.deadline = time.monotonic() + self.seconds


class Connection:
    """It lasts as long as its process. `sessions` has, by number, what serves each one's `ctx`."""

    def __init__(self, app: App, settings: Settings, plugin: Installed, bare: bool = False) -> None:
        self.sessions: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self.ended, self.ready = "", False
        self._seconds = settings[HOOK_SECONDS]
        self._loop = None if bare else asyncio.get_running_loop()
        self._inbox: SimpleQueue[dict[str, Any] | str] = SimpleQueue()
        self._numbers, self._calls = count(1), dict[int, _Call]()
        self._requests: dict[int, asyncio.Future[Any]] = {}
        self.process = Process(app, settings, plugin, bare, self._arrive)
        self._send(
            {
                "name": plugin.name,
                "target": plugin.entry_point,
                "paths": list(map(str, plugin.paths)),
                "capabilities": plugin.capabilities,
                "memory": settings[MEMORY_MB] * 2**20,
                "logged": self.process.logged,
            }
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()
        self.process.join()

    async def call(
        self,
        request: Mapping[str, Any],
        seconds: float,
        on_delta: Callable[[Delta], None] | None = None,
    ) -> Any:
        """Time spent waiting for the user, another tool or the model does not count."""
        assert self._loop
        number = self._begin(request, call := _Call(self._loop.create_future(), seconds, on_delta))
        try:
            while not call.future.done():
                left = seconds if call.waiting else call.deadline - time.monotonic()
                await asyncio.wait([call.future], timeout=max(min(left, seconds), 0.01))
                if not (call.future.done() or call.waiting) and time.monotonic() > call.deadline:
                    raise self._late(seconds)
        finally:
            if number in self._calls:
                self._abandon(number, call)
        return _outcome(call.future.result())

    def call_now(self, request: Mapping[str, Any]) -> Any:
        """For what cannot be awaited. It serves the worker's own requests meanwhile."""
        self._begin(request, call := _Call(concurrent.futures.Future(), self._seconds, None))
        while not call.future.done():
            if (left := call.deadline - time.monotonic()) <= 0:
                raise self._late(call.seconds)
            with suppress(Empty):
                self._handle(self._inbox.get(timeout=left))
        return _outcome(call.future.result())

    def stop(self, reason: str = "") -> None:
        """End the process, and with it every call."""
        self.ended = self.ended or reason or _("its worker was stopped")
        self.process.stop()
        for task in list(self._requests.values()):
            task.cancel()
        while self._calls:
            _settle(self._calls.popitem()[1], WorkerFailure(self.ended))

    def _begin(self, request: Mapping[str, Any], call: _Call) -> int:
        if self.ended:
            raise WorkerFailure(self.ended)
        self._send({**request, "id": (number := next(self._numbers))})
        self._calls[number] = call
        if not self.ready:
            call.deadline = time.monotonic() + self._seconds
        return number

    def _send(self, message: Mapping[str, Any]) -> None:
        self.process.send(wire.dumps(message))

    def _late(self, seconds: float) -> Late:
        slow = _("its worker did not answer within {seconds:g} s, and was stopped")
        text = slow if self.ready else _("its import took more than {seconds:g} s")
        self.stop(text.format(seconds=seconds if self.ready else self._seconds))
        return Late(self.ended)

    def _abandon(self, number: int, call: _Call) -> None:
        def insist() -> None:
            if number in self._calls:
                self.stop(_("its worker did not heed a cancellation, and was stopped"))

        assert self._loop
        call.on_delta = None
        for task in list(call.waiting):
            task.cancel()
        self._send({"cancel": number})
        self._loop.call_later(CANCEL_GRACE_SECONDS if self.ready else self._seconds, insist)

    def _arrive(self, message: dict[str, Any] | str) -> None:
        self._inbox.put(message)
        if self._loop:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._take)

    def _take(self) -> None:
        with suppress(Empty):  # a blocking call has taken it
            self._handle(self._inbox.get_nowait())

    def _handle(self, message: dict[str, Any] | str) -> None:
        if isinstance(message, str):
            return self.stop(message)
        self.process.handled()
        if not self.ready:  # the first message says that the plugin is imported
            self.ready = True
            for call in self._calls.values():
                call.renew()
            return None
        try:
            if self.ended:
                return None
            if "reply" in message:
                value = wire.unpack(message["value"])
                _settle(self._calls.pop(message["reply"]), value)
            elif "cancel" in message:
                if task := self._requests.get(message["cancel"]):
                    task.cancel()
            else:
                self._serve(message)
        except Exception as error:
            self.stop(_("its worker broke the protocol: {error}").format(error=repr(error)[:300]))

    def _serve(self, message: dict[str, Any]) -> None:
        """Do what the worker's `ctx` asks. A request with the id 0 wants no reply."""
        number, call = int(message["id"]), self._calls.get(message["call"])
        op, arguments = str(message["op"]), wire.unpack(message["arguments"])
        if op == "delta":
            return self._stream(call, *arguments)
        try:
            if (session := self.sessions.get(message["session"])) is None:
                raise DeepCodeError("The session has ended.")
            if len(self._requests) >= MAX_OPEN_REQUESTS or number in self._requests:
                raise DeepCodeError(f"More than {MAX_OPEN_REQUESTS} requests are open.")
            context = call.context if call else copy_context()
            value = context.run(session.serve, op, arguments)
        except Exception as error:
            value = error
        if not isawaitable(value):
            return self._reply(number, value)
        task = self._requests[number] = context.run(asyncio.ensure_future, _or_error(value))
        task.add_done_callback(partial(self._served, number, call))
        return call.waiting.add(task) if call else None

    def _served(self, number: int, call: _Call | None, task: asyncio.Future[Any]) -> None:
        del self._requests[number]
        if call:
            call.waiting.discard(task)
            call.renew()
        if not task.cancelled():
            self._reply(number, task.result())

    def _reply(self, number: int, value: Any) -> None:
        if number:
            self._send({"reply": number, "value": wire.pack(value)})

    def _stream(self, call: _Call | None, delta: Any) -> None:
        if call and call.on_delta and isinstance(delta, Delta):
            call.renew()
            try:
                call.context.run(call.on_delta, delta)
            except Exception as error:
                call.on_delta = None
                _settle(call, error)


async def _or_error(work: Awaitable[Any]) -> Any:
    try:
        return await work
    except Exception as error:
        return error


def _settle(call: _Call, value: Any) -> None:
    if not call.future.done():
        call.future.set_result(value)


def _outcome(value: Any) -> Any:
    if isinstance(value, Exception):
        raise value
    return value
