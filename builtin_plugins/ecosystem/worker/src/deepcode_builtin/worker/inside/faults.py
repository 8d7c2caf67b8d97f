"""Tells an author where their plugin failed, and when its sandbox is the cause."""

import errno
import traceback
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from deepcode_builtin.worker.inside.context import WorkerContext
from deepcode_sdk import DeepCodeError, ToolError
from deepcode_sdk.hosting import describe


class Faults:
    """`root` is the folder with the plugin's code."""

    def __init__(self, root: str, capabilities: Sequence[str], logged: bool) -> None:
        self._root, self._capabilities, self._logged = root, capabilities, logged

    def load(self, target: str) -> object:
        try:
            # Without the colon, a submodule that fails to import would be reported as absent.
            return resolve_name(target if ":" in target else f"{target}:")
        except Exception as error:
            self.explain(error, None)
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if Path(frame.filename).is_relative_to(self._root)]
            if not own:
                raise
            place = f"{Path(own[-1].filename).relative_to(self._root)}:{own[-1].lineno}"
            raise DeepCodeError(f"{describe(error)} ({place})") from None

    def explain(self, error: Exception, ctx: WorkerContext | None) -> None:
        if isinstance(error, MemoryError) and not error.args:
            error.args = ("a worker may take what the setting pluginWorker.memoryMB allows",)
        elif isinstance(error, OSError) and ctx and (lacking := self._lacking(error, ctx)):
            error.strerror = f"{error.strerror} (the plugin lacks the capability {lacking})"
        if self._logged and not isinstance(error, ToolError):
            traceback.print_exception(error)

    def _lacking(self, error: OSError, ctx: WorkerContext) -> str:
        path = Path(str(error.filename)).absolute()
        if "write:project" in self._capabilities or not path.is_relative_to(ctx.project):
            return ""
        if "read:project" not in self._capabilities:
            return "read:project or write:project"
        return "write:project" if error.errno == errno.EROFS else ""
