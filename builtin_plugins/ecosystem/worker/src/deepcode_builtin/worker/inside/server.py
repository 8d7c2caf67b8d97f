"""Imports the plugin, and answers DeepCode's calls with its hooks and declarations."""

import asyncio
import json
import resource
import sys
from contextlib import suppress
from functools import cached_property, partial
from inspect import isawaitable
from typing import Any, cast

from attrs import evolve

from deepcode_builtin.worker import wire
from deepcode_builtin.worker.border import DECLARING, FIXED, KINDS
from deepcode_builtin.worker.inside.context import View, WorkerContext
from deepcode_builtin.worker.inside.faults import Faults
from deepcode_builtin.worker.inside.link import Link, current_call
from deepcode_sdk import DeepCodeError, Message, Request, Service, from_plain, i18n, to_plain
from deepcode_sdk.hosting import Guest, Hooks, Plugins, freeze, hookspecs


async def serve(link: Link) -> None:
    loop, start = asyncio.get_running_loop(), link.read()
    inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    link.listen(lambda message: loop.call_soon_threadsafe(inbox.put_nowait, message))
    sys.path[:0] = start["paths"]
    if start["memory"] > 0:
        with suppress(ValueError, OverflowError):  # a lower limit is in force already
            resource.setrlimit(resource.RLIMIT_DATA, (start["memory"], start["memory"]))
    faults = Faults(start["paths"][0], start["capabilities"], start["logged"])
    server = Server(link, start["name"], start["target"], faults)
    link.send({"imported": True})
    running: dict[int, asyncio.Task[Any]] = {}

    def reply(number: int, task: asyncio.Task[Any]) -> None:
        del running[number]
        value = RuntimeError("it was cancelled") if task.cancelled() else task.exception()
        try:
            link.send({"reply": number, "value": wire.pack(value or task.result())})
        except Exception as error:
            link.send({"reply": number, "value": wire.pack(error)})

    while True:
        message = await inbox.get()
        if "cancel" not in message:
            task = running[message["id"]] = asyncio.create_task(server.answer(message))
            task.add_done_callback(partial(reply, message["id"]))
            await asyncio.sleep(0)  # it takes in its settings and events before any cancellation
        elif message["cancel"] in running:
            running[message["cancel"]].cancel()


class Server:
    def __init__(self, link: Link, name: str, target: str, faults: Faults) -> None:
        guest = Guest(name, "", partial(faults.load, target))
        self._faults = faults
        self._starts: dict[int, asyncio.Future[None]] = {}
        self._link, self._plugins = link, Plugins((), {name: guest}, search=False)
        self._info = self._plugins.info[name]
        self._sessions: dict[int, WorkerContext] = {}
        self._observers: dict[int, Hooks] = {}
        self._declared: dict[str, tuple[View, list[Any]]] = {}

    async def answer(self, message: dict[str, Any]) -> Any:
        try:
            return await self._answer(message)
        except Exception as error:
            self._faults.explain(error, self._sessions.get(message.get("sessions", [0])[0]))
            raise

    async def _answer(self, message: dict[str, Any]) -> Any:
        if self._info.status == "failed":
            # In a session, a DeepCodeError would end the turn.
            raise (ImportError if "sessions" in message else DeepCodeError)(self._info.problem)
        current_call.set(message["id"])
        if "view" in message:
            i18n.follow(message["view"])
        if "sessions" not in message:
            return getattr(self, f"_{message['op']}")(message)
        ctx = self._session(message["sessions"], message.get("view"))
        if message.get("resume"):
            self._starts[ctx._session] = ctx.background(self._start(ctx))
        if (start := self._starts.get(ctx._session)) and not start.done():
            await asyncio.wait([start])
        if "events" in message:
            self._observe(ctx, wire.unpack(message["events"]))
        arguments = wire.unpack(message.get("arguments", ["many", []]))
        arguments = [freeze(item) if isinstance(item, dict) else item for item in arguments]
        value = getattr(self, f"_{message['op']}")(ctx, message.get("path"), *arguments)
        return await value if isawaitable(value) else value

    async def _start(self, ctx: WorkerContext) -> None:
        for impl in self._plugins.implementations("deepcode_session_start"):
            if isawaitable(work := impl.function(*[ctx for _name in impl.argnames])):
                await work

    def _hooks(self, message: dict[str, Any]) -> list[str]:
        return [hook for hook in hookspecs.RULES if self._plugins.implementations(hook)]

    def _facts(self, message: dict[str, Any]) -> dict[str, Any]:
        hooks = [
            (hook, impl.trylast - impl.tryfirst, impl.argnames)
            for hook in hookspecs.RULES
            for impl in self._plugins.implementations(hook)
        ]
        rows = {
            hook: [_row(item) for item in self._items(hook) if not _is_own(item)] for hook in FIXED
        }
        return {"description": self._info.description, "hooks": hooks, **rows}

    def _declare(self, message: dict[str, Any]) -> dict[str, Any]:
        view = View(message["view"])
        rows = {hook: list(map(_row, self._items(hook, view))) for hook in DECLARING}
        return {"reads": sorted(view.reads), **rows}

    def _ping(self, ctx: WorkerContext, path: None) -> None:
        """Its events are all that it brings."""

    def _hook(self, ctx: WorkerContext, path: list[Any], *values: Any) -> Any:
        hook, index, names = path
        impl = self._plugins.implementations(hook)[index]
        given = {"ctx": ctx, **dict(zip(names, values, strict=True))}
        return impl.function(*[given[name] for name in impl.argnames])

    def _run(self, ctx: WorkerContext, path: list[str], *arguments: Any) -> Any:
        return self._callable(ctx, path)(ctx, *arguments)

    def _check(self, ctx: WorkerContext, path: list[str]) -> Any:
        return self._client(ctx, path).check()

    def _complete(
        self, ctx: WorkerContext, path: list[str], request: Request, messages: tuple[str, ...]
    ) -> Any:
        client = self._client(ctx, path)
        history = (from_plain(json.loads(message), Message) for message in messages)
        encoded = tuple(client.encode(message, request.epoch) for message in history)
        on_delta = partial(self._link.tell, ctx._session, "delta")
        return client.complete(evolve(request, encoded=encoded), on_delta)

    async def _close(self, ctx: WorkerContext, path: None) -> None:
        await ctx._close()
        del self._sessions[ctx._session], self._observers[ctx._session]

    def _client(self, ctx: WorkerContext, path: list[str]) -> Any:
        return ctx._once(tuple(path), self._callable(ctx, path))

    def _callable(self, ctx: WorkerContext, path: list[str]) -> Any:
        hook, kind, name, field = path
        if hook not in self._declared or self._declared[hook][0] is not ctx.settings:
            self._declared[hook] = ctx.settings, self._items(hook, ctx.settings)
        for item in self._declared[hook][1]:
            if type(item).__name__ == kind and item.name == name:
                return getattr(item, field)
        raise DeepCodeError(f"The plugin {self._info.name} no longer declares {name}.")

    def _items(self, hook: str, settings: View | None = None) -> list[Any]:
        items: list[Any] = []
        for impl in self._plugins.implementations(hook):
            declared = cast(Any, impl.function(*[settings for _name in impl.argnames])) or []
            if hasattr(declared, "_fields"):
                raise DeepCodeError(f"{hook} must return a list")
            items += declared
        return items

    @cached_property
    def _services(self) -> list[Service]:
        return list(filter(_is_own, self._items("deepcode_services")))

    def _session(self, lineage: list[int], view: dict[str, Any] | None) -> WorkerContext:
        number, *above = lineage
        if (ctx := self._sessions.get(number)) is None:
            assert view
            parent = (self._sessions.get(above[0]) or self._session(above, view)) if above else None
            ctx = WorkerContext(self._link, number, parent, View(view), self._services)
            self._sessions[number] = ctx
            self._observers[number] = Hooks(self._plugins, partial(ctx.notify, level="warning"))
        elif view:
            ctx.settings = View(view)
        return ctx

    def _observe(self, ctx: WorkerContext, events: tuple[Any, ...]) -> None:
        for event in events:
            for work in self._observers[ctx._session].observe(ctx=ctx, event=event):
                ctx.background(work)


def _is_own(item: object) -> bool:
    """Whether it is a service that only the plugin knows, and which so stays in the worker."""
    ours = ("deepcode_sdk", "deepcode_kernel", "deepcode_builtin")
    return isinstance(item, Service) and not item.protocol.__module__.startswith(ours)


def _row(item: Any) -> list[Any]:
    if not hasattr(item, "_fields"):
        raise DeepCodeError(f"it returned a {type(item).__name__}, which is no declaration")
    if (name := type(item).__name__) not in KINDS:
        return [f"{name}({item.protocol.__name__})" if hasattr(item, "protocol") else name, {}]
    fields = {field: to_plain(value) for field, value in item._asdict().items()}
    fields |= {field: callable(getattr(item, field)) for field in KINDS[name].callables}
    if name == "Provider":
        fields["models"] = list(map(_row, item.models))
    elif name == "Setting":
        kinds = item.kind if isinstance(item.kind, tuple) else (item.kind,)
        fields["kind"] = [kind.__name__ for kind in kinds]
    return [name, fields]
