"""Sends authorised requests to DeepSeek, and says what to do when the account is refused."""

from contextlib import aclosing
from functools import lru_cache
from typing import Any

from deepcode_builtin.deepseek import address
from deepcode_sdk import Context, ModelError, http
from deepcode_sdk.chat_link import bearer, endpoint, refusal
from deepcode_sdk.credentials import KEYS_PAGE, Credentials, Key
from deepcode_sdk.i18n import translator

import httpx  # isort: skip (after `http`, which makes this import cheaper)

_ = translator(__file__)
TOP_UP_PAGE = "https://platform.deepseek.com/top_up"
_LOOKUP = httpx.Timeout(15)
_parsed = lru_cache(maxsize=4)(httpx.URL)


class Api:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._http = http.Router(ctx.settings)

    async def aclose(self) -> None:
        await self._http.aclose()

    def base_url(self) -> str:
        # Claude Code's users know the service by the address of its Messages API.
        return endpoint(*address.written(self._ctx)).removesuffix("/anthropic")

    async def key(self) -> Key:
        if key := await self._ctx.get(Credentials).key():
            return key
        text = _(
            "There is no DeepSeek API key. Get one at {page}, then run `deepcode setup` or set"
            " DEEPSEEK_API_KEY. To look around without a key, run `deepcode demo`."
        )
        raise ModelError(text.format(page=KEYS_PAGE), "auth")

    async def post(self, key: Key, request_id: str, body: bytes) -> httpx.Response:
        headers = {**bearer(key), "Content-Type": "application/json", "X-Request-Id": request_id}
        url = _parsed(f"{self.base_url()}/chat/completions")
        post = httpx.Request("POST", url, content=body, headers={**headers, "Accept": "*/*"})
        return await self._http.send(post, httpx.Timeout(None, connect=http.TIMEOUT.connect))

    async def get(self, key: Key, path: str) -> Any:
        """The JSON at `path`, or `None` if what is there is not JSON."""
        return await self._json(key, httpx.Request("GET", self.base_url() + path))

    async def use_tool(self, key: Key, name: str, arguments: dict[str, Any]) -> Any:
        """What one of the service's own tools answers, as `get` would give it."""
        url = f"{self.base_url().removesuffix('/beta').removesuffix('/v1')}/v1/tools/{name}"
        return await self._json(key, httpx.Request("POST", url, json=arguments))

    async def _json(self, key: Key, request: httpx.Request) -> Any:
        request.headers.update(bearer(key))
        try:
            async with aclosing(await self._http.send(request, _LOOKUP)) as response:
                if not response.is_success:
                    raise self.advised(await refusal(response), key)
                await response.aread()
                return response.json()
        except httpx.HTTPError as error:
            raise ModelError(http.explain(error), "network") from None
        except ValueError:
            return None

    def advised(self, error: ModelError, key: Key) -> ModelError:
        """`error`, with the next step if the fault lies with the key or the account."""
        text = "{error}"
        if error.kind == "balance":
            text = _(
                "The balance is used up. Top up at {top_up}, then go on: the session is kept."
                " The key is from {source}. ({error})"
            )
        elif error.kind == "auth" and key.saved:
            text = _(
                "The API key from {source} was refused. Check it at {keys}, and run"
                " `deepcode setup` to save another. ({error})"
            )
        elif error.kind == "auth":
            text = _(
                "The API key from {source} was refused. Replace or remove it there, as it is used"
                " before any that `deepcode setup` has saved. Keys are at {keys}. ({error})"
            )
        said = self._ctx.get(Credentials).mask(str(error))
        if len(key.value) > 8:  # one that is only being tried out is not yet known as a secret
            said = said.replace(key.value, "****")
        error.args = (
            text.format(source=key.source, keys=KEYS_PAGE, top_up=TOP_UP_PAGE, error=said),
        )
        return error
