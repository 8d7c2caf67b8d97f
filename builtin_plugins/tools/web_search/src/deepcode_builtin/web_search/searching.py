"""Answers a call of WebSearch with the results that its filters and the user's rules leave."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from deepcode_builtin.web_search.engines import ENGINES, Hit, Query
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.text import gist
from deepcode_sdk.web import untrusted

_ = translator(__file__)
MAX_SECONDS = 60
MAX_RESULTS = 10
MAX_EXTRACT_CHARS = 600
MAX_URL_CHARS = 2_000


async def search(ctx: Context, text: str, allowed: list[str], blocked: list[str]) -> ToolResult:
    query = Query(" ".join(text.split()), _domains(allowed), _domains(blocked))
    if not query.text:
        raise ToolError("The query is empty.")
    engine = ctx.settings["webSearch.engine"]
    try:
        async with asyncio.timeout(MAX_SECONDS):
            found = await ENGINES[engine](ctx, query)
    except TimeoutError:
        raise ToolError(f"The search did not finish in {MAX_SECONDS} s.") from None
    denied = rules.domains("deny") if (rules := ctx.find(Permissions)) else ()
    kept = {hit.url: hit for hit in found if _is_wanted(_host(hit.url), query, denied)}
    hits = list(kept.values())[:MAX_RESULTS]
    nothing = "No results" + " are left by the domain filters and rules" * bool(found) + "."
    sources = [{"title": hit.title, "url": hit.url} for hit in hits]
    return ToolResult(
        untrusted("\n\n".join(map(_shown, hits))) if hits else nothing,
        summary=_("1 result") if len(hits) == 1 else _("{count} results").format(count=len(hits)),
        data={"query": query.text, "engine": engine, "results": sources},
    )


def _domains(written: Iterable[str]) -> list[str]:
    """Models also write a domain as a URL, or as `*.example.com`."""
    found = []
    for item in filter(None, map(str.strip, written)):
        host = _host(item if "://" in item else f"https://{item.lstrip('*.')}")
        if not re.fullmatch(r"[\w.-]+", host):
            raise ToolError(f"{item!r} is not a domain. Write it as example.com.")
        found.append(host)
    return list(dict.fromkeys(found))


def _host(url: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(url)).scheme in ("http", "https") and len(url) <= MAX_URL_CHARS:
            return (parts.hostname or "").rstrip(".").encode("idna").decode()
    return ""


def _is_wanted(host: str, query: Query, denied: Iterable[str]) -> bool:
    def within(domains: list[str]) -> bool:
        return any(f".{host}".endswith(f".{domain}") for domain in domains)

    refused = within(query.blocked) or any(fnmatchcase(host, pattern) for pattern in denied)
    return bool(host) and not refused and (not query.allowed or within(query.allowed))


def _shown(hit: Hit) -> str:
    date = f" ({gist(hit.date, 40)})" if hit.date else ""
    lines = [
        gist(hit.title, 200) + date,
        gist(hit.url, MAX_URL_CHARS),
        gist(hit.text, MAX_EXTRACT_CHARS),
    ]
    return "\n".join(filter(None, lines))
