"""The routes under `api/sessions`, and the stream of their events."""

import asyncio
import base64
import re
import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from deepcode_builtin.web import state, transcript
from deepcode_builtin.web.hub import Hub, absolute, in_use
from deepcode_builtin.web.wire import Json
from deepcode_sdk import DeepCodeError, Image, SlashCommand, Store, images, to_plain
from deepcode_sdk import protocol as p
from deepcode_sdk.composer import Trigger, command_candidates, trigger_at
from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Refusal, body, field, json_bytes, reply
from deepcode_sdk.sessions import Match, Saved, Sessions

_ = translator(__file__)
LIST_PAGE, MAX_PAGE, MAX_CANDIDATES, MAX_IMAGES = 200, 2_000, 200, 100


class SessionRoutes:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._library = hub, hub.library

    def routes(self) -> list[Route]:
        one = "/api/sessions/{id}"
        return [
            Route("/api/events", self._events),
            Route("/api/images", self._prepare_image, methods=["POST"]),
            Route("/api/sessions", self._list),
            Route("/api/sessions", self._create, methods=["POST"]),
            Route(one, self._snapshot),
            Route(one, self._rename, methods=["PATCH"]),
            Route(one, self._delete, methods=["DELETE"]),
            Route(f"{one}/open", self._open, methods=["POST"]),
            Route(f"{one}/fork", self._fork, methods=["POST"]),
            Route(f"{one}/release", self._release, methods=["POST"]),
            Route(f"{one}/messages", self._messages),
            Route(one + "/images/{message}/{index:int}", self._image),
            Route(f"{one}/commands", self._commands),
            Route(f"{one}/commands", self._send, methods=["POST"]),
            Route(f"{one}/complete", self._complete),
            Route(f"{one}/export", self._export),
        ]

    async def _events(self, request: Request) -> Response:
        query = request.query_params
        after = request.headers.get("last-event-id") or query.get("after", "")
        only = set(filter(None, query.get("session", "").split(",")))
        return StreamingResponse(self._hub.stream.read(after, only), media_type="text/event-stream")

    async def _list(self, request: Request) -> Response:
        words, folder = (request.query_params.get(name, "").strip() for name in ("q", "folder"))
        start = _number(request, "offset", 0)
        end = start + min(_number(request, "limit", LIST_PAGE), MAX_PAGE)
        project = folder and str(absolute(folder))
        live = {name: conversation.status for name, conversation in self._hub.live.items()}

        def listed() -> Json:
            found = [Match(saved, "") for saved in self._library.list(everywhere=True)]
            if words:
                found = list(self._library.search(words, limit=MAX_PAGE))
            found = [match for match in found if project in ("", match.session.project)]
            rows = [
                {**_row(saved, live.get(saved.id) or self._status(saved)), "excerpt": excerpt}
                for saved, excerpt in found[start:end]
            ]
            return {"sessions": rows, "total": len(found)}

        return reply(await asyncio.to_thread(listed))

    async def _create(self, request: Request) -> Response:
        data = await body(request)
        folder, values = field(data, "folder", str, ""), field(data, "settings", dict, {})
        return reply((await self._hub.create(folder, values)).snapshot())

    async def _open(self, request: Request) -> Response:
        return reply((await self._hub.open(request.path_params["id"])).snapshot())

    async def _snapshot(self, request: Request) -> Response:
        hub, name = self._hub, request.path_params["id"]
        if await hub.find(name) or hub.is_unsaved(name):
            return await self._open(request)
        number = hub.stream.last
        saved, messages = await hub.saved(name), await hub.messages(name)
        status = await asyncio.to_thread(self._status, saved)
        if await hub.find(name):  # it was opened meanwhile
            return await self._open(request)
        page = transcript.page(hub.ctx, name, messages, len(messages))
        about = state.of_saved(saved, status)
        return reply({"n": number, "state": about, **page, "asides": [], "live": []})

    async def _messages(self, request: Request) -> Response:
        name = request.path_params["id"]
        messages = await self._hub.messages(name)
        end = _number(request, "before", len(messages))
        limit = max(min(_number(request, "limit", transcript.PAGE), MAX_PAGE), 1)
        return reply(transcript.page(self._hub.ctx, name, messages, end, limit))

    async def _image(self, request: Request) -> Response:
        place = request.path_params
        for message in await self._hub.messages(place["id"]):
            if message.id == place["message"] and place["index"] < len(message.images):
                data = base64.b64decode(message.images[place["index"]].data)
                return Response(data, media_type=images.media_type(data) or "text/plain")
        raise Refusal("The session has no such picture.", 404, "not_found")

    async def _prepare_image(self, request: Request) -> Response:
        data = await request.body()
        return reply(to_plain(await asyncio.to_thread(images.prepare, data)))

    async def _send(self, request: Request) -> Response:
        command = await asyncio.to_thread(_command, await body(request))
        conversation = await self._hub.open(request.path_params["id"])
        number = self._hub.stream.last
        conversation.send(command)
        return reply({"n": number})

    async def _commands(self, request: Request) -> Response:
        registry = (await self._hub.open(request.path_params["id"])).ctx.registry
        commands = sorted(registry.all(SlashCommand).values(), key=lambda c: (c.rank, c.name))
        triggers = registry.all(Trigger).values()
        return reply(
            {
                "commands": [_some(c, "name", "description", "hint", "aliases") for c in commands],
                "triggers": [_some(t, "name", "description", "leading") for t in triggers],
            }
        )

    async def _complete(self, request: Request) -> Response:
        ctx = (await self._hub.open(request.path_params["id"])).ctx
        kind, typed = "command", request.query_params.get("text", "")
        if (found := command_candidates(ctx, typed)) is None:
            trigger, typed = trigger_at(ctx, typed) or (None, "")
            kind, found = "line" if trigger and trigger.leading else "word", []
            if trigger and trigger.complete:
                found += await trigger.complete(ctx, typed[len(trigger.name) :])
        candidates = [candidate._asdict() for candidate in found[:MAX_CANDIDATES]]
        return reply({"kind": kind, "typed": typed, "candidates": candidates})

    async def _rename(self, request: Request) -> Response:
        hub, name = self._hub, request.path_params["id"]
        title = field(await body(request), "title", str)
        if await hub.find(name) or hub.is_unsaved(name):
            conversation = await hub.open(name)
            own = conversation.ctx.get(Sessions)
            own.rename(own.current(), title)
            conversation.refresh()
        else:
            await asyncio.to_thread(self._library.rename, await self._free(name), title)
            hub.publish("Listed")
        return reply({})

    async def _delete(self, request: Request) -> Response:
        hub, name = self._hub, request.path_params["id"]
        if conversation := await hub.find(name):
            await conversation.close("deleted")
        if not hub.is_unsaved(name):
            await asyncio.to_thread(self._library.delete, await self._free(name))
        if not conversation:
            hub.publish("Closed", name, reason="deleted", error="")
        hub.forget(name)
        hub.publish("Listed")
        return reply({})

    async def _fork(self, request: Request) -> Response:
        before = field(await body(request), "before", str, "")
        saved = await self._hub.saved(request.path_params["id"])
        copy = await asyncio.to_thread(self._library.fork, saved, before)
        return reply((await self._hub.open(copy.id)).snapshot())

    async def _release(self, request: Request) -> Response:
        name = request.path_params["id"]
        if conversation := await self._hub.find(name):
            if conversation.working:
                raise Refusal(_("The session is at work. Stop it first."), 409, "busy")
            await conversation.close()
            if not conversation.ctx.get(Store).saved:
                return reply(
                    {"command": f"cd {shlex.quote(str(conversation.ctx.project))} && deepcode"}
                )
        folder = shlex.quote((await self._hub.saved(name)).project)
        return reply({"command": f"cd {folder} && deepcode --resume {shlex.quote(name)}"})

    async def _export(self, request: Request) -> Response:
        saved, query = await self._hub.saved(request.path_params["id"]), request.query_params
        if (form := query.get("format", "md")) not in ("md", "jsonl"):
            raise Refusal("format must be md or jsonl.")

        def document() -> bytes:
            if form == "jsonl":
                return b"".join(
                    json_bytes(record) + b"\n" for record in self._library.records(saved)
                )
            parts = self._library.export(saved, full=query.get("full") in ("1", "true"))
            return "".join(parts).encode(errors="replace")

        stem = re.sub(r"\W+", "-", saved.title)[:40].strip("-") or saved.id
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(stem)}.{form}"}
        kind = "text/markdown" if form == "md" else "application/jsonl"
        return Response(await asyncio.to_thread(document), headers=headers, media_type=kind)

    async def _free(self, name: str) -> Saved:
        saved = await self._hub.saved(name)
        if not await asyncio.to_thread(self._library.ask_for, saved):
            raise in_use()
        return saved

    def _status(self, saved: Saved) -> str:
        try:
            return "elsewhere" if self._library.in_use(saved) else "stored"
        except DeepCodeError:  # it has just been deleted, or cannot be written
            return "stored"


def _command(data: Mapping[str, Any]) -> p.Command:
    """`from_wire` would turn any value into text, and take any text for a picture."""
    match field(data, "type", str):
        case "Submit" | "Steer" as kind:
            text, pictures = field(data, "text", str, ""), field(data, "images", list, [])
            if len(pictures) > MAX_IMAGES:
                raise Refusal(_("A message can have {n} pictures.").format(n=MAX_IMAGES))
            if not (text.strip() or pictures):
                raise Refusal("text must not be empty.")
            make = p.Submit if kind == "Submit" else p.Steer
            return make(text, tuple(map(_picture, pictures)), field(data, "typed", bool, False))
        case "Answer":
            choices = field(data, "choices", list, [])
            if not all(isinstance(choice, str) for choice in choices):
                raise Refusal("choices must be a list of strings.")
            return p.Answer(field(data, "id", str), tuple(choices), field(data, "text", str, ""))
        case "Configure":
            return p.Configure(field(data, "key", str), data.get("value"))
        case "Recall":
            return p.Recall()
        case "Cancel":
            return p.Cancel()
    raise Refusal("type must be Submit, Steer, Recall, Cancel, Answer or Configure.")


def _picture(entry: Any) -> Image:
    try:
        return images.prepare(base64.b64decode(entry["data"], validate=True))
    except (TypeError, KeyError, ValueError):
        raise Refusal("Each of images must be an object whose data is base64.") from None


def _number(request: Request, name: str, default: int) -> int:
    text = request.query_params.get(name) or str(default)
    if not text.isdecimal() or len(text) > 12:
        raise Refusal(f"{name} must be a whole number.")
    return int(text)


def _row(saved: Saved, status: str) -> Json:
    return {**state.of_saved(saved, status), **_some(saved, "prompt", "answer", "turns", "updated")}


def _some(item: object, *names: str) -> Json:
    return {name: getattr(item, name) for name in names}
