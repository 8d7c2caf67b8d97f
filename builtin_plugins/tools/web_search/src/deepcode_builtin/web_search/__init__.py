"""The WebSearch tool."""

from typing import Annotated

from deepcode_sdk import Context, Effect, Setting, Tool, ToolResult, hookimpl, tool


@tool(name="WebSearch", read_only=True, effects=[Effect("network")], deferred=True)
async def web_search(
    ctx: Context,
    query: Annotated[str, "Keywords, in up to 128 characters"],
    allowed_domains: Annotated[list[str] | None, "Only these, and their subdomains"] = None,
    blocked_domains: list[str] | None = None,
) -> ToolResult:
    """Search the web. It gives titles, URLs and extracts; WebFetch reads a whole page. Cite the
    URLs that your answer rests on."""
    from deepcode_builtin.web_search.searching import search

    return await search(ctx, query, allowed_domains or [], blocked_domains or [])


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [web_search]


@hookimpl
def deepcode_settings() -> list[Setting]:
    engines = ("deepseek", "tavily", "brave", "searxng")
    tavily, brave = ("TAVILY_API_KEY",), ("BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY")
    return [
        Setting("webSearch.engine", str, "deepseek", "The service that searches.", choices=engines),
        Setting("webSearch.tavilyKey", str, "", "The key for Tavily.", tavily, secret=True),
        Setting("webSearch.braveKey", str, "", "The key for Brave Search.", brave, secret=True),
        Setting("webSearch.searxngURL", str, "", "A SearXNG server's address.", ("SEARXNG_URL",)),
    ]
