"""Connects to MCP servers, for their tools, resources and prompts."""

from typing import Any

from deepcode_sdk import (
    Call,
    Context,
    ModelError,
    Option,
    Prompt,
    Service,
    Setting,
    Settings,
    SlashCommand,
    Subcommand,
    ToolResult,
    hookimpl,
    lazy,
)
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.mcp import McpServers
from deepcode_sdk.trust import Item, ProjectFiles

_ = translator(__file__)
KEY = "mcpServers"
LOCAL_FILE = ".deepcode/mcp.local.json"
_PROJECT_FILES = (".mcp.json", ".deepcode/mcp.json", LOCAL_FILE)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(McpServers, lazy(f"{__name__}.pool:for_session"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    every = (
        "Whether trust approves all of the project's servers; by default, unless some are listed."
    )
    off: dict[str, Any] = {"accumulate": True, "claude": True, "untrusted": True}
    numbers = {
        "mcp.timeoutMs": (30_000, "How long a call waits for a server to connect.", "MCP_TIMEOUT"),
        "mcp.toolTimeoutMs": (600_000, "How long a tool may be silent.", "MCP_TOOL_TIMEOUT"),
        "mcp.maxOutputTokens": (25_000, "A longer result goes to a file.", "MAX_MCP_OUTPUT_TOKENS"),
    }
    listed = "The project's servers that are approved."
    return [
        Setting(KEY, dict, {}, "MCP servers, by name."),
        Setting("enableAllProjectMcpServers", bool, None, every, claude=True),
        Setting("enabledMcpjsonServers", list, [], listed, accumulate=True, claude=True),
        Setting("disabledMcpjsonServers", list, [], "The project's servers that are off.", **off),
        Setting("disabledMcpServers", list, [], "Servers of any scope that are off.", **off),
        *(Setting(key, int, n, about, (name,)) for key, (n, about, name) in numbers.items()),
    ]


@hookimpl
def deepcode_cli() -> list[Option | Subcommand]:
    more, about = r"\s*\{.*|\S+\.json", "More MCP servers, from a file or as JSON."
    return [
        Option(("--mcp-config",), about, "list", metavar="FILE|JSON", more=more),
        Option(("--strict-mcp-config",), "Use only the servers of --mcp-config.", "flag"),
        Subcommand("mcp", "Manage MCP servers, or be one.", lazy(f"{__name__}.cli:command")),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about, hint = (
        _("Show and manage MCP servers."),
        "[tools|logs|reconnect|disable|enable|login|logout] [NAME]",
    )
    return [SlashCommand("mcp", about, lazy(f"{__name__}.command:run"), hint, immediate=True)]


@hookimpl
def deepcode_contributions() -> list[Check | ProjectFiles]:
    return [
        Check("mcp", _("MCP servers"), lazy(f"{__name__}.check:run")),
        ProjectFiles("mcp", _project_servers, (KEY,)),
    ]


def _project_servers(settings: Settings) -> list[Item]:
    in_settings = any(layer.in_project and layer.find(KEY) for layer in settings.layers)
    if not in_settings and not any((settings.project / name).exists() for name in _PROJECT_FILES):
        return []
    from deepcode_builtin.mcp.sources import trust_items

    return trust_items(settings)


@hookimpl
async def deepcode_session_start(ctx: Context) -> None:
    from deepcode_builtin.mcp.claude_state import section
    from deepcode_sdk.components import Bundle

    settings = ctx.settings
    files = [settings.home / "mcp.json", *(settings.project / name for name in _PROJECT_FILES)]
    if ctx.parent:
        await _with_servers(ctx, "adopt")
    elif not settings["bare"] and (
        settings[KEY]
        or "mcp_config" in settings.options
        or any(path.exists() for path in files)
        or any(bundle.may_have("mcp") for bundle in ctx.registry.all(Bundle).values())
        or section(settings)
    ):
        await lazy(f"{__name__}.moments:start")(ctx)


@hookimpl
async def deepcode_session_end(ctx: Context) -> None:
    await _with_servers(ctx, "release")


@hookimpl(tryfirst=True)
async def deepcode_prompt_sections(ctx: Context) -> Any:
    return await _with_servers(ctx, "sections")


@hookimpl
async def deepcode_user_input(ctx: Context, prompt: Prompt) -> Any:
    mentions = "@" in prompt.text and not prompt.verbatim
    return await _with_servers(ctx, "attach", prompt) if mentions else None


@hookimpl
async def deepcode_prepare_call(ctx: Context, call: Call) -> Any:
    return await _with_servers(ctx, "prepare", call)


@hookimpl
async def deepcode_after_call(ctx: Context, call: Call, result: ToolResult) -> Any:
    return await _with_servers(ctx, "instruct", call, result)


@hookimpl(tryfirst=True)
async def deepcode_request_failed(ctx: Context, error: ModelError, attempt: int) -> Any:
    return await _with_servers(ctx, "withdraw", error, attempt)


async def _with_servers(ctx: Context, moment: str, *arguments: Any) -> Any:
    """A session without servers imports nothing. One that has any has been offered something."""
    if not any(plugin == "mcp" for plugin, _item in ctx.lineage[-1].registry.offered):
        return None
    return await lazy(f"{__name__}.moments:{moment}")(ctx, *arguments)
