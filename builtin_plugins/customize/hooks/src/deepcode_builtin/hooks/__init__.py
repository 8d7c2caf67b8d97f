"""Runs the hooks that users write in their settings, skills and bundles."""

from collections.abc import Awaitable, Iterable
from typing import Any

from deepcode_sdk import (
    Call,
    Context,
    HookHandler,
    Prompt,
    Reply,
    Service,
    Setting,
    Settings,
    SlashCommand,
    ToolResult,
    Verdict,
    hookimpl,
    lazy,
)
from deepcode_sdk.context_window import CompactionWatcher
from deepcode_sdk.doctor import Check
from deepcode_sdk.hooks import Hooks, HookSource
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Reviewer
from deepcode_sdk.trust import Item, ProjectFiles

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Hooks, lazy(f"{__name__}.session:SessionHooks"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    def allowed(key: str, description: str) -> Setting:
        return Setting(key, list, None, description, accumulate=True, claude=True)

    cap = "How often Stop hooks may send the agent back to work for one prompt."
    return [
        Setting("hooks", dict, {}, "What to run at each event.", accumulate=True, claude=True),
        Setting("disableAllHooks", bool, False, "Run no hook or status line command.", claude=True),
        allowed("allowedHttpHookUrls", "The only hosts or URL patterns for http hooks."),
        allowed("httpHookAllowedEnvVars", "The only variables that http hooks may send."),
        Setting("maxStopHookBlocks", int, 8, cap, ("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP",)),
    ]


@hookimpl
def deepcode_hook_handlers() -> list[HookHandler]:
    return [
        HookHandler("command", lazy(f"{__name__}.command:run")),
        HookHandler("http", lazy(f"{__name__}.post:run")),
        HookHandler("mcp_tool", lazy(f"{__name__}.mcp_tool:run")),
        HookHandler("prompt", lazy(f"{__name__}.judges:prompt")),
        HookHandler("agent", lazy(f"{__name__}.judges:agent")),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("List your hooks, and those that were skipped.")
    return [SlashCommand("hooks", about, lazy(f"{__name__}.report:show"), immediate=True)]


@hookimpl
def deepcode_contributions() -> list[Check | CompactionWatcher | ProjectFiles | Reviewer]:
    return [
        Check("hooks", _("Hooks"), lazy(f"{__name__}.report:check")),
        ProjectFiles("hooks", _trust_items, keys=("hooks",)),
        CompactionWatcher(
            "hooks",
            lambda *given: _run("moments:pre_compact", *given),
            lambda *given: _run("moments:post_compact", *given),
        ),
        Reviewer("PreToolUse hooks", lambda *given: _run("calls:allowed", *given), rank=10),
        # Last, as it stands for the user.
        Reviewer("PermissionRequest hooks", lambda *given: _run("calls:requested", *given), 95),
    ]


@hookimpl(trylast=True)
def deepcode_session_start(ctx: Context) -> Awaitable[None]:
    return _run("moments:session_start", ctx)


@hookimpl(tryfirst=True)
def deepcode_session_end(ctx: Context) -> Awaitable[None]:
    return _run("moments:session_end", ctx)


@hookimpl(trylast=True)
def deepcode_user_input(ctx: Context, prompt: Prompt) -> Awaitable[Prompt | None]:
    return _run("moments:prompt_submitted", ctx, prompt)


@hookimpl(trylast=True)
def deepcode_before_step(ctx: Context) -> Awaitable[list[str] | None]:
    return _run("moments:before_step", ctx)


@hookimpl(trylast=True)
def deepcode_prepare_call(ctx: Context, call: Call) -> Awaitable[Call | None]:
    return _run("calls:before", ctx, call)


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Awaitable[Verdict | None]:
    return _run("calls:guard", ctx, call)


@hookimpl(trylast=True)
def deepcode_before_call(ctx: Context, call: Call) -> Awaitable[None]:
    return _run("calls:starting", ctx, call)


@hookimpl(trylast=True)
def deepcode_after_call(ctx: Context, call: Call, result: ToolResult) -> Awaitable[ToolResult]:
    return _run("calls:after", ctx, call, result)


@hookimpl
def deepcode_turn_stopping(ctx: Context, reply: Reply) -> Awaitable[list[str] | None]:
    return _run("moments:stopping", ctx, reply)


async def _run(target: str, ctx: Context, *arguments: object) -> Any:
    """Call a function of this package; without hooks, its module is never imported."""
    from deepcode_sdk.components import Bundle

    registry = ctx.registry
    bundled = any(bundle.may_have("hooks") for bundle in registry.all(Bundle).values())
    if bundled or ctx.lineage[-1].settings["hooks"] or registry.all(HookSource):
        return await lazy(f"{__name__}.{target}")(ctx, *arguments)
    return None


def _trust_items(settings: Settings) -> Iterable[Item]:
    if not any(layer.in_project and layer.find("hooks") for layer in settings.layers):
        return ()
    from deepcode_builtin.hooks.report import trust_items

    return dict.fromkeys(trust_items(settings))  # two hooks may name one script
