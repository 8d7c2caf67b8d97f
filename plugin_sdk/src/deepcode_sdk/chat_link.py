"""Carries Chat Completions requests over HTTP, and turns each failure into a `ModelError`."""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import lru_cache
from typing import Any

from deepcode_kernel.context import Context
from deepcode_kernel.errors import DeepCodeError, FailureKind, ModelError
from deepcode_kernel.protocol import Delta
from deepcode_kernel.values import Reply, Request
from deepcode_sdk import chat, http
from deepcode_sdk.credentials import Credentials, Key
from deepcode_sdk.i18n import translator

import httpx  # isort: skip (after `http`, which makes this import cheaper)

__all__ = ["KeyRenewed", "Link", "LinkError", "bearer", "endpoint", "refusal", "subject_of"]

_ = translator(__file__)
STREAM_TRIES = 3
FIRST_CONTACT_TRIES = 3
WHOLE_REPLY_PATIENCE = 3  # a reply that is not streamed shows no progress until it is complete
WAIT_NOTICE_SECONDS = 30
GOODBYE_SECONDS = 2
MAX_REPLY_BYTES = 256 << 20
MAX_ERROR_CHARACTERS = 600
_WORDINGS: tuple[tuple[FailureKind, str], ...] = (
    ("overflow", r"context[ _](length|size|window)|prompt is too long|too many (tokens|images)"),
    ("filter", r"content exists risk|content[ _](filter|policy|management)|data_inspection"),
    ("balance", r"insufficient[ _](balance|quota|credit)|余额不足"),
)
_STATUSES: dict[int, FailureKind] = {
    401: "auth",
    402: "balance",
    408: "busy",
    409: "busy",
    413: "overflow",
    429: "busy",
}
Send = Callable[[bytes], Awaitable[httpx.Response]]


class LinkError(ModelError):
    """A failure that deserves no more than `attempts` attempts in all."""

    def __init__(self, message: str, kind: FailureKind, attempts: int) -> None:
        super().__init__(message, kind)
        self.attempts = attempts


class KeyRenewed(ModelError):
    """The key was refused, and there is a fresh one to try."""


class Link:
    """One session's line to a service. After three broken streams it asks for a whole reply."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._reached = False
        self._broken = Counter[str]()
        self._call_ids = {call.id for message in ctx.log.messages for call in message.calls}

    async def attempt(
        self,
        request: Request,
        fields: Mapping[str, Any],
        send: Send,
        on_delta: Callable[[Delta], None],
    ) -> Reply:
        """Make one attempt. `send` posts a body, and returns the response with its body unread."""
        settings, subject = self._ctx.settings, subject_of(request)
        broken = self._broken.pop(subject, 0)
        stream = broken < max(1, min(STREAM_TRIES, settings["maxRetries"] or 0))
        patience = settings["stallTimeoutSeconds"] or None
        if patience and not stream:
            patience *= WHOLE_REPLY_PATIENCE
        assembly = chat.Assembly(on_delta)
        try:
            await self._exchange(send, chat.body(request, fields, stream), assembly, patience)
        except ModelError as error:
            credentials = self._ctx.find(Credentials)
            error.args = (credentials.mask(str(error)) if credentials else str(error),)
            if error.kind == "stream" and not stream:
                raise LinkError(str(error), "stream", 1) from None
            if error.kind in ("stream", "busy", "network"):
                self._broken[subject] = broken + (error.kind == "stream")
            raise
        return assembly.reply(self._call_ids)

    async def _exchange(
        self, send: Send, body: bytes, assembly: chat.Assembly, patience: float | None
    ) -> None:
        response, watch = None, _Watch(self._ctx, patience)
        try:
            async with watch:
                response = await send(body)
                self._reached = True
                async with aclosing(response):
                    if not response.is_success:
                        raise await refusal(response)
                    await _read(response, assembly, watch)
        except TimeoutError:
            if not assembly.finish:
                text = _("The model sent nothing for {seconds:g} s (stallTimeoutSeconds).")
                raise ModelError(text.format(seconds=patience), "stream") from None
        except httpx.HTTPError as error:
            if not assembly.finish:
                raise self._failure(error, midway=response is not None) from None
        if assembly.finish in ("insufficient_system_resource", "aborted", "error"):
            text = _("The service gave the reply up ({reason}).")
            raise ModelError(text.format(reason=assembly.finish), "busy")

    def _failure(self, error: httpx.HTTPError, midway: bool) -> ModelError:
        if midway:
            return ModelError(_("The reply broke off before its end."), "stream")
        if http.is_untrusted(error):
            return LinkError(http.explain(error), "network", 1)
        if not self._reached and isinstance(error, httpx.ConnectError | httpx.ProxyError):
            return LinkError(http.explain(error), "network", FIRST_CONTACT_TRIES)
        return ModelError(http.explain(error), "network")


class _Watch:
    """A deadline that only progress moves: keep-alives would satisfy a socket's time-out."""

    def __init__(self, ctx: Context, patience: float | None) -> None:
        self._ctx, self._loop = ctx, asyncio.get_running_loop()
        self._patience = patience or float("inf")
        self._timeout = asyncio.timeout(None)
        self._moved = self._told = self._loop.time()

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._timer: asyncio.Handle = self._loop.call_soon(self._look)

    async def __aexit__(self, *details: Any) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(*details)

    def moved(self) -> None:
        self._moved = self._told = self._loop.time()

    def finishing(self) -> None:
        """The reply is complete, so wait only briefly for its usage and the end of the body."""
        if self._patience > GOODBYE_SECONDS:
            self._patience = GOODBYE_SECONDS
            self._timer.cancel()
            self.moved()
            self._look()

    def _look(self) -> None:
        now, deadline = self._loop.time(), self._moved + self._patience
        if now >= deadline:
            return self._timeout.reschedule(now)
        if now >= self._notice_due():
            self._told = now
            text = _("Still waiting for the model: nothing new for {seconds} s.")
            self._ctx.notify(text.format(seconds=round(now - self._moved)))
        self._timer = self._loop.call_at(min(deadline, self._notice_due()), self._look)
        return None

    def _notice_due(self) -> float:
        return self._told + max(WAIT_NOTICE_SECONDS, self._told - self._moved)


def bearer(key: Key) -> dict[str, str]:
    """The header that carries a key."""
    if not (key.value.isascii() and key.value.isprintable()) or " " in key.value:
        text = _("The API key from {source} has a space or an odd character in it. Copy it again.")
        raise ModelError(text.format(source=key.source), "auth")
    return {"Authorization": f"Bearer {key.value}"}


def subject_of(request: Request) -> str:
    """What the attempts at one request have in common, and no other session's request has."""
    return request.id.rpartition(".")[0]


@lru_cache(maxsize=16)
def endpoint(url: str, where: str) -> str:
    """A base URL as a user wrote it, ready for a path. `where` names it if it is unusable."""
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 65536:
            return url
    text = _("{where} must be an address that starts with https:// or http://.")
    raise DeepCodeError(text.format(where=where))


async def refusal(response: httpx.Response) -> ModelError:
    """The error for a response that is no success, with the service's own words in it."""
    data = b""
    with suppress(httpx.HTTPError):
        async for piece in response.aiter_bytes():
            if len(data := data + piece) > 1 << 16:
                break
    words = _words(_parse(data) or data.decode(errors="replace")) or response.reason_phrase
    if response.is_redirect:
        words = _("it has moved to {url}").format(url=response.headers.get("location"))
    return _classified(response, response.status_code, words)


async def _read(response: httpx.Response, assembly: chat.Assembly, watch: _Watch) -> None:
    done = False
    async for payload in _payloads(response):
        if payload == b"[DONE]":
            done = True
        elif (chunk := _parse(payload)) is None:
            text = _("{url} sent something that is not a reply: {words}")
            words = _words(payload.decode(errors="replace"))
            raise ModelError(text.format(url=http.shown(response.url), words=words), "stream")
        elif chunk.get("error") or ("choices" not in chunk and chunk.keys() & {"message", "msg"}):
            raise _classified(response, _inner_status(chunk), _words(chunk))
        elif assembly.add(chunk):
            watch.moved()
        if done or assembly.finish:
            watch.finishing()
        if done and not assembly.finish:
            assembly.conclude()
    if not assembly.finish:
        raise ModelError(_("The reply broke off before its end."), "stream")


async def _payloads(response: httpx.Response) -> AsyncIterator[bytes]:
    """The data of each server-sent event or, from a body that has none, the body itself.

    Lines are split as bytes, since `str.splitlines` would also split a JSON string at U+2028.
    """
    pending: list[bytes] = []
    other: list[bytes] = []
    size, events = 0, False
    async for piece in _ended(response.aiter_bytes()):
        if (size := size + len(piece)) > MAX_REPLY_BYTES:
            text = _("The reply is over {size} MB.").format(size=MAX_REPLY_BYTES >> 20)
            raise LinkError(text, "stream", 1)
        pending.append(piece)
        if b"\n" not in piece and b"\r" not in piece:
            continue
        lines = b"".join(pending).splitlines(keepends=True)
        pending = [] if lines[-1].endswith((b"\n", b"\r")) else [lines.pop()]
        for line in lines:
            line = line.removeprefix(b"\xef\xbb\xbf").strip()
            if line.startswith(b"data:"):
                events = True
                if data := line[5:].lstrip():
                    yield data
            elif line and not line.startswith((b":", b"event:", b"id:", b"retry:")):
                other.append(line)
    if other:
        yield b" ".join(other)
        if not events:
            yield b"[DONE]"


async def _ended(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    async for piece in pieces:
        yield piece
    yield b"\n"


def _parse(data: bytes) -> dict[str, Any] | None:
    try:
        parsed = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _words(error: object) -> str:
    """The message of an error body, or the title of a gateway's page, as one printable line."""
    if isinstance(error, dict):
        inner = next(filter(None, map(error.get, ("error", "message", "msg", "detail"))), None)
        return _words(inner or json.dumps(error, ensure_ascii=False))
    title = re.search(r"<title>([^<]*)", text := str(error), re.IGNORECASE)
    line = " ".join((title[1] if title else text).split())[:MAX_ERROR_CHARACTERS]
    return "".join(filter(str.isprintable, line))


def _inner_status(chunk: Mapping[str, Any]) -> int:
    """The status that an error inside a 200 names. One that names none is taken to be passing."""
    error = chunk["error"] if isinstance(chunk.get("error"), dict) else chunk
    code = str(error.get("code") or error.get("status"))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 200


def _classified(response: httpx.Response, status: int, words: str) -> ModelError:
    kind = _STATUSES.get(status) or ("busy" if status == 200 or status >= 500 else "request")
    worded = next((k for k, wording in _WORDINGS if re.search(wording, words.lower())), kind)
    if kind != "auth" and (status != 429 or worded == "balance"):  # a rate limit counts tokens too
        kind = worded
    text = _("{url} answered {status}: {words}")
    if status == 200:
        text = _("{url} reported an error: {words}")
    text = text.format(url=http.shown(response.url), status=status, words=words)
    return ModelError(text, kind, 0 if status == 200 else status, _retry_after(response.headers))


def _retry_after(headers: httpx.Headers) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
