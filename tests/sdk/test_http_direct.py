"""The transport for requests with no proxy, against servers that behave as real ones do."""

import asyncio
import socket
from contextlib import asynccontextmanager

import httpx
import pytest

from deepcode_sdk import App, dialing, http

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@asynccontextmanager
async def talking(deepcode, *answers, hang_up=False):
    """A client, and the connections of a server that gives each request the next answer."""
    answers, connections = list(answers), []

    async def serve(reader, writer):
        connections.append(writer)
        while answers and await reader.read(1 << 16):
            writer.write(answers.pop(0))
            if hang_up:
                return writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listening:
        url = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}"
        async with http.client(App().settings(deepcode.project), base_url=url) as client:
            yield client, connections
        for writer in connections:
            writer.close()


@pytest.mark.parametrize(
    "answer",
    [
        OK,
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK,
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nok",
    ],
)
async def test_each_framing_is_read(deepcode, answer):
    async with talking(deepcode, answer, hang_up=True) as (client, _):
        assert (await client.get("/")).text == "ok"


@pytest.mark.parametrize("answer", [b"", b"SSH-2.0-x\r\n\r\n", OK[:-1]])
async def test_a_broken_answer_is_an_httpx_error(deepcode, answer):
    async with talking(deepcode, answer, hang_up=True) as (client, _):
        with pytest.raises(httpx.RemoteProtocolError):
            await client.get("/")


async def test_a_connection_is_used_again_only_if_it_is_fit(deepcode):
    closing = OK.replace(b"OK", b"OK\r\nConnection: close")
    async with talking(deepcode, OK, closing, OK + b"junk", OK[:-1], OK) as (client, connections):
        for expected in (1, 1, 2):
            assert (await client.post("/", content=b"x")).text == "ok"
            assert len(connections) == expected
        async with client.stream("GET", "/"):
            pass  # left unread
        assert (await client.get("/")).text == "ok"
        assert len(connections) == 4


@pytest.mark.parametrize("farewell", [b"", b"HTTP/1.1 408 Timeout\r\n\r\n"])
async def test_a_connection_that_the_server_ended_is_replaced(deepcode, farewell):
    async with talking(deepcode, OK, OK) as (client, connections):
        await client.get("/")
        connections[0].write(farewell)
        connections[0].close()
        await connections[0].wait_closed()
        await asyncio.sleep(0.05)
        assert (await client.get("/")).text == "ok"


async def test_a_silent_server_times_out(deepcode):
    async with talking(deepcode, b"") as (client, _):
        with pytest.raises(httpx.ReadTimeout):
            await client.get("/", timeout=httpx.Timeout(30, read=0.05))


async def test_a_refused_connection_is_explained(deepcode):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dialing.prepare(url := f"http://127.0.0.1:{unheard.getsockname()[1]}")
        async with http.client(App().settings(deepcode.project)) as client:
            with pytest.raises(httpx.ConnectError) as caught:
                await client.get(url)
    assert "Connection refused" in http.explain(caught.value)


async def test_a_prepared_connection_carries_the_first_request(deepcode):
    async with talking(deepcode, OK) as (client, connections):
        dialing.prepare(str(client.base_url))
        async with asyncio.timeout(30):
            while not connections:
                await asyncio.sleep(0.01)
        assert (await client.get("/")).text == "ok"
        assert len(connections) == 1


@pytest.mark.parametrize("url", ["", "ftp://127.0.0.1", "http://[", "http://127.0.0.1:99999"])
def test_nothing_is_prepared_for_a_bad_address(url):
    dialing._prepared.clear()
    dialing.prepare(url)
    assert not dialing._prepared


def test_nothing_is_prepared_behind_a_proxy(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    dialing._prepared.clear()
    dialing.prepare("https://127.0.0.1:1")
    assert not dialing._prepared
