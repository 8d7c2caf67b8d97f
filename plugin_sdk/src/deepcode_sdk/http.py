"""Makes every HTTP client, so that all of them agree on proxies and certificates.

    async with http.client(ctx.settings) as client:
        try:
            response = await client.get(url)
        except httpx.HTTPError as error:
            raise ToolError(http.explain(error)) from None

Importing this module imports httpx, so do it on first use, and before any `import httpx`.
"""

import os
import ssl
import sys
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import quote

from deepcode_kernel import __version__
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.settings import Settings
from deepcode_sdk.dialing import CONNECT_SECONDS
from deepcode_sdk.i18n import translator

# httpx imports its own command line, and with it rich and pygments, unless that import fails.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402

from deepcode_sdk._direct import IDLE_SECONDS, Direct  # noqa: E402

__all__ = [
    "TIMEOUT",
    "Router",
    "client",
    "explain",
    "is_untrusted",
    "proxy_for",
    "shown",
    "ssl_context",
]

_ = translator(__file__)
TIMEOUT = httpx.Timeout(60, connect=CONNECT_SECONDS)
_LIMITS = httpx.Limits(
    max_connections=16, max_keepalive_connections=8, keepalive_expiry=IDLE_SECONDS
)
_MAX_LANES = 64
_AGENT = f"deepcode/{__version__}"
_PROXY_SCHEMES = {
    "http": "http",
    "https": "https",
    **dict.fromkeys(("socks", "socks5", "socks5h"), "socks5"),
}
# These are meant for other programs, so one that has gone stale must not stop DeepCode.
_BORROWED = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_SYSTEM_CERTIFICATES = Path("/etc/ssl/certs")


def client(settings: Settings, **options: Any) -> httpx.AsyncClient:
    """A client that keeps its connections until it is closed. `options` go to httpx."""
    headers = {"User-Agent": _AGENT, **options.pop("headers", {})}
    options = {"timeout": TIMEOUT, "headers": headers, **options}
    return httpx.AsyncClient(transport=Router(settings), trust_env=False, **options)


def proxy_for(url: httpx.URL | str) -> str | None:
    """The proxy that the environment names for a URL. Loopback never has one."""
    url = httpx.URL(url)
    name, value = _variable(f"{url.scheme}_proxy", "all_proxy")
    if not value or _is_direct(url):
        return None
    scheme, _separator, rest = value.rpartition("://")
    login, at, address = rest.rpartition("@")
    rest = quote(login, safe="%:") + at + address  # people write a password as it is
    with suppress(KeyError, httpx.InvalidURL):
        proxy = httpx.URL(f"{_PROXY_SCHEMES[scheme.lower() or 'http']}://{rest}")
        if proxy.host and "%" not in proxy.host and (proxy.port or 0) < 65536:
            return str(proxy)
    problem = _("{name} is not a usable proxy. Write it as http://host:port or socks5://host:port.")
    raise DeepCodeError(problem.format(name=name))


def ssl_context(settings: Settings) -> ssl.SSLContext:
    """Trusts the system's authorities, and those of `caFile` and of the usual variables."""
    named = [("caFile", settings["caFile"])]
    named += [(name, os.environ.get(name)) for name in ("SSL_CERT_FILE", *_BORROWED)]
    files = tuple((name, str(path)) for name, path in named if path)
    return _trusting(files, os.environ.get("SSL_CERT_DIR", ""))


def shown(url: httpx.URL | str) -> str:
    """The scheme, host and port of a URL: its other parts may hold a secret."""
    url = httpx.URL(url)
    return f"{url.scheme}://{url.netloc.decode()}"


def is_untrusted(error: BaseException) -> bool:
    """Whether a request failed on the server's certificate, which no retry will mend."""
    return isinstance(_root_cause(error), ssl.SSLCertVerificationError)


def explain(error: httpx.HTTPError) -> str:
    """One line that says why a request failed, and what to check."""
    url, cause = error.request.url, _root_cause(error)
    reason = getattr(cause, "verify_message", "") or str(cause) or type(error).__name__
    if isinstance(error, httpx.HTTPStatusError):
        reason = f"HTTP {error.response.status_code}"
    elif isinstance(error, httpx.TimeoutException):
        reason = _("timed out")
    elif isinstance(cause, ConnectionError) and cause.errno:
        reason = os.strerror(cause.errno)
    if is_untrusted(error):
        text = _(
            "The certificate of {url} is not trusted: {reason}. If your network has its own"
            " certificate authority, name its PEM file in the caFile setting or SSL_CERT_FILE."
        )
    elif not isinstance(error, httpx.TransportError):
        text = _("The request to {url} failed: {reason}.")
    elif proxy := proxy_for(url):
        text = _("The connection to {url} through the proxy {proxy} failed: {reason}.")
        text = text.replace("{proxy}", shown(proxy))
    else:
        text = _("The connection to {url} failed: {reason}. Check the address and your network.")
    return text.format(url=shown(url), reason=reason.rstrip("."))


class _Lane(httpx.AsyncHTTPTransport):
    """A proxy's pool for one request at a time. A pool polls all its connections whenever a request
    starts or ends, so a shared one costs a crowd of sub-agents more than all their other work."""

    _waiting = 0
    _response: httpx.Response | None = None

    def load(self) -> int:
        return self._waiting + bool(self._response and not self._response.is_closed)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._waiting += 1
        try:
            self._response = await super().handle_async_request(request)
        finally:
            self._waiting -= 1
        return self._response


class Router(httpx.AsyncBaseTransport):
    """The transport under every `client`. It sets a route up only when a request first takes it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._direct = Direct(lambda: ssl_context(settings))
        self._routes: dict[tuple[str, bool], list[_Lane]] = {}

    async def send(self, request: httpx.Request, timeout: httpx.Timeout) -> httpx.Response:
        """The response, with its body unread. It is quicker than a client's `send`, for want of
        cookies and redirects."""
        request.headers["User-Agent"], request.extensions["timeout"] = _AGENT, timeout.as_dict()
        try:
            response = await self.handle_async_request(request)
        except httpx.RequestError as error:
            error.request = request
            raise
        response.request = request
        return response

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Send a request by the route that the environment names for it. Without a proxy, one that
        has the extension `address` connects to that IP address, and its host is not looked up."""
        if not (proxy := proxy_for(request.url)):
            return await self._direct.handle_async_request(request)
        secure = request.url.scheme == "https"
        lanes = self._routes.setdefault((proxy, secure), [])
        lane = min(lanes, key=_Lane.load, default=None)
        if lane is None or (lane.load() and len(lanes) < _MAX_LANES):
            lanes.append(lane := self._open(proxy, secure))
        try:
            return await lane.handle_async_request(request)
        except Exception as error:
            if not type(error).__module__.startswith("socksio"):
                raise
            raise httpx.ProxyError(str(error)) from error  # httpx lets these through as they are

    async def aclose(self) -> None:
        """Close every connection."""
        await self._direct.aclose()
        for lane in [lane for lanes in self._routes.values() for lane in lanes]:
            await lane.aclose()

    def _open(self, proxy: str, secure: bool) -> _Lane:
        secure_proxy = proxy.startswith("https:")
        needed = secure or secure_proxy
        trust = ssl_context(self._settings) if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        via = httpx.Proxy(proxy, ssl_context=trust if secure_proxy else None)
        return _Lane(verify=trust, proxy=via, limits=_LIMITS)


def _variable(*names: str) -> tuple[str, str]:
    spellings = (spelling for name in names for spelling in (name, name.upper()))
    values = ((name, os.environ.get(name, "").strip()) for name in spellings)
    return next((pair for pair in values if pair[1]), ("", ""))


def _is_direct(url: httpx.URL) -> bool:
    listed = ",".join(os.environ.get(name, "") for name in ("no_proxy", "NO_PROXY"))
    entries = listed.lower().replace(",", " ").replace(";", " ").split()
    always = ("localhost", "127.0.0.0/8", "::1", "0.0.0.0")
    return any(_covers(entry, url) for entry in (*always, *entries))


def _covers(entry: str, url: httpx.URL) -> bool:
    """Whether a NO_PROXY entry names this URL. One that makes no sense names nothing."""
    entry, host = entry.rpartition("://")[2].rstrip("/"), url.host.rstrip(".")
    name, _colon, port = entry.rpartition(":")
    if port.isdigit() and (entry.count(":") == 1 or name.endswith("]")):
        if port != str(url.port or (443 if url.scheme == "https" else 80)):
            return False
        entry = name
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    if entry.endswith("*"):
        return host.startswith(entry[:-1])
    domain = entry.lstrip("*").strip(".")
    return host == domain or host.endswith(f".{domain}")


@cache
def _trusting(files: tuple[tuple[str, str], ...], folders: str) -> ssl.SSLContext:
    context = _system_trust()
    for folder in filter(None, folders.split(os.pathsep)):
        context.load_verify_locations(capath=folder)
    for name, path in files:
        try:
            context.load_verify_locations(os.path.expanduser(path))
        except OSError:
            if name in _BORROWED:
                continue
            problem = _("{name} names {path}, which is not a readable file of PEM certificates.")
            raise DeepCodeError(problem.format(name=name, path=path)) from None
    return context


def _system_trust() -> ssl.SSLContext:
    if sys.platform == "darwin":
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if any(_SYSTEM_CERTIFICATES.glob("*.0")):
        # From a hashed folder OpenSSL reads the one certificate it needs, not a whole bundle.
        context.load_verify_locations(capath=_SYSTEM_CERTIFICATES)
    else:
        import certifi

        context.load_default_certs()
        context.load_verify_locations(certifi.where())
    return context


def _root_cause(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _root_cause(error.exceptions[0])
    cause = error.__cause__ or error.__context__
    telling = isinstance(error, ssl.SSLError | ConnectionError)
    return _root_cause(cause) if cause and not telling else error
