"""Answers a call of WebFetch with one part of a page."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, cast

from attrs import evolve

from deepcode_builtin.web_fetch import Recent, addresses
from deepcode_builtin.web_fetch.cache import Cache
from deepcode_builtin.web_fetch.download import (
    MAX_REDIRECTS,
    TOO_MANY_REDIRECTS,
    Download,
    download,
)
from deepcode_builtin.web_fetch.outline import outline
from deepcode_builtin.web_fetch.pages import Page, page_of
from deepcode_sdk import Context, Display, ToolError, ToolResult
from deepcode_sdk.i18n import translator
from deepcode_sdk.web import untrusted

_ = translator(__file__)
PART_CHARS = 30_000
ERROR_CHARS = 1_500
_came_from = ContextVar[tuple[str, ...]]("came_from", default=())


def preview(ctx: Context, arguments: Mapping[str, Any]) -> Display:
    """The URL as it would be fetched, and why it is asked about if the model did not choose it."""
    origins = [_("Redirected from {url}").format(url=url) for url in _came_from.get()[-1:]]
    return Display("text", "\n".join([str(addresses.parse(arguments["url"])), *origins]))


async def fetch(ctx: Context, address: str, prompt: str, offset: int) -> ToolResult:
    url, cache = addresses.parse(address), cast(Cache, ctx.get(Recent))
    page = cache.get(key := str(url.copy_with(fragment=None)))
    # A page on the user's own server changes as the model works, so it is kept only for paging.
    if page is None or (page.private and not offset):
        got = await download(ctx, url)
        if not isinstance(got, Download):
            return await _follow(ctx, key, str(got), prompt, offset)
        page = await page_of(ctx, got)
        if not got.response.is_success:
            said = f"\n{untrusted(page.text[:ERROR_CHARS])}" if page.text else ""
            return ToolResult(f"{page.url} answered HTTP {page.status}.{said}", True)
        for name in () if page.pictures else {key, page.url}:
            cache.put(name, page)
    return _part(page, f"{url.fragment} {prompt}", offset)


async def _follow(ctx: Context, origin: str, url: str, prompt: str, offset: int) -> ToolResult:
    """Another host is another call, which meets the rules, the hooks and the user again."""
    if len(_came_from.get()) >= MAX_REDIRECTS:
        raise ToolError(TOO_MANY_REDIRECTS)
    token = _came_from.set((*_came_from.get(), origin))
    try:
        result = await ctx.call("WebFetch", {"url": url, "prompt": prompt, "offset": offset})
    finally:
        _came_from.reset(token)
    if result.denied:  # which that call has reported already
        return evolve(result, text=f"The URL redirects to {url}\n{result.text}", denied=False)
    return result


def _part(page: Page, prompt: str, start: int) -> ToolResult:
    text, total = page.text, len(page.text)
    if start and start >= total:
        raise ToolError(f"The page has only {total:,} characters. Give a smaller offset.")
    end = min(total, start + PART_CHARS)
    if end < total:
        end = text.rfind("\n", end - PART_CHARS // 10, end) + 1 or end
    body, facts = text[start:end], [page.url, *filter(None, [page.note])]
    if end - start < total:
        facts.append(f"characters {start}-{end} of {total}")
    if end < total:
        facts.append(f"continue with offset={end}")
        if later := outline(text, end, prompt):
            body = "\n".join([body, "[Further on:]", *later])
    summary = _("{count} of {total} characters").format(
        count=f"{end - start:,}", total=f"{total:,}"
    )
    return ToolResult(
        f"{untrusted(body or ('[An image.]' if page.pictures else ''))}\n[{'; '.join(facts)}]",
        images=page.pictures,
        summary=_("image") if page.pictures else summary,
        data={"url": page.url, "code": page.status, "bytes": page.size, "result": text[start:end]},
    )
