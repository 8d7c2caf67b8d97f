"""Gets the bytes at a URL within limits of size and time, following redirects on one host."""

import asyncio
from contextlib import aclosing
from typing import NamedTuple

from deepcode_builtin.web_fetch import addresses
from deepcode_sdk import Context, ToolError, __version__, http, images, web

import httpx  # isort: skip (after `http`, which makes this import cheaper)

MAX_REDIRECTS = 10
MAX_SECONDS = 60
MAX_TEXT_BYTES = 10_000_000
MAX_FILE_BYTES = 50_000_000
SNIFFED_BYTES = 1_024
TOO_MANY_REDIRECTS = f"The URL redirects more than {MAX_REDIRECTS} times."
_TIMEOUT = httpx.Timeout(30, connect=10)
_HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; deepcode/{__version__})",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    **web.ACCEPT_ENCODING,
}
_CONTROLS = bytes([*range(9), *range(14, 27)])
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Download(NamedTuple):
    """`kind` is `text`, `pdf` or `image`. `cut` says why the data is not whole, if it is not."""

    url: httpx.URL
    response: httpx.Response
    kind: str
    data: bytes
    cut: str
    private: bool


async def download(ctx: Context, url: httpx.URL) -> Download | httpx.URL:
    """What is at the URL, or else where it leads on another host."""
    deadline = asyncio.get_running_loop().time() + MAX_SECONDS
    try:
        async with http.client(ctx.settings, headers=_HEADERS, timeout=_TIMEOUT) as client:
            for _hop in range(MAX_REDIRECTS + 1):
                async with asyncio.timeout_at(deadline):
                    route = await addresses.route(ctx, url)
                    response = await _get(client, url, route.addresses)
                async with aclosing(response):
                    if response.next_request is None:
                        return Download(
                            url, response, *await _body(response, deadline), route.private
                        )
                target = _target(response.next_request.url)
                if target.host != url.host:
                    return target
                url = target
    except TimeoutError:
        raise ToolError(f"{http.shown(url)} did not answer in {MAX_SECONDS} s.") from None
    except httpx.HTTPError as error:
        raise ToolError(http.explain(error)) from None
    except (httpx.InvalidURL, UnicodeError):
        raise ToolError(f"{http.shown(url)} redirects to something that is no URL.") from None
    raise ToolError(TOO_MANY_REDIRECTS)


async def _get(client: httpx.AsyncClient, url: httpx.URL, checked: list[str]) -> httpx.Response:
    extensions = {"address": checked[0]} if checked else {}
    try:
        return await client.send(
            client.build_request("GET", url, extensions=extensions), stream=True
        )
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        if len(checked) < 2 or http.is_untrusted(error):
            raise
    return await _get(client, url, checked[1:])


def _target(url: httpx.URL) -> httpx.URL:
    try:
        return addresses.parse(str(url))
    except ToolError:
        raise ToolError("The page redirects to something that is no plain http(s) URL.") from None


async def _body(response: httpx.Response, deadline: float) -> tuple[str, bytes, str]:
    data, kind, cut = bytearray(), "", ""
    try:
        async with asyncio.timeout_at(deadline):
            async for piece in web.pieces(response):
                data += piece
                kind = kind or (_kind(response, data) if len(data) >= SNIFFED_BYTES else "")
                if len(data) > (limit := MAX_TEXT_BYTES if kind == "text" else MAX_FILE_BYTES):
                    del data[limit:]
                    cut = f"it is larger than {limit:,} bytes"
                    break
    except (TimeoutError, httpx.TransportError) as error:
        if not data:
            raise
        slow = isinstance(error, TimeoutError | httpx.TimeoutException)
        cut = "it took too long" if slow else "the connection broke"
    kind = kind or _kind(response, data)
    if cut and kind != "text":
        raise ToolError(f"The {kind} was not fetched: {cut}. Download it with Bash, and Read it.")
    return kind, bytes(data), cut


def _kind(response: httpx.Response, data: bytearray) -> str:
    """By the content, since servers often name the wrong type."""
    start, named = bytes(data[:SNIFFED_BYTES]), response.headers.get("content-type", "").lower()
    if start.lstrip().startswith(b"%PDF-") or ("pdf" in named and b"%PDF-" in start):
        return "pdf"
    if images.media_type(start):
        return "image"
    controls = len(start) - len(start.translate(None, _CONTROLS))
    if controls <= len(start) // 100 or start.startswith(_WIDE_MARKS) or "utf-16" in named:
        return "text"
    facts = named.partition(";")[0][:80] or "unknown type"
    if (size := response.headers.get("content-length", "")).isdecimal():
        facts += f", {int(size):,} bytes"
    raise ToolError(f"The URL is a binary file ({facts}). If you need it, download it with Bash.")
