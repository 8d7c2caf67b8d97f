"""Signs the user in to a server, and keeps the tokens among their credentials."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx2

from deepcode_builtin.mcp import browser, web
from deepcode_builtin.mcp.names import secret_name
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import Context, DeepCodeError, http
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import locked
from mcp.client import oauth

_ = translator(__file__)
SIGN_IN_SECONDS = 600
Paste = Callable[[str], Awaitable[str | None]]
"""Shows the user a text, and returns what they paste, or `None` if they give up."""


def applies(server: Server) -> bool:
    """An entry that brings its own credentials keeps them."""
    entry = server.entry
    own = "authorization" in map(str.lower, entry.headers) or "@" in urlsplit(entry.url).netloc
    return bool(entry.url) and not (own or entry.headers_helper)


def explain(error: oauth.OAuthError) -> DeepCodeError:
    if isinstance(error, oauth.PreRegistrationRequiredError):
        text = _(
            "{issuer} does not register clients by itself. Register one there, with the redirect"
            " http://localhost:PORT/callback, and give the entry oauth.clientId and callbackPort."
        )
        return DeepCodeError(text.format(issuer=error.issuer))
    if isinstance(cause := error.__cause__, DeepCodeError):
        return cause
    reason = web.explain(cause) if isinstance(cause, httpx2.RequestError) else str(error)
    return DeepCodeError(_("Signing in failed: {reason}").format(reason=reason))


class Account:
    """The user at one server. Tokens belong to its URL, whatever an entry calls it."""

    def __init__(self, server: Server) -> None:
        self._server, self._steps = server, _Steps()
        self._issuer = ""
        self._clients = partial(web.client, server.ctx.settings)
        self._store = _Store(server.ctx)
        self.auth = self._auth(self._settings)

    async def sign_in(self, paste: Paste) -> None:
        """The browser comes back to a loopback port, or else the user pastes where it went."""
        server = self._server

        async def show(_short_url: str) -> None:
            pending = self._steps.pending
            browser.open_page(server.ctx, pending.url)
            text = _(
                "To sign in to {name}, open this address:\n\n{url}\n\nIf your browser is on another"
                " machine, it ends on a page that does not load. Paste that page's address here."
            ).format(name=server.name, url=pending.url)
            while query := _query(pending, await paste(text)):
                async with http.client(server.ctx.settings) as client:
                    if (await client.get(f"{pending.redirect_uri}?{query}")).is_success:
                        return
                text = _("That address is from another attempt. Open this one:\n\n{url}").format(
                    url=pending.url
                )
            raise DeepCodeError(_("Signing in was cancelled."))

        try:
            if server.entry.oauth.client_id:
                where = oauth.StepContext(
                    server_url=server.entry.url,
                    challenge=server.challenge,
                    http_client_factory=self._clients,
                )
                self._issuer = (await self._steps.discover(where)).authorization_server.issuer
            await oauth.authorize_in_browser(
                self.auth, server.challenge, open_url=show, timeout=SIGN_IN_SECONDS
            )
        except oauth.OAuthError as error:
            raise explain(error) from None

    async def sign_out(self) -> None:
        try:
            await self.auth.delete_tokens()
        except oauth.OAuthError as error:
            raise explain(error) from None

    def _auth(self, settings: Any) -> oauth.UserAuth:
        entry = self._server.entry
        try:
            app = oauth.OAuthApp(
                "DeepCode",
                store=self._store,
                client_metadata_url=entry.oauth.metadata_url or None,
                server_settings=settings,
                steps=self._steps,
                http_client_factory=self._clients,
            )
        except ValueError as error:
            raise DeepCodeError(f"oauth.clientMetadataUrl: {error}") from None
        return app.auth(entry.url, user_id="local")

    async def _settings(self, context: oauth.AuthContext) -> oauth.ServerSettings:
        wanted = self._server.entry.oauth
        settings = oauth.ServerSettings(scopes=wanted.scopes or None)
        if wanted.client_id or wanted.callback_port or wanted.metadata_url:
            redirect = f"http://localhost:{wanted.callback_port}/callback"
            settings = replace(settings, redirect_uri=redirect, allow_fixed_redirect_uri=True)
        if not wanted.client_id:
            return settings
        # A configured client's secret goes only to the issuer that the user signed in at.
        if not self._issuer and (tokens := await self._auth(None).get_tokens()):
            self._issuer = tokens.authorization_server.issuer
        if not self._issuer:
            return settings
        saved = await self._server.ctx.get(Credentials).load(
            secret_name(wanted.client_id, context.server_url)
        )
        secret = wanted.client_secret or (saved.value if saved else None)
        client = oauth.RegisteredClient(
            issuer=self._issuer, client_id=wanted.client_id, client_secret=secret
        )
        return replace(settings, client=client)


class _Steps(oauth.OAuthSteps):
    pending: oauth.PendingAuthorization

    async def discover(self, ctx: oauth.StepContext, /) -> oauth.Discovery:
        """A server of March 2025 is its own issuer, whatever name its metadata gives that."""
        try:
            return await super().discover(ctx)
        except oauth.OAuthError as error:
            if error.reason != "issuer_mismatch":
                raise
            lenient = replace(ctx.settings, skip_issuer_metadata_validation=True)
            found = await super().discover(replace(ctx, settings=lenient))
            if found.authorization_server.issuer != http.shown(ctx.server_url):
                raise
            return found

    async def start_authorization(self, *steps: Any, **params: Any) -> oauth.PendingAuthorization:
        """Keeps the address to open, which the library does not hand out."""
        self.pending = await super().start_authorization(*steps, **params)
        return self.pending


class _Store(oauth.InMemoryOAuthStore):
    """The library builds its lock on a refresh from `compare_and_set`, so with that atomic across
    processes, a refresh token is used once. What only a running sign-in needs stays in memory."""

    def __init__(self, ctx: Context) -> None:
        super().__init__()
        self._ctx = ctx

    async def get(self, key: oauth.StoreKey) -> str | None:
        if key.kind != "tokens":
            return await super().get(key)
        saved = await self._ctx.get(Credentials).load(_name(key))
        return saved.value if saved else None

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind != "tokens":
            return await super().compare_and_set(key, expected, value, ttl)
        credentials, lock = self._ctx.get(Credentials), locked(self._ctx.home / "locks/mcp/tokens")
        with ExitStack() as stack:
            await asyncio.to_thread(stack.enter_context, lock)
            if await self.get(key) != expected:
                return False
            await (credentials.save(_name(key), value) if value else credentials.delete(_name(key)))
        return True


def _name(key: oauth.StoreKey) -> str:
    return f"mcp:{hashlib.sha256(str(key).encode()).hexdigest()[:24]}"


def _query(pending: oauth.PendingAuthorization, pasted: str | None) -> str:
    """The callback's query, from its address or from the code alone."""
    text = "".join((pasted or "").split())  # a terminal may have wrapped it
    query = text.partition("?")[2].partition("#")[0] or text
    if not text or {"code", "error"} & parse_qs(query).keys():
        return query
    issuer = pending.discovery.authorization_server.issuer
    return urlencode({"code": text, "state": pending.state, "iss": issuer})
