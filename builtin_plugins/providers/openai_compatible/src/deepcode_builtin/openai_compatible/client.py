"""Asks a compatible service's models, through the `openai` SDK."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from attrs import evolve

from deepcode_builtin.openai_compatible import entries
from deepcode_sdk import (
    Context,
    DeepCodeError,
    Epoch,
    Message,
    ModelError,
    Reply,
    Request,
    chat,
    http,
)
from deepcode_sdk.chat_link import Link, bearer, endpoint
from deepcode_sdk.credentials import Credentials, Key
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Tariff
from deepcode_sdk.protocol import Delta

import httpx  # isort: skip (after `http`, which makes this import cheaper)
import openai  # isort: skip

_ = translator(__file__)


class Client:
    def __init__(self, name: str, ctx: Context) -> None:
        self._name, self._ctx, self._link = name, ctx, Link(ctx)
        self._http = http.client(ctx.settings)
        self._saved: Key | None = None

    async def aclose(self) -> None:
        await self._http.aclose()

    async def check(self) -> None:
        entry = self._entry()
        endpoint(entry.base_url, f"{entry.where}.baseURL")
        await self._key(entry)

    def encode(self, message: Message, epoch: Epoch) -> bytes:
        entry = self._entry()
        vision = entry.models.get(epoch.model, {}).get("images", False)
        return chat.encode(message, vision=vision, reasoning=entry.style(epoch.model) == "deepseek")

    async def complete(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        entry, epoch = self._entry(), request.epoch
        key = await self._key(entry)
        fields = {**_thinking(entry.style(epoch.model), epoch.effort), **entry.body}
        send = partial(self._post, entry, key, request.id)
        try:
            reply = await self._link.attempt(request, fields, send, on_delta)
        except ModelError as error:
            self._saved = None
            raise self._advised(error, key) from None
        if tariff := self._ctx.registry.find(Tariff, self._name):
            return evolve(reply, usage=tariff.price(self._ctx.settings, epoch.model, reply.usage))
        return reply

    def _entry(self) -> entries.Entry:
        if entry := entries.read(self._ctx.settings).get(self._name):
            return entry
        raise DeepCodeError(_("The provider {name} is no longer set up.").format(name=self._name))

    async def _key(self, entry: entries.Entry) -> Key | None:
        credentials = self._ctx.get(Credentials)
        if entry.key_variable and (key := credentials.variable(entry.key_variable)):
            return key
        self._saved = self._saved or await credentials.load(f"provider:{self._name}")
        if entry.key_variable and not self._saved:
            text = _("There is no API key for {name}. Set {variable}, or put it in {path}.")
            facts = {"variable": entry.key_variable, "path": self._ctx.home / ".env"}
            raise ModelError(text.format(name=self._name, **facts), "auth")
        return self._saved

    async def _post(
        self, entry: entries.Entry, key: Key | None, request_id: str, body: bytes
    ) -> httpx.Response:
        sdk = openai.AsyncOpenAI(
            api_key="unused",  # or it would send OPENAI_API_KEY, to whichever service this is
            base_url=endpoint(entry.base_url, f"{entry.where}.baseURL"),
            http_client=cast(Any, self._http),
            timeout=openai.Timeout(None, connect=http.TIMEOUT.connect),
            max_retries=0,
        )
        # The SDK's own headers describe this machine, and the account that OPENAI_* variables name.
        headers: dict[str, Any] = dict.fromkeys(
            [*sdk.default_headers, "Authorization"], openai.omit
        )
        headers |= {"Content-Type": "application/json", "X-Request-Id": request_id}
        headers |= {**(bearer(key) if key else {}), **entry.headers}
        options: Any = {"headers": headers, "follow_redirects": False}
        try:
            response = await sdk.post(
                "/chat/completions",
                cast_to=cast(Any, httpx.Response),
                content=body,
                options=options,
                stream=True,
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            response = error.__cause__ or error
        if isinstance(response, BaseException):
            raise response  # not in the handler, which would make it a cause of itself
        return cast(httpx.Response, response)

    def _advised(self, error: ModelError, key: Key | None) -> ModelError:
        text = "{error}"
        if error.kind == "balance":
            text = _("The balance at {name} is used up. Top up, then go on. ({error})")
        elif error.kind == "auth" and key:
            text = _("{name} refused the API key from {source}. ({error})")
        elif error.kind == "auth":
            text = _("{name} needs an API key. Name its variable in apiKeyEnv. ({error})")
        error.args = (text.format(name=self._name, source=key and key.source, error=error),)
        return error


def _thinking(style: str, effort: str) -> dict[str, Any]:
    if style == "deepseek":
        return chat.thinking(effort)
    return {"reasoning_effort": "high" if effort == "max" else effort} if style == "effort" else {}
