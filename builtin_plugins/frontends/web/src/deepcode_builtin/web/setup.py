"""The routes that need no session: the app's facts, the key, preferences, folders and trust."""

import asyncio
import hashlib
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from deepcode_builtin.web import state
from deepcode_builtin.web.hub import Hub, absolute
from deepcode_builtin.web.wire import Json
from deepcode_sdk import Context, DeepCodeError, __version__, i18n, trust
from deepcode_sdk.credentials import DEEPSEEK_KEY, KEYS_PAGE, Account, Credentials, tidy_key
from deepcode_sdk.models import Models
from deepcode_sdk.preferences import Preferences
from deepcode_sdk.server import Refusal, body, field, json_bytes, reply
from deepcode_sdk.storage import read_text, write_atomically
from deepcode_sdk.text import printable

_ = i18n.translator(__file__)
API_VERSION = UI_VERSION = 1
MAX_UI_BYTES, MAX_RECENT, MAX_FOLDERS = 256 << 10, 20, 5_000
_PREFERENCES = ("model", "effortLevel", "language")


class SetupRoutes:
    def __init__(self, hub: Hub, plugins: Sequence[str]) -> None:
        self._hub, self._plugins = hub, plugins
        self._ui = hub.ctx.home / "desktop.json"

    def routes(self) -> list[Route]:
        return [
            Route("/api/app", self._about),
            Route("/api/key/check", self._check_key, methods=["POST"]),
            Route("/api/key", self._save_key, methods=["PUT"]),
            Route("/api/preferences", self._save_preferences, methods=["PATCH"]),
            Route("/api/ui", self._read_ui),
            Route("/api/ui", self._save_ui, methods=["PUT"]),
            Route("/api/folders", self._folders),
            Route("/api/folders/choose", self._choose_folder, methods=["POST"]),
            Route("/api/trust", self._trust, methods=["GET", "POST"]),
        ]

    async def _about(self, request: Request) -> Response:
        hub = self._hub
        async with hub.context() as ctx:
            i18n.follow(ctx.settings)
            about = {"key": await _key(ctx), "folder": str(ctx.project), **state.models(ctx)}
        about |= {"api": API_VERSION, "version": __version__, "platform": sys.platform}
        about |= {"language": i18n.language(), "native": hub.choose_folder is not None}
        about |= {"user_home": str(Path.home()), "session": hub.first, "plugins": self._plugins}
        recent = await asyncio.to_thread(self._recent)
        return reply({**about, "keys_page": KEYS_PAGE, "recent": recent})

    def _recent(self) -> list[str]:
        folders = dict.fromkeys(saved.project for saved in self._hub.library.list(everywhere=True))
        return list(filter(os.path.isdir, folders))[:MAX_RECENT]

    async def _check_key(self, request: Request) -> Response:
        key = field(await body(request), "key", str, "")
        async with self._hub.context() as ctx:
            balance = await ctx.get(Account).balance(key and tidy_key(key))
        return reply({"balance": balance and balance._asdict()})

    async def _save_key(self, request: Request) -> Response:
        key = tidy_key(field(await body(request), "key", str))
        async with self._hub.context() as ctx:
            where = await ctx.get(Credentials).save(DEEPSEEK_KEY, key)
            return reply({"where": where, "key": await _key(ctx)})

    async def _save_preferences(self, request: Request) -> Response:
        data = await body(request)
        if unknown := data.keys() - _PREFERENCES:
            raise Refusal(f"{min(unknown)} is not one of {', '.join(_PREFERENCES)}.")
        values = {key: field(data, key, str) for key in data}
        async with self._hub.app.context(self._hub.settings().overlay(values)) as ctx:
            if values.get("model"):  # all is checked before any of it is saved
                ctx.get(Models).choose()
            for key, value in values.items():
                await ctx.get(Preferences).save(key, value or None)
        for session in self._hub.sessions() if "language" in values else ():
            session.ctx.reload(keep_project=True)  # or its next event would bring the old one back
        return await self._about(request)

    async def _read_ui(self, request: Request) -> Response:
        with suppress(DeepCodeError, ValueError, LookupError, TypeError):  # only a page's habits
            document = json.loads(read_text(self._ui) or "")
            if document["version"] == UI_VERSION:
                return reply(dict(document["ui"]))
        return reply({})

    async def _save_ui(self, request: Request) -> Response:
        values = await body(request)
        if len(await request.body()) > MAX_UI_BYTES:
            raise Refusal(f"The body is over {MAX_UI_BYTES >> 10} KB.", 413, "too_large")
        write_atomically(self._ui, json_bytes({"version": UI_VERSION, "ui": values}))
        return reply(values)

    async def _folders(self, request: Request) -> Response:
        path = absolute(request.query_params.get("path") or "~")

        def names() -> list[str]:
            with os.scandir(path) as entries:
                found = [entry.name for entry in entries if os.path.isdir(entry)]
            return sorted(found, key=lambda name: (name[0] == ".", name.casefold()))[:MAX_FOLDERS]

        parent = None if path == path.parent else str(path.parent)
        return reply({"path": path, "parent": parent, "folders": await asyncio.to_thread(names)})

    async def _choose_folder(self, request: Request) -> Response:
        if self._hub.choose_folder is None:
            raise Refusal("Only the window of deepcode desktop has a dialog.", 404, "not_found")
        return reply({"path": await self._hub.choose_folder()})

    async def _trust(self, request: Request) -> Response:
        grants = request.method == "POST"
        data = await body(request) if grants else request.query_params
        settings = self._hub.settings(field(data, "folder", str, ""))
        items = trust.inventory(self._hub.app, settings)
        seen = hashlib.sha256(json_bytes(items)).hexdigest()
        if grants:
            if field(data, "seen", str) != seen:
                text = _("The folder's settings have changed. Look at them again.")
                raise Refusal(text, 409, "changed")
            trust.record(settings, items)
            trust.allow_code(settings)
        waiting = trust.unaccepted(settings, items)
        rows = [
            {name: printable(getattr(item, name)) for name in ("source", "what", "detail")}
            | {"accepted": item not in waiting}
            for item in items
        ]
        about = {"folder": settings.project, "trusted": not waiting}
        return reply({**about, "items": rows, "seen": seen})


async def _key(ctx: Context) -> Json:
    try:
        key = await ctx.get(Credentials).key()
        needed = key is None and ctx.get(Models).choose().provider == "deepseek"
    except DeepCodeError as error:
        return {"needed": False, "source": None, "problem": str(error)}
    return {"needed": needed, "source": key and key.source}
