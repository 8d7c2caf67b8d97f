"""The WebFetch tool."""

from typing import Annotated

from deepcode_sdk import (
    Call,
    Context,
    Param,
    Service,
    Setting,
    Tool,
    ToolResult,
    Verdict,
    hookimpl,
    lazy,
    tool,
)

ALLOW_PRIVATE = "webFetch.allowPrivate"


class Recent:
    """The key of a session's cache of pages."""


@tool(
    name="WebFetch",
    read_only=True,
    effects=lazy("deepcode_builtin.web_fetch.addresses:effects"),
    preview=lazy("deepcode_builtin.web_fetch.fetching:preview"),
    deferred=True,
)
async def web_fetch(
    ctx: Context,
    url: str,
    prompt: Annotated[str, "What you are looking for"] = "",
    offset: Annotated[int, Param("First character, to go on in a long page", minimum=0)] = 0,
) -> ToolResult:
    """Read a URL. It gives a page as Markdown, or a PDF's text, 30,000 characters at a time. It
    runs no JavaScript and is logged in nowhere."""
    from deepcode_builtin.web_fetch.fetching import fetch

    return await fetch(ctx, url, prompt, offset)


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [web_fetch]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Recent, lazy("deepcode_builtin.web_fetch.cache:Cache"))]


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    return lazy(f"{__name__}.addresses:judge")(ctx, call) if call.name == "WebFetch" else None


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "Private hosts that WebFetch may reach: names, *.domain, addresses or CIDR ranges."
    return [Setting(ALLOW_PRIVATE, list, [], about, accumulate=True)]
