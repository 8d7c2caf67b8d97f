"""The client factory, against real proxies and certificates on loopback."""

import asyncio
import ssl
from contextlib import asynccontextmanager

import httpx
import pytest
import trustme

from deepcode_sdk import App, DeepCodeError, http
from deepcode_sdk.protocol import Retrying

PROXY = "http://proxy.test:3128"


@asynccontextmanager
async def server(greet=None, context=None):
    """Answers one request a connection with its first line. Yields its port."""

    async def serve(reader, writer):
        try:
            prefix = await greet(reader, writer) if greet else b""
            line = prefix + (await reader.readuntil(b"\r\n\r\n")).splitlines()[0]
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(line), line))
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context) as listening:
        yield listening.sockets[0].getsockname()[1]


async def socks(reader, writer):
    await reader.readexactly(3)
    writer.write(b"\5\0")
    host = await reader.readexactly((await reader.readexactly(5))[-1] + 2)
    writer.write(b"\5\0\0\1" + bytes(6))
    return host[:-2] + b" "


async def get(deepcode, url):
    async with http.client(App().settings(deepcode.project)) as client:
        try:
            return (await client.get(url)).text
        except httpx.HTTPError as error:
            return http.explain(error)


@pytest.fixture
def authority(deepcode):
    """A server's TLS context, and the file of the authority that signed it."""
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1", "api.test").configure_cert(context)
    return context, str(deepcode.write("~/ca.pem", ca.cert_pem.bytes()))


@pytest.mark.parametrize(
    ("entry", "url", "direct"),
    [
        ("", "http://localhost:8080", True),
        ("", "http://127.8.0.1", True),
        ("", "http://[::1]:3000", True),
        ("", "https://api.test", False),
        ("*", "https://api.test", True),
        ("corp.test", "https://git.corp.test", True),
        ("*.corp.test", "https://git.corp.test", True),
        (" a.test , .CORP.test", "https://corp.test", True),
        ("corp.test", "https://notcorp.test", False),
        ("corp.test:443", "https://corp.test", True),
        ("corp.test:8443", "https://corp.test", False),
        ("https://corp.test/", "https://corp.test", True),
        ("192.0.2.0/24", "http://192.0.2.7", True),
        ("192.0.2.*;<local>", "http://192.0.2.7", True),
        ("fd12::/16", "http://[fd12::1]", True),
        ("[fd12::1]:80", "http://[fd12::1]", True),
        ("fd12::/16,[,:::,/99,.", "https://api.test", False),
    ],
)
@pytest.mark.parametrize("name", ["no_proxy", "NO_PROXY"])
def test_which_hosts_bypass_the_proxy(monkeypatch, name, entry, url, direct):
    monkeypatch.setattr("os.environ", {"ALL_PROXY": PROXY, name: entry})
    assert http.proxy_for(url) == (None if direct else PROXY)


@pytest.mark.parametrize(
    ("variables", "proxy"),
    [
        ({"HTTPS_PROXY": "proxy.test:3128", "all_proxy": "socks://other.test:1"}, PROXY),
        ({"https_proxy": "", "ALL_PROXY": "SOCKS5H://p.test:1"}, "socks5://p.test:1"),
        ({"HTTP_PROXY": PROXY}, None),
        ({"HTTPS_PROXY": "me:a#/@%40@p.test:1"}, "http://me:a%23%2F%40%40@p.test:1"),
    ],
)
def test_which_proxy_is_taken(monkeypatch, variables, proxy):
    monkeypatch.setattr("os.environ", variables)
    assert http.proxy_for("https://api.test") == proxy


@pytest.mark.parametrize(
    "value", ["ftp://me:secret@p.test", "http://p.test:port", "http://", "a b"]
)
def test_an_unusable_proxy_is_named(monkeypatch, value):
    monkeypatch.setattr("os.environ", {"HTTPS_PROXY": value})
    with pytest.raises(DeepCodeError, match=r"^HTTPS_PROXY is not a usable proxy") as caught:
        http.proxy_for("https://api.test")
    assert "secret" not in str(caught.value)


async def test_requests_go_through_an_http_proxy_but_not_to_loopback(deepcode, monkeypatch):
    async with server() as proxy, server() as local:
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{proxy}")
        assert await get(deepcode, "http://api.test/a") == "GET http://api.test/a HTTP/1.1"
        assert await get(deepcode, f"http://127.0.0.1:{local}/a") == "GET /a HTTP/1.1"


async def test_a_socks_proxy_resolves_the_name(deepcode, monkeypatch):
    async with server(socks) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{proxy}")
        assert await get(deepcode, "http://api.test/a") == "api.test GET /a HTTP/1.1"


async def test_a_failing_proxy_is_named_without_its_password(deepcode, monkeypatch):
    async def not_socks(reader, writer):
        writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(not_socks, "127.0.0.1", 0) as listening:
        address = f"127.0.0.1:{listening.sockets[0].getsockname()[1]}"
        monkeypatch.setenv("ALL_PROXY", f"socks5://me:secret@{address}")
        said = await get(deepcode, "http://api.test/a")
    assert f"through the proxy socks5://{address} failed" in said and "secret" not in said


@pytest.mark.parametrize("name", ["caFile", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
async def test_a_company_authority_is_trusted_once_named(deepcode, monkeypatch, authority, name):
    context, path = authority
    async with server(context=context) as port:
        assert "is not trusted" in await get(deepcode, f"https://127.0.0.1:{port}")
        deepcode.settings(caFile=path) if name == "caFile" else monkeypatch.setenv(name, path)
        assert await get(deepcode, f"https://127.0.0.1:{port}") == "GET / HTTP/1.1"


async def test_https_is_tunnelled_through_a_proxy(deepcode, monkeypatch, authority):
    async def tunnel(reader, writer):
        asked = await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(authority[0])
        return asked

    deepcode.settings(caFile=authority[1])
    async with server(tunnel) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://u:p#@127.0.0.1:{proxy}")
        said = await get(deepcode, "https://api.test/a")
    assert said.startswith("CONNECT api.test:443") and said.endswith("GET /a HTTP/1.1")
    assert "Proxy-Authorization: Basic dTpwIw==" in said


async def test_an_untrusted_service_is_explained_and_not_retried(deepcode, monkeypatch, authority):
    async with server(context=authority[0]) as port:
        monkeypatch.setenv("DEEPSEEK_BASE_URL", f"https://127.0.0.1:{port}")
        async with deepcode.session() as session:
            assert "caFile" in (await session.run("Hello.")).text
    assert not any(isinstance(event, Retrying) for event in deepcode.events)


def test_a_missing_certificate_file_is_named(deepcode, monkeypatch):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", "~/absent.pem")
    assert http.ssl_context(App().settings(deepcode.project)).verify_mode == ssl.CERT_REQUIRED
    monkeypatch.setenv("SSL_CERT_FILE", "~/absent.pem")
    with pytest.raises(DeepCodeError, match=r"SSL_CERT_FILE names ~/absent\.pem"):
        http.ssl_context(App().settings(deepcode.project))


async def test_a_crowd_runs_at_once_and_keeps_its_connections(deepcode):
    crowd, connections = asyncio.Barrier(70), []

    async def serve(reader, writer):
        connections.append(writer)
        for _ in range(2):
            await reader.readuntil(b"\r\n\r\n")
            await crowd.wait()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listening:
        url = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}"
        async with http.client(App().settings(deepcode.project)) as client:
            for _ in range(2):
                answers = await asyncio.gather(*(client.get(url) for _ in range(70)))
                assert {answer.text for answer in answers} == {"ok"}
    assert len(connections) == 70


async def test_a_pinned_address_is_certified_for_the_urls_name(deepcode, authority):
    deepcode.settings(caFile=authority[1])
    pinned = {"address": "127.0.0.1"}
    async with (
        server(context=authority[0]) as port,
        http.client(App().settings(deepcode.project)) as client,
    ):
        assert (await client.get(f"https://api.test:{port}/a", extensions=pinned)).is_success
        with pytest.raises(httpx.ConnectError) as caught:
            await client.get(f"https://other.test:{port}/a", extensions=pinned)
    assert http.is_untrusted(caught.value)
