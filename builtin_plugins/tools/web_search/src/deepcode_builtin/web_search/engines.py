"""Asks each search service in its own way, and brings the answers into one form."""

import html
import json
import re
from collections.abc import Awaitable, Callable
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from deepcode_sdk import Context, ModelError, ToolError, http, web
from deepcode_sdk.chat_link import bearer, endpoint, refusal
from deepcode_sdk.credentials import Account, Credentials, Key

import httpx  # isort: skip (after `http`, which makes this import cheaper)

TAVILY_URL = "https://api.tavily.com/search"
BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
MAX_ANSWER_BYTES = 5_000_000
MAX_QUERY_CHARS = 400
MAX_DEEPSEEK_QUERY_CHARS = 128
MAX_DEEPSEEK_SITES = 5
COUNT = 20  # more than is shown, since some may be filtered out
_OTHERS = "The user can choose another service with the setting webSearch.engine."


class Query(NamedTuple):
    text: str
    allowed: list[str]
    blocked: list[str]

    def with_operators(self, limit: int) -> str:
        """The text, with as many of the filters as fit. The results are filtered in any case."""
        if len(text := self.text) > limit:
            raise ToolError(f"The query has {len(text)} characters. Shorten it to {limit}.")
        sites = " OR ".join(f"site:{domain}" for domain in self.allowed)
        for operator in filter(None, [sites, *(f"-site:{domain}" for domain in self.blocked)]):
            text = longer if len(longer := f"{text} {operator}") <= limit else text
        return text


class Hit(NamedTuple):
    title: str
    url: str
    text: str
    date: str


async def _deepseek(ctx: Context, query: Query) -> list[Hit]:
    """It has no OR, so a few sites are searched one by one, and take turns in the result."""
    each = [query._replace(allowed=[domain]) for domain in query.allowed]
    found = []
    for part in each if 0 < len(each) <= MAX_DEEPSEEK_SITES else [query._replace(allowed=[])]:
        text = part.with_operators(MAX_DEEPSEEK_QUERY_CHARS)
        try:
            answer = await ctx.get(Account).search(text, COUNT)
        except ModelError as error:
            relay = " A relay may have no search." if error.status in (404, 405) else ""
            raise ToolError(f"{str(error).rstrip('.')}.{relay} {_OTHERS}") from None
        found.append(_hits(answer, ("summary", "snippet"), "date"))
    return [hit for hit in chain(*zip_longest(*found)) if hit]


async def _tavily(ctx: Context, query: Query) -> list[Hit]:
    body = {
        "query": Query(query.text, [], []).with_operators(MAX_QUERY_CHARS),
        "max_results": COUNT,
        "include_domains": query.allowed,
        "exclude_domains": query.blocked,
    }
    key = _given(ctx, "webSearch.tavilyKey")
    advice = f"Check the key from {key.source}, and its quota."
    answer = await _ask(ctx, "POST", TAVILY_URL, advice, json=body, headers=bearer(key))
    return _hits(answer, ("content",), "published_date")


async def _brave(ctx: Context, query: Query) -> list[Hit]:
    key = _given(ctx, "webSearch.braveKey")
    headers = {"X-Subscription-Token": bearer(key)["Authorization"].removeprefix("Bearer ")}
    params = {"q": query.with_operators(MAX_QUERY_CHARS), "count": COUNT}
    advice = f"Check the key from {key.source}, and its quota."
    answer = await _ask(ctx, "GET", BRAVE_URL, advice, params=params, headers=headers)
    # With no results it leaves `web` out.
    part = answer.get("web") or {"results": []} if isinstance(answer, dict) else None
    hits = _hits(part, ("description",), "page_age")
    return [hit._replace(title=_unmarked(hit.title), text=_unmarked(hit.text)) for hit in hits]


async def _searxng(ctx: Context, query: Query) -> list[Hit]:
    base = endpoint(_given(ctx, "webSearch.searxngURL").value, "webSearch.searxngURL")
    params = {"q": query.with_operators(MAX_QUERY_CHARS), "format": "json"}
    advice = "The server must list json under search.formats in its settings.yml."
    answer = await _ask(ctx, "GET", f"{base.removesuffix('/search')}/search", advice, params=params)
    return _hits(answer, ("content",), "publishedDate")


ENGINES: dict[str, Callable[[Context, Query], Awaitable[list[Hit]]]] = {
    "deepseek": _deepseek,
    "tavily": _tavily,
    "brave": _brave,
    "searxng": _searxng,
}


def _given(ctx: Context, name: str) -> Key:
    """A setting that the engine needs. Its variables may also be in `env` or in `.env`."""
    variables = ctx.settings.declared[name].variables
    if value := ctx.settings[name].strip():
        return Key(value, ctx.settings.sources(name)[-1][1].name)
    if found := next(filter(None, map(ctx.get(Credentials).variable, variables)), None):
        return found
    raise ToolError(f"WebSearch is not set up: the user must set {variables[0]} or {name}.")


async def _ask(ctx: Context, method: str, url: str, advice: str, **options: Any) -> object:
    """Redirects are not followed, so a key goes to one address only."""
    headers, data = {"Accept": "application/json", **web.ACCEPT_ENCODING}, bytearray()
    try:
        async with (
            http.client(ctx.settings, headers=headers) as client,
            client.stream(method, url, **options) as response,
        ):
            if not response.is_success:
                said = str(await refusal(response)).rstrip(".")
                raise ToolError(f"{said}. {advice}" if response.is_client_error else f"{said}.")
            async for piece in web.pieces(response):
                data += piece
                if len(data) > MAX_ANSWER_BYTES:
                    return None
        return json.loads(data)
    except httpx.HTTPError as error:
        raise ToolError(http.explain(error)) from None
    except (ValueError, RecursionError):
        return None


def _hits(answer: object, texts: tuple[str, ...], date: str) -> list[Hit]:
    """`texts` names the fields that may hold an extract, best first."""
    results = answer.get("results") if isinstance(answer, dict) else None
    if not isinstance(results, list):
        raise ToolError(f"The service answered with something other than results. {_OTHERS}")
    fields = (("title",), ("url",), texts, (date,))
    return [
        Hit(*(str(next(filter(None, map(item.get, names)), "")) for names in fields))
        for item in results
        if isinstance(item, dict)
    ]


def _unmarked(text: str) -> str:
    return html.unescape(re.sub("</?strong>", "", text))
