"""Hands an installed plugin to the loader: its own module if it is trusted, and else a proxy."""

import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from deepcode_builtin.worker import HOOK_SECONDS
from deepcode_builtin.worker.proxy import Proxy
from deepcode_sdk import App, DeepCodeError, Settings
from deepcode_sdk.hosting import Guest
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)


def guest(app: App, settings: Settings, plugin: Installed) -> Guest:
    # One that could guard calls, and does not say which, is missed by all if it cannot load.
    guards = plugin.guards or (("*",) if "calls" in plugin.capabilities else ())
    if plugin.trusted:
        # A module cannot be unloaded, so another version waits for the next start.
        load: Callable[[], object] = partial(_import, plugin, settings[HOOK_SECONDS])
        return Guest(plugin.name, plugin.version, load, guards)
    load = partial(Proxy, app, settings, plugin)
    return Guest(plugin.name, plugin.version, load, guards, plugin)


def _import(plugin: Installed, seconds: float) -> object:
    def give_up(*_signal: object) -> None:
        raise DeepCodeError(_("its import took more than {seconds:g} s").format(seconds=seconds))

    sys.path.extend(map(str, plugin.paths))  # last, so that DeepCode keeps its own libraries
    if threading.current_thread() is not threading.main_thread():
        return resolve_name(plugin.entry_point)
    handler = signal.signal(signal.SIGALRM, give_up)
    timer = signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
    try:
        return resolve_name(plugin.entry_point)
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
