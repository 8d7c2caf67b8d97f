"""The HTTP proxy that is a sandbox's only way to other machines."""

import asyncio
import re
import socket
from ipaddress import ip_address

from deepcode_builtin.sandbox.hosts import Hosts, canonical
from deepcode_builtin.sandbox.relay import Streams
from deepcode_sdk import DeepCodeError, Settings

CONNECT_SECONDS = 30
_REQUEST = re.compile(
    r"(?P<method>[A-Z]+) (?P<plain>http://)?(?:[^/@ ]*@)?(?P<host>[\w.-]{1,253}|\[[\da-fA-F:.]+\])"
    r"(?::(?P<port>\d{1,5}))?(?P<path>[/?]\S*)? (?P<version>HTTP/1\.[01])",
    re.ASCII,
)
_HOP_HEADERS = ("connection:", "keep-alive:", "proxy-connection:", "proxy-authorization:")


class _Refused(Exception):
    pass


def variables(port: int) -> dict[str, str | None]:
    """What sends a program's requests to the proxy, and those for its own servers past it."""
    url, direct = f"http://127.0.0.1:{port}", "localhost,127.0.0.1,::1,0.0.0.0"
    names = {"http_proxy": url, "https_proxy": url, "no_proxy": direct, "all_proxy": None}
    return {
        **names,
        **{name.upper(): value for name, value in names.items()},
        "npm_config_proxy": url,
        "npm_config_https_proxy": url,
        "YARN_HTTPS_PROXY": url,
        "NODE_USE_ENV_PROXY": "1",
    }


async def connect(hosts: Hosts, settings: Settings, client: Streams) -> Streams | None:
    """Read a client's request, and open the connection that it asks for, if that is allowed."""
    reader, writer = client
    try:
        head = await reader.readuntil(b"\r\n\r\n")
    except asyncio.LimitOverrunError:
        head = b""
    first, *headers = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
    request = _REQUEST.fullmatch(first)
    if not request or bool(request["plain"]) == (request["method"] == "CONNECT"):
        writer.write(_response("400 Bad Request", "The sandbox's proxy takes HTTP and CONNECT."))
        return None
    host, port = request["host"], int(request["port"] or (80 if request["plain"] else 443))
    try:
        server = await _open(hosts, settings, host, port, "http" if request["plain"] else "https")
    except _Refused as refusal:
        writer.write(_response("403 Blocked by the sandbox", str(refusal)))
        return None
    except (OSError, ValueError, OverflowError, DeepCodeError) as error:
        problem = f"{host}:{port} could not be reached: {str(error) or 'timed out'}"
        writer.write(_response("502 Bad Gateway", problem))
        return None
    if not request["plain"]:
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return server
    # One request for each connection: the client's next one may be meant for another host.
    kept = [line for line in headers if not line.lower().startswith(_HOP_HEADERS)]
    start = f"{request['method']} /{(request['path'] or '').removeprefix('/')} {request['version']}"
    server[1].write("\r\n".join([start, *kept, "Connection: close", "", ""]).encode("latin-1"))
    return server


async def _open(hosts: Hosts, settings: Settings, host: str, port: int, scheme: str) -> Streams:
    from deepcode_sdk.http import proxy_for

    if refusal := await hosts.refusal(host, port):
        raise _Refused(refusal)
    if upstream := proxy_for(f"{scheme}://{host}:{port}"):
        return await _through(upstream, settings, host.strip("[]"), port)
    loop, name = asyncio.get_running_loop(), canonical(host)
    found = await loop.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    failure: OSError = TimeoutError()
    for address in dict.fromkeys(str(entry[4][0]) for entry in found):
        # Whoever owns a name can point it at this machine or at a cloud's metadata service.
        place = canonical(address)
        local = place == "localhost" or ip_address(place).is_link_local
        needs_consent = local and place != name and not hosts.named(name, port)
        if needs_consent and (refusal := await hosts.refusal(address, port)):
            raise _Refused(refusal)
        try:
            async with asyncio.timeout(max(CONNECT_SECONDS / len(found), 4)):
                return await asyncio.open_connection(address, port)
        except OSError as error:
            failure = error
    raise failure


async def _through(upstream: str, settings: Settings, host: str, port: int) -> Streams:
    """Go on through the user's own proxy."""
    from python_socks import ProxyError
    from python_socks.async_.asyncio.v2 import Proxy

    from deepcode_sdk.http import ssl_context

    trust = ssl_context(settings) if upstream.startswith("https:") else None
    if not re.search(r":\d+/?$", upstream):
        default = {"http": 80, "https": 443}.get(upstream.partition(":")[0], 1080)
        upstream = f"{upstream.rstrip('/')}:{default}"
    proxy = Proxy.from_url(upstream.replace("https:", "http:", 1), rdns=True, proxy_ssl=trust)
    try:
        stream = await proxy.connect(host, port, timeout=CONNECT_SECONDS)
    except ProxyError as error:
        raise OSError(f"your proxy answered: {error}") from None
    return stream.reader, stream.writer


def _response(status: str, text: str) -> bytes:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    return head.encode() + body
