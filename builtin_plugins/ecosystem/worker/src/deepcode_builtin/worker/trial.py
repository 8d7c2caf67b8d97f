"""Loads a new version once, so that the installer can refuse one that does not work."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from deepcode_builtin.worker.border import DECLARING, HOOKS
from deepcode_builtin.worker.connection import Connection
from deepcode_builtin.worker.manifest import Manifest
from deepcode_builtin.worker.wire import WorkerFailure
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.hosting import describe
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)


class FirstLoad:
    """The `Trial`."""

    def __init__(self, ctx: Context) -> None:
        self._app, self._settings = ctx.app, ctx.settings

    async def load(self, plugin: Installed) -> str:
        try:
            return await asyncio.to_thread(
                self._trusted if plugin.trusted else self._confined, plugin
            )
        except Exception as error:
            reason = str(error) if isinstance(error, WorkerFailure) else describe(error)
            text = _("{name} could not be loaded: {reason}.")
            raise DeepCodeError(text.format(name=plugin.name, reason=reason.rstrip("."))) from None

    def _confined(self, plugin: Installed) -> str:
        manifest = Manifest(self._app, self._settings, plugin, fresh=True)
        declared = manifest.declared(self._settings)
        kinds = [kind for hook in DECLARING for kind, _fields in declared[hook]]
        return _counted(
            [*kinds, *("hook" for hook, *_rest in manifest.facts["hooks"] if hook in HOOKS)]
        )

    def _trusted(self, plugin: Installed) -> str:
        """In a process too: this one may have imported the version before."""
        with Connection(self._app, self._settings, plugin, bare=True) as worker:
            hooks = worker.call_now({"op": "hooks"})
        return ", ".join(hook.removeprefix("deepcode_") for hook in dict.fromkeys(hooks))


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
