"""Offers DeepCode's tools, and the agent, to MCP clients."""

from deepcode_sdk import Frontend, Option, hookimpl, lazy


@hookimpl
def deepcode_cli() -> list[Option]:
    return [Option(("--mcp-serve",), "Be an MCP server on stdio: the same as mcp serve.", "flag")]


@hookimpl
def deepcode_frontends() -> list[Frontend]:
    run = lazy(f"{__name__}.serve:run")
    return [Frontend("mcp_server", lambda settings: 200 * ("mcp_serve" in settings.options), run)]
