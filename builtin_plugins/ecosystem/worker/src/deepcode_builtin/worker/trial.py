"""Loads a new version once, so that the installer can refuse one that does not work."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from deepcode_builtin.worker.border import HOOKS, class_of
from deepcode_builtin.worker.connection import Connection
from deepcode_builtin.worker.manifest import Manifest, Row, name_of
from deepcode_builtin.worker.wire import WorkerFailure
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.hosting import describe
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)


class FirstLoad:
    """The `Trial`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def load(self, plugin: Installed) -> str:
        app, settings = self._ctx.app, self._ctx.settings
        try:
            if plugin.trusted:
                return await asyncio.to_thread(self._hooks_of_trusted, plugin)
            manifest = await asyncio.to_thread(Manifest, app, settings, plugin, fresh=True)
        except Exception as error:
            reason = str(error) if isinstance(error, WorkerFailure) else describe(error)
            text = _("{name} could not be loaded: {reason}.")
            raise DeepCodeError(text.format(name=plugin.name, reason=reason.rstrip("."))) from None
        rows = [row for rows in manifest.declared(settings).values() for row in rows]
        for row in rows:
            self._warn_if_taken(plugin, row)
        hooks = ["hook" for hook, *_rest in manifest.facts["hooks"] if hook in HOOKS]
        return _counted([*(kind for kind, _fields in rows), *hooks])

    def _hooks_of_trusted(self, plugin: Installed) -> str:
        """In a process too: this one may have imported the version before."""
        with Connection(self._ctx.app, self._ctx.settings, plugin, bare=True) as worker:
            hooks = worker.call_now({"op": "hooks"})
        return ", ".join(hook.removeprefix("deepcode_") for hook in hooks)

    def _warn_if_taken(self, plugin: Installed, row: Row) -> None:
        registry, kind, name = self._ctx.registry, class_of(row[0]), name_of(row)
        taken = registry.find(kind, name)
        if taken and (owner := registry.owner(kind, taken.name).name) != plugin.name:
            text = _("{plugin} declares {name}, and the plugin {owner} has that name already.")
            self._ctx.notify(text.format(plugin=plugin.name, name=name, owner=owner), "warning")


def _counted(kinds: Iterable[str]) -> str:
    words = {
        "Tool": (_("1 tool"), _("{n} tools")),
        "Provider": (_("1 provider"), _("{n} providers")),
        "Mode": (_("1 mode"), _("{n} modes")),
        "Skill": (_("1 skill"), _("{n} skills")),
        "SlashCommand": (_("1 command"), _("{n} commands")),
        "Agent": (_("1 agent"), _("{n} agents")),
        "hook": (_("1 hook"), _("{n} hooks")),
        "": (_("1 other part"), _("{n} other parts")),
    }
    counts = Counter(kind if kind in words else "" for kind in kinds)
    return ", ".join(words[kind][n > 1].format(n=n) for kind in words if (n := counts[kind]))
