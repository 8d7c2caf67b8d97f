"""Asks DeepSeek's models, through its Chat Completions API.

httpx is imported late, so that the first connection opens meanwhile.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from attrs import evolve

from deepcode_builtin.deepseek import NAME, address, catalogue
from deepcode_sdk import (
    Context,
    DeepCodeError,
    Epoch,
    Message,
    ModelError,
    Provider,
    Reply,
    Request,
    chat,
    dialing,
)
from deepcode_sdk.credentials import Credentials, Key
from deepcode_sdk.protocol import Delta

if TYPE_CHECKING:
    from deepcode_builtin.deepseek.api import Api
    from deepcode_sdk.chat_link import Link


class Client:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self._cold = ctx, True
        self._on_fresh_key: set[str] = set()
        self._refresh_due = not ctx.settings["offline"]

    @cached_property
    def _api(self) -> "Api":
        from deepcode_builtin.deepseek.api import Api

        self._cold = False
        return Api(self._ctx)

    @cached_property
    def _link(self) -> "Link":
        from deepcode_sdk.chat_link import Link

        return Link(self._ctx)

    async def aclose(self) -> None:
        if not self._cold:
            await self._api.aclose()

    async def check(self) -> None:
        if self._cold and await self._ctx.get(Credentials).key():
            dialing.prepare(address.written(self._ctx)[0])
        self._api.base_url()
        await self._api.key()

    def encode(self, message: Message, epoch: Epoch) -> bytes:
        models = self._ctx.registry.all(Provider)[NAME].models
        vision = any(m.images for m in models if m.id == epoch.model)
        return chat.encode(message, vision=vision, errors=self._ctx.settings["markToolErrors"])

    async def complete(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        from deepcode_sdk.chat_link import KeyRenewed, subject_of

        key, epoch = await self._api.key(), request.epoch
        fields = chat.thinking(epoch.effort)
        send, subject = partial(self._api.post, key, request.id), subject_of(request)
        try:
            reply = await self._link.attempt(request, fields, send, on_delta)
        except ModelError as error:
            if error.kind == "auth" and await self._renewed(subject, key):
                raise KeyRenewed(str(error), "auth", error.status) from None
            raise self._api.advised(error, key) from None
        self._on_fresh_key.discard(subject)
        if self._refresh_due:
            self._refresh_due = False
            self._ctx.background(self._refresh(key))
        return evolve(reply, usage=catalogue.price(self._ctx.settings, epoch.model, reply.usage))

    async def _renewed(self, subject: str, key: Key) -> bool:
        """Whether there is a fresh key to try. A request gets one, so that the retries end."""
        if subject in self._on_fresh_key:
            self._on_fresh_key.remove(subject)
        elif await self._ctx.get(Credentials).renew(key):
            self._on_fresh_key.add(subject)
        return subject in self._on_fresh_key

    async def _refresh(self, key: Key) -> None:
        settings = self._ctx.settings
        if catalogue.is_stale(settings):
            with suppress(DeepCodeError):  # the catalogue in hand still serves
                catalogue.learn(settings, await self._api.get(key, "/models"))
