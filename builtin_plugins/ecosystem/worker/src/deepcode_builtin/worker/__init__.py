"""Loads installed plugins, each in a sandboxed process of its own unless it is trusted."""

from collections.abc import Awaitable

from deepcode_sdk import (
    App,
    Call,
    Context,
    DeepCodeError,
    Service,
    Setting,
    Settings,
    hookimpl,
    lazy,
)
from deepcode_sdk.hosting import Guest
from deepcode_sdk.installed import Trial, in_force

CALL_SECONDS, HOOK_SECONDS = "pluginWorker.callSeconds", "pluginWorker.hookSeconds"
MEMORY_MB = "pluginWorker.memoryMB"


class Workers:
    """Names the service that holds a session's workers, which only this plugin uses."""


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting(
            CALL_SECONDS, float, 600, "How long an installed plugin's tool or command may run."
        ),
        Setting(HOOK_SECONDS, float, 20, "How long its import, or one of its hooks, may take."),
        Setting(MEMORY_MB, int, 4096, "How much memory its process may take; 0 for no limit."),
    ]


@hookimpl
def deepcode_services() -> list[Service]:
    return [
        Service(Workers, lazy("deepcode_builtin.worker.pool:Pool")),
        Service(Trial, lazy("deepcode_builtin.worker.trial:FirstLoad")),
    ]


@hookimpl
def deepcode_plugins(app: App, settings: Settings) -> list[Guest]:
    try:
        plugins = [plugin for plugin in in_force(settings) if plugin.kind == "python"]
    except DeepCodeError as error:
        problem = error

        def fail() -> None:
            raise problem

        # Nobody can tell which tools the plugins in a damaged lock would have guarded.
        return [Guest("plugins.lock", "", fail, ("*",), str(error))]
    if not plugins:
        return []
    from deepcode_builtin.worker.guests import guest

    return [guest(app, settings, plugin) for plugin in plugins]


@hookimpl(trylast=True)
def deepcode_prepare_call(ctx: Context, call: Call) -> Awaitable[None] | None:
    """Start a tool's worker here, where waiting does not hold up the screen."""
    tool = ctx.tools.get(call.name)
    warm = getattr(tool.run, "warm", None) if tool else None
    return warm(ctx) if warm else None
