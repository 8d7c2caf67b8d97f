"""Servers over HTTP: headers, proxies, certificates and signing in."""

import http.client
import json
import re
import ssl
from urllib.parse import urlsplit

import pytest
import trustme

from deepcode_sdk.testing import Say, call

from .mcp_peers import BYPASS, configure, notices, shown, states
from .mcp_peers.guarded import Guarded

ACT = "mcp__w__act"
BROWSER = "curl --silent --location"


@pytest.fixture
def peer(deepcode):
    with Guarded() as peer:
        configure(deepcode, w={"type": "http", "url": peer.url})
        yield peer


@pytest.fixture
def guarded(peer):
    peer.tokens = set()
    return peer


def visit(text):
    """Where a browser on another machine ends up."""
    url = urlsplit(re.search(r"http://\S+", text)[0])
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("GET", f"{url.path}?{url.query}")
    return connection.getresponse().getheader("Location")


def test_loopback_never_takes_the_proxy_and_the_rest_does(deepcode, peer, monkeypatch):
    with Guarded() as proxy:
        monkeypatch.setenv("http_proxy", proxy.base)
        headers = {"X-Key": "${KEY:-none}"}
        configure(
            deepcode, w={"url": peer.url, "headers": headers}, far={"url": "http://far.test/mcp"}
        )
        assert deepcode.call(ACT).text == deepcode.call("mcp__far__act").text == "ran act"
        assert {path for path, _ in proxy.heard} == {"http://far.test/mcp"}
    assert peer.heard[0][1]["X-Key"] == "none" and "deepcode" in peer.heard[0][1]["User-Agent"]


def test_a_private_authority_is_trusted_once_it_is_named(deepcode):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Guarded(tls) as peer:
        configure(deepcode, w={"url": peer.url})
        assert "is not trusted" in deepcode.call(ACT).text
        deepcode.settings(caFile=str(deepcode.write("ca.pem", authority.cert_pem.bytes())))
        deepcode.open(*BYPASS)
        assert deepcode.call(ACT).text == "ran act"


def test_a_forgotten_session_is_replaced_unnoticed(deepcode, peer):
    assert deepcode.call(ACT).text == "ran act"
    for peer.stranger in (404, {}), (400, {"error": "No valid session ID provided"}):
        peer.session += "+"
        assert deepcode.call(ACT).text == "ran act" and not notices(deepcode)
    peer.session, peer.stranger = "last", (429, {"message": "Quota used up"})
    assert 'HTTP 429. {"message": "Quota used up"}' in deepcode.call(ACT).text


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"headers": {"Authorization": "Bearer old"}}, "HTTP 401. Check the entry's headers"),
        ({"headers": {"X": "se\ncret"}}, "The header X has a line break"),
        ({"type": "sse"}, "HTTP 404. Check the entry's url"),
        ({"headersHelper": "echo Expired. >&2; exit 7"}, "exit code 7. Expired."),
        ({"headersHelper": "echo secret"}, "must print a JSON object"),
        ({}, "deepcode mcp login w"),
    ],
)
def test_each_refusal_says_what_to_do(deepcode, guarded, entry, problem):
    configure(deepcode, w={"url": guarded.url, **entry})
    assert problem in deepcode.call(ACT).text
    assert len(notices(deepcode)) == 1 and "cret" not in notices(deepcode)[0]


def test_the_headers_helper_runs_again_when_its_headers_are_refused(deepcode, guarded):
    helper = 'echo "$CLAUDE_CODE_MCP_SERVER_NAME" >> runs; cat headers'
    configure(deepcode, w={"url": guarded.url, "headersHelper": helper})
    for token in "one", "two":
        guarded.tokens = {token}
        deepcode.write("headers", json.dumps({"Authorization": f"Bearer {token}"}))
        assert deepcode.call(ACT).text == deepcode.call(ACT).text == "ran act"
    assert deepcode.path("runs").read_text() == "w\nw\n"


@pytest.mark.parametrize("pasted", [r".*", r"(?<=code=)\w+"], ids=["address", "code"])
async def test_signing_in_over_ssh_and_out_again(deepcode, guarded, pasted):
    deepcode.answers = [
        ([], "http://localhost/callback?code=1&state=stale"),
        lambda question: ([], re.search(pasted, visit(question.text))[0]),
    ]
    async with deepcode.session(*BYPASS) as session:
        assert (await session.run("/mcp login w")).outcome == "done"
        assert (await session.ctx.call(ACT, {})).text == "ran act"
        saved = deepcode.path("~/.deepcode/credentials.json")
        assert min(guarded.tokens) in saved.read_text()
        await session.run("/mcp logout w")
        assert "needs sign-in" in shown(deepcode) and guarded.revoked
        assert min(guarded.tokens) not in saved.read_text()


async def test_a_sign_in_that_has_run_out_is_renewed_in_the_middle_of_a_call(deepcode, guarded):
    def paste(question):
        return [], visit(question.text)

    deepcode.answers = [([], ""), paste, "login", paste]
    async with deepcode.session(*BYPASS) as session:
        assert (await session.run("/mcp login w")).text == "Signing in was cancelled."
        await session.run("/mcp login w")
        registered = len(guarded.clients)
        guarded.tokens.clear()
        guarded.refresh_tokens.clear()
        assert (await session.ctx.call(ACT, {})).text == "ran act"
        assert states(session.ctx)["w"].status == "connected" and len(guarded.clients) == registered


def test_processes_share_one_refresh_for_a_configured_client(deepcode, guarded, monkeypatch):
    guarded.registers, guarded.clients = False, {"mine": "hush-hush"}
    monkeypatch.setenv("BROWSER", BROWSER)
    monkeypatch.setenv("MCP_CLIENT_SECRET", "hush-hush")
    deepcode.cli("mcp", "add", "w", guarded.url, "--client-id", "mine", "--client-secret")
    assert "hush" not in deepcode.path(".deepcode/mcp.local.json").read_text()
    done = deepcode.cli("mcp", "login", "w")
    assert "connected" in done.stdout, done.stderr
    guarded.tokens.clear()
    deepcode.api.script = lambda body: Say("Fine.") if "ran act" in str(body) else call(ACT)
    racers = [deepcode.start("-p", "Go.", "--max-turns", "2", *BYPASS) for _ in range(2)]
    assert [racer.communicate(timeout=100) for racer in racers] == [(b"Fine.\n", b"")] * 2
    assert guarded.grants == ["authorization_code", "refresh_token"]


def test_a_server_that_is_its_own_issuer_under_another_name(deepcode, guarded):
    guarded.issuer += "/oauth"
    deepcode.answers = [lambda question: ([], visit(question.text))]
    assert deepcode.run(prompt="/mcp login w").ended.outcome == "done" and guarded.tokens


def test_a_server_that_registers_nobody_says_so(deepcode, guarded):
    guarded.registers, deepcode.answers = False, []
    assert "oauth.clientId" in deepcode.run(prompt="/mcp login w").ended.text
