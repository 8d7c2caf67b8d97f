"""Fires `CwdChanged` and `FileChanged`, from what has changed since the step before."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deepcode_builtin.hooks.runner import Runner
from deepcode_sdk import Context
from deepcode_sdk.storage import stamp

MAX_PATHS = 1_000


class Watch:
    """Watches the files that a `FileChanged` matcher or a hook's `watchPaths` names."""

    def __init__(self, ctx: Context, hooks: Runner) -> None:
        self._ctx, self._hooks = ctx, hooks
        self._cwd: Path | None = None
        self._asked: list[str] = []
        self._stamps: dict[str, object] = {}

    def heed(self, output: Mapping[str, Any]) -> None:
        """Take a hook's `watchPaths` in place of the earlier ones."""
        if isinstance(paths := output.get("watchPaths"), list):
            self._asked = [os.path.join(self._ctx.cwd, str(path)) for path in paths[:MAX_PATHS]]

    async def look(self) -> None:
        old, self._cwd = self._cwd, self._ctx.cwd
        if old and old != self._cwd:
            await self._fire("CwdChanged", old_cwd=str(old), new_cwd=str(self._cwd))
        before, now = self._stamps, self._read()
        for path, new in now.items():
            if before.get(path, new) != new:
                kind = "unlink" if not new else "change" if before[path] else "add"
                await self._fire("FileChanged", file_path=path, event=kind)
        self._stamps = self._read()  # a hook that rewrites its file does not set itself off

    async def _fire(self, event: str, /, **fields: str) -> None:
        self.heed((await self._hooks.fire(event, fields)).output)

    def _read(self) -> dict[str, object]:
        hooks = self._hooks.hooks("FileChanged")
        names = (name.strip() for hook in hooks for name in hook.matcher.split("|"))
        paths = [os.path.join(self._ctx.cwd, name) for name in names if name]
        return {path: stamp(path) for path in [*paths, *self._asked]} if hooks else {}
