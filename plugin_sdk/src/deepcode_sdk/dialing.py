"""Opens TCP connections in threads of their own, so that one can open while httpx is imported."""

import asyncio
import os
import socket
import time
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from urllib.parse import urlsplit

__all__ = ["prepare"]

CONNECT_SECONDS = 15
_NEXT_ADDRESS_SECONDS = 0.25
# Servers soon drop a connection on which nothing was said.
_FRESH_SECONDS = 5
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_prepared: dict[tuple[str, int], tuple[float, Future[socket.socket]]] = {}


def prepare(url: str) -> None:
    """Start to connect to a URL's server, for a request that is about to be made with `http`.

    It does nothing if a proxy is set. A failure is reported by that request.
    """
    if any(os.environ.get(name) or os.environ.get(name.upper()) for name in _PROXIES):
        return
    with suppress(KeyError, ValueError):
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}[parts.scheme]
        if parts.hostname:
            place = parts.hostname, parts.port or usual
            for _since, unused in _prepared.values():
                unused.add_done_callback(_drop)
            _prepared.clear()
            _prepared[place] = time.monotonic(), _start(*place, CONNECT_SECONDS)


async def _connected(host: str, port: int, seconds: float | None) -> socket.socket:
    since, dial = _prepared.pop((host, port), (0, None))
    if dial and time.monotonic() - since > _FRESH_SECONDS:
        dial.add_done_callback(_drop)
        dial = None
    dial = dial or _start(host, port, seconds)
    try:
        return await asyncio.wrap_future(dial)
    except asyncio.CancelledError:
        dial.add_done_callback(_drop)
        raise


def _start(host: str, port: int, seconds: float | None) -> Future[socket.socket]:
    from aiohappyeyeballs import start_connection

    async def race() -> socket.socket:
        addresses = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
        async with asyncio.timeout(seconds):
            return await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)

    def work() -> None:
        try:
            dial.set_result(asyncio.run(race()))
        except Exception as error:
            dial.set_exception(error)

    dial: Future[socket.socket] = Future()
    dial.set_running_or_notify_cancel()
    Thread(target=work, daemon=True).start()  # a name server that hangs must not hold up the exit
    return dial


def _drop(dial: Future[socket.socket]) -> None:
    if not dial.exception():
        dial.result().close()
