"""Makes clients of `httpx2`, which the `mcp` library needs, with DeepCode's proxies and trust."""

import ssl
from typing import Any

import httpx2

from deepcode_sdk import Settings, __version__, http

import httpx  # isort: skip (after `http`, which makes this import cheaper)

# A stream may be silent for hours. Each request has a clock of its own.
_TIMEOUT = httpx2.Timeout(60, connect=http.TIMEOUT.connect, read=None)


def client(settings: Settings, **options: Any) -> httpx2.AsyncClient:
    made = httpx2.AsyncClient(
        transport=_Router(settings), trust_env=False, timeout=_TIMEOUT, **options
    )
    if made.headers["User-Agent"].startswith("python-httpx"):
        made.headers["User-Agent"] = f"deepcode/{__version__}"
    return made


def explain(error: httpx2.RequestError) -> str:
    kind = getattr(httpx, type(error).__name__, httpx.TransportError)
    same = kind(str(error), request=httpx.Request("POST", str(error.request.url)))
    same.__cause__ = error
    return http.explain(same)


class _Router(httpx2.AsyncBaseTransport):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._routes: dict[tuple[str | None, str], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        route = proxy, scheme = http.proxy_for(str(request.url)), request.url.scheme
        if route not in self._routes:
            secure_proxy = bool(proxy and proxy.startswith("https:"))
            plain = scheme != "https" and not secure_proxy
            trust = (
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                if plain
                else http.ssl_context(self._settings)
            )
            via = (
                httpx2.Proxy(proxy, ssl_context=trust if secure_proxy else None) if proxy else None
            )
            self._routes[route] = httpx2.AsyncHTTPTransport(verify=trust, proxy=via)
        return await self._routes[route].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._routes.values():
            await transport.aclose()
