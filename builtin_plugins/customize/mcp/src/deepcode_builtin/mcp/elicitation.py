"""Answers a server's question: through a hook if one does, or else by asking the user."""

import math
from typing import Any

from deepcode_builtin.mcp import browser
from deepcode_builtin.mcp.schemas import normalised
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import Choice, Display, Question
from deepcode_sdk.hooks import HookOutcome, fire
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_TRIES = 10
_KEEP = "\0keep"
_Reply = dict[str, Any]


class _Dismissed(Exception):
    pass


async def answer(server: Server, request: dict[str, Any]) -> _Reply:
    about = {"mcp_server_name": server.name, "mode": request.get("mode", "form")}
    fields = {"requested_schema": request.get("requestedSchema"), "url": request.get("url")}
    given = {key: value for key, value in fields.items() if value is not None}
    outcome = await fire(server.ctx, "Elicitation", **about, message=request["message"], **given)
    try:
        reply = _decided(outcome) or await _Form(server, request).fill()
    except _Dismissed:
        reply = {"action": "cancel"}
    reply = _decided(await fire(server.ctx, "ElicitationResult", **about, **reply), reply) or reply
    if reply["action"] != "accept" or "url" in given:
        return {"action": reply["action"]}
    wanted = request["requestedSchema"].get("properties", {})
    defaults = {name: field["default"] for name, field in wanted.items() if "default" in field}
    return {"action": "accept", "content": {**defaults, **reply.get("content", {})}}


def _decided(outcome: HookOutcome, before: _Reply = {}) -> _Reply | None:
    if outcome.decision == "deny":
        return {"action": "decline"}
    action, content = outcome.output.get("action"), outcome.output.get("content")
    if action not in ("accept", "decline", "cancel"):
        return None
    return {
        **before,
        "action": action,
        **({"content": content} if isinstance(content, dict) else {}),
    }


class _Form:
    def __init__(self, server: Server, request: dict[str, Any]) -> None:
        self._ctx, self._request = server.ctx, request
        self._title = _("The MCP server {name} asks").format(name=server.name)
        schema = request.get("requestedSchema", {})
        self._fields: dict[str, Any] = schema.get("properties", {})
        self._required = schema.get("required", ())

    async def fill(self) -> _Reply:
        url, decline = self._request.get("url"), Choice("decline", _("Decline"))
        if url and not browser.is_page(url):
            return {"action": "decline"}
        go = _("Open this page") if url else _("Answer") if self._fields else _("Accept")
        shown = Display("text", url) if url else None
        if (
            await self._choose(self._request["message"], Choice("accept", go), decline, shown=shown)
            != "accept"
        ):
            return {"action": "decline"}
        if url:
            browser.open_page(self._ctx, url)
            return {
                "action": await self._choose(url, Choice("accept", _("I have finished")), decline)
            }
        action, content = "again" if self._fields else "accept", {}
        while action == "again":
            values = {name: await self._value(name, field) for name, field in self._fields.items()}
            content = {name: value for name, value in values.items() if value is not None}
            rows = ((_("Field"), _("Value")), *((name, str(v)) for name, v in content.items()))
            choices = Choice("accept", _("Send")), Choice("again", _("Start again")), decline
            action = await self._choose(
                _("Send this?"), *choices, shown=Display("table", rows=rows)
            )
        return {"action": action, "content": content} if action == "accept" else {"action": action}

    async def _choose(self, text: str, *choices: Choice, shown: Display | None = None) -> str:
        given = await self._ctx.ask(Question(text, choices, self._title, shown))
        if not given or not given.choices:
            raise _Dismissed
        return given.choices[0]

    async def _value(self, name: str, field: dict[str, Any]) -> Any:
        from jsonschema import Draft202012Validator as Validator

        label = ": ".join(filter(None, [field.get("title") or name, field.get("description")]))
        options, many = _options(field), field.get("type") == "array"
        choices = [Choice(str(index), title) for index, (_value, title) in enumerate(options)]
        if "default" in field or name not in self._required:
            choices = choices or [Choice("text", _("Type a value"), takes_text=True)]
            keep = (
                _("Keep {value}").format(value=field["default"])
                if "default" in field
                else _("Skip")
            )
            choices.append(Choice(_KEEP, keep))
        schema = normalised({"properties": {"value": field}})["properties"]["value"]
        check, problem = Validator(schema, format_checker=Validator.FORMAT_CHECKER), ""
        for _try in range(MAX_TRIES):
            question = Question(problem + label, tuple(choices), self._title, multiple=many)
            if (given := await self._ctx.ask(question)) is None:
                break
            if given.choices == (_KEEP,):
                return field.get("default")
            picked = [options[int(choice)][0] for choice in given.choices if choice.isdigit()]
            value = picked if many else picked[0] if picked else _typed(given.text, field)
            if (error := next(check.iter_errors(value), None)) is None:
                return value
            problem = f"{error.message}\n"
        raise _Dismissed


def _options(field: dict[str, Any]) -> list[tuple[Any, str]]:
    """The values to pick from, with their titles."""
    if field.get("type") == "boolean":
        return [(True, _("Yes")), (False, _("No"))]
    field = field.get("items", field)
    if forms := field.get("oneOf") or field.get("anyOf"):
        return [(form["const"], str(form.get("title") or form["const"])) for form in forms]
    values = field.get("enum", [])
    return list(zip(values, map(str, field.get("enumNames") or values), strict=False))


def _typed(text: str, field: dict[str, Any]) -> Any:
    if field.get("type") in ("number", "integer"):
        for kind in int, float:
            try:
                if math.isfinite(number := kind(text)):
                    return number
            except (ValueError, OverflowError):
                pass
    return text
