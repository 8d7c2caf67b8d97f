"""Stands in for a plugin that runs in a worker: the same hooks, and the same declarations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from deepcode_builtin.worker import Workers
from deepcode_builtin.worker.border import (
    DECLARING,
    HOOKS,
    KINDS,
    SETTING_KINDS,
    Crossing,
    class_of,
)
from deepcode_builtin.worker.manifest import Manifest, Row, name_of
from deepcode_sdk import App, Context, Settings, ToolSpec, hookimpl
from deepcode_sdk.hosting import hookspecs
from deepcode_sdk.installed import Installed

if TYPE_CHECKING:
    from deepcode_builtin.worker.pool import Pool


class Proxy:
    def __init__(self, app: App, settings: Settings, plugin: Installed) -> None:
        self._manifest = manifest = Manifest(app, settings, plugin)
        self.__doc__ = manifest.facts["description"]
        self._names: list[str] = []
        for hook, phase, arguments in manifest.facts["hooks"]:
            index = sum(name.partition(":")[0] == hook for name in self._names)
            if index and (hook not in HOOKS or hook == "deepcode_event"):
                continue  # the worker answers for all of these at once
            function = self._function(hook, index, arguments)
            self._names.append(name := f"{hook}:{index}" if index else hook)
            mark = hookimpl(specname=hook, tryfirst=phase < 0, trylast=phase > 0)
            setattr(self, name, mark(function))

    def __dir__(self) -> list[str]:
        """The loader looks at each of these, at every start."""
        return self._names

    def _function(self, hook: str, index: int, wanted: list[str]) -> Callable[..., Any]:
        manifest = self._manifest
        if hook in DECLARING:
            return lambda settings: self._build(hook, manifest.declared(settings)[hook])
        if hook not in HOOKS:
            return lambda: self._build(hook, manifest.facts[hook])
        if hook == "deepcode_event":
            return lambda ctx, event: _pool(ctx).observe(manifest, event)
        spec = getattr(hookspecs, hook)

        def call(ctx: Context, *values: Any) -> Any:
            given = dict(zip(spec.__code__.co_varnames[1:], values, strict=False))
            return _pool(ctx).hook(manifest, hook, index, given, wanted)

        call.__wrapped__ = spec  # type: ignore[attr-defined]  # pluggy passes what this names
        return call

    def _build(self, hook: str, rows: list[Row]) -> list[Any]:
        return [self._declaration(hook, *row) for row in rows]

    def _declaration(self, hook: str, name: str, stored: dict[str, Any]) -> Any:
        kind, fields = KINDS[name], dict(stored)
        for field, value in stored.items():
            if isinstance(value, list) and field not in ("default", "value"):
                fields[field] = tuple(value)
        if name == "Tool":
            fields["spec"] = ToolSpec(**stored["spec"])
        elif name == "Provider":
            fields["models"] = tuple(self._build(hook, stored["models"]))
        elif name == "Setting":
            kinds = tuple(SETTING_KINDS[item] for item in stored["kind"])
            fields["kind"] = kinds if kinds[1:] else kinds[0]
        for field, crossing in kind.callables.items():
            if stored[field]:
                path = hook, name, name_of((name, stored)), field
                fields[field] = Remote(self._manifest, path, crossing)
        return class_of(name)(**fields)


class Remote:
    """One callable of a declaration. `path` is its hook, class, name and field."""

    def __init__(self, manifest: Manifest, path: tuple[str, ...], crossing: Crossing) -> None:
        self.manifest, self.path, self.crossing = manifest, path, crossing

    def __call__(self, ctx: Context, *arguments: Any) -> Any:
        pool = _pool(ctx)
        if self.path[-1] == "client":
            from deepcode_builtin.worker.client import RemoteClient

            return RemoteClient(partial(pool.call, self.manifest), self.path)
        return (pool.run_now if self.crossing.blocking else pool.run)(self, arguments)

    async def warm(self, ctx: Context) -> None:
        await _pool(ctx).warm(self.manifest)


def _pool(ctx: Context) -> Pool:
    return cast("Pool", ctx.get(Workers))
