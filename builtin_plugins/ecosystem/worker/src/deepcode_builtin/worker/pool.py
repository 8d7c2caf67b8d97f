"""A session's workers: each starts when it is first needed, and again after it has died."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, cast

from deepcode_builtin.worker import CALL_SECONDS, HOOK_SECONDS, Workers, vetting
from deepcode_builtin.worker.border import HOOKS, SHARED_SETTINGS, Crossing
from deepcode_builtin.worker.connection import Connection
from deepcode_builtin.worker.manifest import Manifest
from deepcode_builtin.worker.process import folders
from deepcode_builtin.worker.proxy import Remote
from deepcode_builtin.worker.reach import Reach, masked
from deepcode_builtin.worker.wire import WorkerFailure, pack
from deepcode_sdk import Context, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Configure, Delta, Event, Switch

_ = translator(__file__)
BATCH_SECONDS = 0.05
CLOSE_SECONDS = 3
MAX_WAITING_EVENTS = 20_000
MAX_STARTS_A_MINUTE = 10
_numbers = count(1)


class Pool:
    """Child sessions use their root's workers, each with a `ctx` of its own there."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._parent = cast(Pool, ctx.parent.get(Workers)) if ctx.parent else None
        self._lineage: list[int] = [
            next(_numbers),
            *(self._parent._lineage if self._parent else ()),
        ]
        self._started: dict[Manifest, list[tuple[float, Connection]]] = (
            self._parent._started if self._parent else defaultdict(list)
        )
        self._reaches: dict[Manifest, Reach] = {}
        self._told: dict[Manifest, tuple[Connection, Settings]] = {}
        self._events: dict[Manifest, deque[Event]] = {}
        self._begun: set[str] = set()
        self._closed, self._registry = False, ctx.registry
        if self._parent is None:
            ctx.listen(self._retire)

    async def call(
        self,
        manifest: Manifest,
        request: Mapping[str, Any],
        crossing: Crossing,
        on_delta: Callable[[Delta], None] | None = None,
    ) -> Any:
        worker, request = self._address(manifest, request)
        seconds = self._ctx.settings[CALL_SECONDS if crossing.slow else HOOK_SECONDS]
        return vetting.answer(await worker.call(request, seconds, on_delta), crossing)

    async def warm(self, manifest: Manifest) -> None:
        started = self._started[manifest]
        if not started or started[-1][1].ended or not started[-1][1].ready:
            with suppress(Exception):  # the call itself will say what is wrong
                await self.call(manifest, {"op": "ping"}, Crossing())

    async def hook(
        self, manifest: Manifest, hook: str, index: int, given: dict[str, Any], wanted: list[str]
    ) -> Any:
        names = [name for name in wanted if name in given]
        arguments = pack([given[name] for name in names])
        request = {"op": "hook", "path": (hook, index, names), "arguments": arguments}
        answer = await self.call(manifest, request, HOOKS[hook])
        if hook == "deepcode_session_start":
            self._begun.add(manifest.plugin.name)
        return vetting.disarmed(answer, given)

    async def run(self, remote: Remote, arguments: Sequence[Any]) -> Any:
        request = {"op": "run", "path": remote.path, "arguments": pack(arguments)}
        return vetting.disarmed(await self.call(remote.manifest, request, remote.crossing), {})

    def run_now(self, remote: Remote, arguments: Sequence[Any]) -> Any:
        request = {"op": "run", "path": remote.path, "arguments": pack(arguments)}
        worker, request = self._address(remote.manifest, request)
        answer = vetting.answer(worker.call_now(request), remote.crossing)
        if remote.path[-1] != "effects":
            return answer
        return vetting.effects(answer, folders(remote.manifest.plugin, "write", self._ctx.project))

    def observe(self, manifest: Manifest, event: Event) -> Awaitable[None] | None:
        """Only queue it: events go in batches, or with the next call, and nobody waits for them."""
        if isinstance(event, Configure):
            own = (fields["key"] for _kind, fields in manifest.facts["deepcode_settings"])
            if event.key not in (*SHARED_SETTINGS, *own):
                return None
        if self._closed or isinstance(event, Switch):
            return None
        if manifest in self._events:
            self._events[manifest].append(event)
            return None
        self._events[manifest] = deque([event], MAX_WAITING_EVENTS)
        return self._deliver(manifest)

    async def aclose(self) -> None:
        self._closed = True
        alive = [manifest for manifest, (worker, _told) in self._told.items() if not worker.ended]
        unheard = [manifest for manifest, events in self._events.items() if events]
        await asyncio.gather(*map(self._leave, {*alive, *unheard}))
        self._reaches.clear()
        if self._parent is None:
            workers = [worker for started in self._started.values() for _when, worker in started]
            for worker in workers:
                worker.stop()
            await asyncio.gather(*(asyncio.to_thread(worker.process.join) for worker in workers))

    def _retire(self, event: Event) -> None:
        """Stop the workers of plugins that have been removed, replaced, disabled or revoked."""
        if self._registry is (registry := self._ctx.registry):
            return
        self._registry, guests = registry, self._ctx.app.plugins.guests
        for manifest, started in self._started.items():
            plugin = manifest.plugin
            if plugin.name not in registry.plugins or guests[plugin.name].identity != plugin:
                self._events.get(manifest, deque()).clear()
                for _when, worker in started:
                    worker.stop()

    async def _leave(self, manifest: Manifest) -> None:
        with suppress(Exception):
            worker, request = self._address(manifest, {"op": "close"})
            await worker.call(request, CLOSE_SECONDS)

    async def _deliver(self, manifest: Manifest) -> None:
        events = self._events[manifest]
        try:
            while events:
                await asyncio.sleep(BATCH_SECONDS)
                if events:
                    await self.call(manifest, {"op": "ping"}, Crossing(slow=True))
        except Exception:
            del self._events[manifest]
            raise
        del self._events[manifest]  # but if it is cancelled, `aclose` sends what is left

    def _address(
        self, manifest: Manifest, request: Mapping[str, Any]
    ) -> tuple[Connection, dict[str, Any]]:
        """The worker, and the request with all that the worker has yet to hear of this session."""
        ctx, worker = self._ctx, self._worker(manifest)
        addressed = {**request, "sessions": self._lineage}
        if (told := self._told.get(manifest)) != (worker, ctx.settings):
            # What the plugin set up when the session started has gone with its last worker.
            new = told is None or told[0] is not worker
            addressed["resume"] = new and manifest.plugin.name in self._begun
            self._told[manifest] = worker, ctx.settings
            reach = self._reaches.setdefault(manifest, Reach(ctx, manifest))
            worker.sessions[self._lineage[0]] = reach
            addressed["view"] = manifest.view(ctx.settings)
        if events := self._events.get(manifest):
            addressed["events"] = pack(events)
            events.clear()
        for part in addressed.keys() & {"arguments", "events"}:
            addressed[part] = masked(ctx, addressed[part])
        return worker, addressed

    def _worker(self, manifest: Manifest) -> Connection:
        started, now = self._started[manifest], time.monotonic()
        if not started or started[-1][1].ended:
            started[:] = [pair for pair in started if now - pair[0] < 60]
            if len(started) >= MAX_STARTS_A_MINUTE:
                text = _("its worker keeps failing, and rests for a minute: {reason}")
                raise WorkerFailure(text.format(reason=started[-1][1].ended))
            root = self._ctx.lineage[-1]
            started.append((now, Connection(root.app, root.settings, manifest.plugin)))
        return started[-1][1]
