"""Gives a URL one spelling, and decides which addresses may be connected to for it."""

import asyncio
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, NamedTuple

from deepcode_builtin.web_fetch import ALLOW_PRIVATE
from deepcode_sdk import Call, Context, Effect, ToolError, Verdict, http
from deepcode_sdk.automation import delegate
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions

import httpx  # isort: skip (after `http`, which makes this import cheaper)

_ = translator(__file__)
MAX_URL_CHARS = 8_000
MAX_ADDRESSES = 3
Address = IPv4Address | IPv6Address
# Clash, Surge and their kind answer DNS from this range, and then connect by the name.
_FAKE = ip_network("198.18.0.0/15")
_NAT64 = ip_network("64:ff9b::/96")
# Python calls some of these global: protocol assignments, and Azure's host agent.
_SPECIAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"), ip_network("fec0::/10"))
# Where development servers are. Link-local addresses, a cloud's metadata among them, are not here.
_NEARBY = [
    *map(ip_network, ("127.0.0.0/8", "::1", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"))
]
_LOCAL_NAMES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


class Route(NamedTuple):
    """The addresses to try in turn. A proxy is given the name instead."""

    addresses: list[str]
    private: bool


def effects(ctx: Context, arguments: Mapping[str, Any]) -> list[Effect]:
    return [Effect("network", str(parse(arguments["url"])))]


def judge(ctx: Context, call: Call) -> Verdict | None:
    """Asks in every mode, so that a call which runs has the user's word for the host."""
    host = parse(call.arguments["url"]).host
    if not _can_ask(ctx, host) or _is_listed(ctx, host, _literal(host) or ip_address("127.0.0.1")):
        return None
    reason = _("{host} is on this machine or its private network.").format(host=host)
    return Verdict("ask", reason, rules=(f"WebFetch(domain:{host})",))


def parse(text: str) -> httpx.URL:
    """The rules judge this spelling, and it is the one that is fetched."""
    text = text.strip()
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:(?![0-9]+(?:[/?#]|$))", text):
        text = text.removeprefix("//")
        local = re.match(r"(?i)(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/?#]|$)", text)
        text = f"{'http' if local else 'https'}://{text}"
    if len(text) > MAX_URL_CHARS:
        raise ToolError(f"The URL is longer than {MAX_URL_CHARS:,} characters.")
    try:
        url = httpx.URL(text)
        if url.scheme not in ("http", "https"):
            raise ToolError("WebFetch takes only http and https URLs. For a file, use Read.")
        if url.userinfo:
            raise ToolError("WebFetch does not log in, and takes no URL with a name or password.")
        host = url.raw_host.decode().lower().removesuffix(".")
        if not (
            url.host and re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*|[0-9a-f.]*:[0-9a-f:.]+", host)
        ):
            raise ValueError("it has no usable host")
        if url.port is not None and not 0 < url.port < 65536:
            raise ValueError("its port is out of range")
        return url.copy_with(host=str(_literal(host) or host))
    except (httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"{text[:200]!r} is not a valid URL: {error}") from None


async def route(ctx: Context, url: httpx.URL) -> Route:
    """Raises `ToolError` if the host is private and not allowed. It connects to nothing."""
    host, proxied = url.raw_host.decode(), bool(http.proxy_for(url))
    if literal := _literal(host):
        found = [literal]
    elif not proxied:
        if not (found := await resolve(host)):
            raise ToolError(f"The host {host} was not found. Check the URL and the network.")
    elif "." not in host or host.endswith(_LOCAL_NAMES):
        if not _is_allowed(ctx, host, None):
            raise _refusal(host, "a local name")
        return Route([], True)
    else:
        # Where a proxy is needed, local DNS often knows nothing or lies, as with 0.0.0.0. Over
        # https the certificate ties the server to the name, so only http is worth the doubt.
        found = await resolve(host) if url.scheme == "http" else []
    public = [a for a in found if _is_public(a) or (a in _FAKE and not literal)]
    usable = [a for a in found if a in public or _is_allowed(ctx, host, a)]
    if found and not usable:
        raise _refusal(host, "a private address" if literal else f"at the private {found[0]}")
    usable.sort(key=lambda address: address.version)  # a broken IPv6 route is common, and slow
    return Route(
        [] if proxied else list(map(str, usable[:MAX_ADDRESSES])), len(usable) > len(public)
    )


async def resolve(host: str) -> list[Address]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def _literal(host: str) -> Address | None:
    """Resolvers and proxies also take `127.1` and `0x7f000001` for an address."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError):
        return IPv4Address(socket.inet_aton(host))
    return None


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return _is_public(inner)
    special = address.is_multicast or address.is_reserved or any(address in n for n in _SPECIAL)
    return address.is_global and not special


def _can_ask(ctx: Context, host: str) -> bool:
    """Only of a host that says by itself where it is, and of somebody who can answer."""
    literal = _literal(host)
    nearby = any(literal in network for network in _NEARBY) if literal else host == "localhost"
    return nearby and bool(ctx.interactive or delegate(ctx))


def _is_allowed(ctx: Context, host: str, address: Address | None) -> bool:
    # Redirects stay on the host that `judge` saw, or else are calls of their own.
    return _can_ask(ctx, host) or _is_listed(ctx, host, address)


def _is_listed(ctx: Context, host: str, address: Address | None) -> bool:
    for entry in (str(entry).strip().lower() for entry in ctx.settings[ALLOW_PRIVATE]):
        with suppress(ValueError):
            if address and address in ip_network(entry, strict=False):
                return True
        if fnmatchcase(host, entry):
            return True
    # Whoever allows a name may not know where it points, but these say so themselves.
    rules = ctx.find(Permissions) if host == "localhost" or _literal(host) else None
    return rules is not None and host in rules.domains("allow")


def _refusal(host: str, what: str) -> ToolError:
    return ToolError(
        f"{host} is {what}, so it was not contacted. The user can allow it by adding"
        f' "{host}" to the setting {ALLOW_PRIVATE}.'
    )
