"""The proxy between one run of an agent and DeepSeek. It holds the key, and counts what passes."""

import asyncio
import hmac
import json
import re
import secrets
from contextlib import aclosing
from typing import Any, NamedTuple

from deepcode_builtin.eval import wire
from deepcode_builtin.eval.ledger import Ledger, total
from deepcode_builtin.eval.listener import Visit
from deepcode_sdk import Context, DeepCodeError, ModelError, http
from deepcode_sdk.chat_link import bearer, endpoint
from deepcode_sdk.cost import Spend
from deepcode_sdk.credentials import Credentials, Key
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import gist

import httpx  # isort: skip

_ = translator(__file__)
MAX_ERROR_BYTES = 1 << 16
_TIMEOUT = httpx.Timeout(None, connect=http.TIMEOUT.connect)  # the task's own limit ends a wait
_CHAT = re.compile(r"(/v1|/beta)?/chat/completions")
_MESSAGES = "/anthropic/v1/messages"
_FREE = {("GET", "/models"), ("GET", "/v1/models"), ("POST", f"{_MESSAGES}/count_tokens")}
_SENT = ("content-type", "accept", "anthropic-version", "anthropic-beta", "x-request-id")
_RETURNED = ("content-type", "retry-after")


class Upstream(NamedTuple):
    """The service, and the key that no agent sees."""

    url: str
    key: Key
    router: http.Router

    @classmethod
    async def of(cls, ctx: Context) -> "Upstream":
        credentials, url = ctx.get(Credentials), ctx.settings["baseURL"]
        if (key := await credentials.key()) is None:
            problem = _(
                "There is no DeepSeek API key. Run `deepcode setup`, or set DEEPSEEK_API_KEY."
            )
            raise ModelError(problem, "auth")
        bearer(key)  # refuses one that no header can carry
        if not ctx.settings.sources("baseURL"):  # a key from .env goes to the address beside it
            named = map(credentials.variable, ctx.settings.declared["baseURL"].variables)
            url = next((found.value for found in named if found), url)
        url = endpoint(url, "baseURL").removesuffix("/anthropic")
        return cls(url, key, http.Router(ctx.settings))

    async def send(self, visit: Visit, body: bytes) -> httpx.Response:
        path, base = visit.path.removeprefix("/v1"), self.url
        if path.startswith(("/anthropic", "/beta")):
            base = base.removesuffix("/v1").removesuffix("/beta")
        headers = {
            name.encode(): visit.headers[name].encode("latin-1")
            for name in _SENT
            if name in visit.headers
        }
        url = f"{base}{path}?{visit.query}".removesuffix("?")
        request = httpx.Request(visit.method, url, headers=headers, content=body)
        request.headers.update(bearer(self.key))
        return await self.router.send(request, _TIMEOUT)


class Meter:
    """`token` is the agent's key, good for this run only. When `stop` is set the agent is to be
    ended, for the `reason` given. `outage` says why the service failed the latest request."""

    def __init__(self, upstream: Upstream, ledger: Ledger, max_steps: int) -> None:
        self._upstream, self._ledger, self._max_steps = upstream, ledger, max_steps
        self.token = f"sk-eval-{secrets.token_hex(16)}"
        self.stop, self.reason, self.outage = asyncio.Event(), "", ""
        self.spend, self.estimated = Spend(), 0
        self.calls: dict[str, bool] = {}
        self.models: set[str] = set()
        self.longest = b""
        self._under_way = self._cached = 0

    async def handle(self, visit: Visit) -> None:
        given = visit.headers.get("authorization", "").removeprefix("Bearer ")
        offers = (given, visit.headers.get("x-api-key", ""))
        if not any(hmac.compare_digest(offer.encode(), self.token.encode()) for offer in offers):
            return await _refuse(visit, 401, "Use the key in this run's variables.")
        if (visit.method, visit.path) in _FREE:
            return await self._relay(visit, visit.body, None)
        if visit.method != "POST" or not (visit.path == _MESSAGES or _CHAT.fullmatch(visit.path)):
            return await _refuse(visit, 404, "Only Chat Completions and Messages are served.")
        try:
            request = json.loads(visit.body)
            model = request["model"].strip()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return await _refuse(visit, 400, "The body must be JSON that names a model.")
        if problem := self._objection(request, model):
            return await _refuse(visit, 400, problem)
        return await self._step(visit, request, model)

    def _objection(self, request: dict[str, Any], model: str) -> str:
        self.calls.update(wire.results(request))
        if self._ledger.halt:
            self.reason = "halted"
        elif self.spend.requests + self._under_way >= self._max_steps:
            self.reason = "steps"
        if self.reason:
            self.stop.set()
            return "This run has reached its limit."
        if wire.reaches_the_web(request):
            return "The service's web tools are off in this run."
        if not self._ledger.can_price(model):
            return f"The model {model} has no known price, so the budget cannot hold it."
        return ""

    async def _step(self, visit: Visit, request: dict[str, Any], model: str) -> None:
        body = json.dumps(request).encode() if wire.unmark(request) else visit.body
        self.longest = max(self.longest, visit.body, key=len)
        tally = wire.Tally(streamed=bool(request.get("stream")))
        self._under_way += 1
        try:
            await self._relay(visit, body, tally)
        finally:
            self._under_way -= 1
            tally.end()
            if tally.begun:
                usage = tally.usage(visit.body, self._cached)
                self._cached = usage.hit + usage.miss
                self.spend = total([self.spend, self._ledger.charge(model, usage)])
                self.estimated += not tally.complete
                self.models.add(f"{self._ledger.model_id(model)} {wire.effort(request)}")

    async def _relay(self, visit: Visit, body: bytes, tally: wire.Tally | None) -> None:
        try:
            async with aclosing(await self._upstream.send(visit, body)) as response:
                headers = {n: response.headers[n] for n in _RETURNED if n in response.headers}
                if not response.is_success:
                    text = await self._refusal(response, counts=tally is not None)
                    await visit.start(response.status_code, headers)
                    await visit.write(text.encode())
                    return await visit.finish()
                await visit.start(response.status_code, headers)
                async for data in response.aiter_bytes():
                    if tally:
                        tally.add(data)
                        self.outage = "" if tally.complete else self.outage
                    await visit.write(data)
        except (httpx.HTTPError, DeepCodeError) as error:
            told = http.explain(error) if isinstance(error, httpx.RequestError) else str(error)
            self.outage = told if tally and not tally.complete else self.outage
            return None if visit.started else await _refuse(visit, 502, told)
        if tally:
            tally.end()
            self.outage = "" if tally.complete else _("The reply ended with no usage.")
        return await visit.finish()

    async def _refusal(self, response: httpx.Response, counts: bool) -> str:
        data, status = b"", response.status_code
        async for piece in response.aiter_bytes():
            if len(data := data + piece) > MAX_ERROR_BYTES:
                break
        text = data.decode(errors="replace").replace(self._upstream.key.value, "****")
        said = f"HTTP {status}: {gist(text, 300)}"
        if counts and status in (401, 402):
            problem = _("The service refused the key from {source}. {said}")
            problem = problem.format(source=self._upstream.key.source, said=said)
            self._ledger.halt = DeepCodeError(problem, "bad_key" if status == 401 else "limit")
            self.reason = "halted"
            self.stop.set()
        elif counts and (status == 429 or status >= 500 or not self.spend.requests):
            self.outage = said
        return text


async def _refuse(visit: Visit, status: int, message: str) -> None:
    """In a shape that clients of both formats read."""
    error = {"type": "invalid_request_error", "message": f"deepcode eval: {message}"}
    await visit.start(status, {"content-type": "application/json"})
    await visit.write(json.dumps({"type": "error", "error": error}).encode())
    await visit.finish()
