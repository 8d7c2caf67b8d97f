"""Puts a `Question` to the user with the means that every editor has.

A choice becomes a permission request. Words, several choices at once and long lists go in the
chat: the editor's prompt ends, and its next one is the answer.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from deepcode_builtin.acp import displays, signin
from deepcode_builtin.acp.client import Client, Json
from deepcode_builtin.acp.transcript import Transcript, described, shown
from deepcode_sdk import Choice, Context, Question, to_plain
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Answer, Asked

_ = translator(__file__)
MAX_BUTTONS = 12
_REFUSALS = ("no", "reject", "cancel", "later")


class Questions:
    def __init__(
        self,
        client: Client,
        session_id: str,
        transcript: Transcript,
        next_message: Callable[[], Awaitable[str]],
    ) -> None:
        self._client, self._id = client, session_id
        self._transcript, self._next_message = transcript, next_message

    async def put(self, ctx: Context, asked: Asked) -> Answer:
        question, whole = asked.question, self._client.draws_questions
        if question.secret and not whole:  # the editor would keep it with the chat
            self._transcript.notice(f"{_('A secret cannot be entered here.')} {signin.advice()}")
            return Answer(asked.id)
        if not whole and (question.multiple or not 0 < len(question.choices) <= MAX_BUTTONS):
            return await self._in_chat(asked)
        answer = await self._request(ctx, asked)
        wordy = any(c.takes_text for c in question.choices if c.id in answer.choices)
        if wordy and not whole and not question.call:
            self._transcript.say(_("Type your answer as the next message."))
            return Answer(asked.id, answer.choices, await self._next_message())
        return answer

    async def _in_chat(self, asked: Asked) -> Answer:
        question = asked.question
        choices = [choice for choice in question.choices if not choice.takes_text]
        parts = [
            displays.escaped(question.text),
            displays.markdown(question.display) if question.display else "",
            "\n".join(f"{n}. {displays.escaped(_name(c))}" for n, c in enumerate(choices, 1)),
            _("Reply with numbers, such as 1, 2, or in your own words.")
            if choices
            else _("Type your answer as the next message."),
        ]
        self._transcript.say("\n\n".join(filter(None, parts)))
        text = await self._next_message()
        numbered = {str(number): choice.id for number, choice in enumerate(choices, 1)}
        words = re.findall(r"[^\s,，、]+", text)
        if words and all(word in numbered for word in words):
            return Answer(asked.id, tuple(numbered[word] for word in words))
        return Answer(asked.id, text=text)

    async def _request(self, ctx: Context, asked: Asked) -> Answer:
        question, whole = asked.question, self._client.draws_questions
        name, fields = question.call.id if question.call else asked.id, _card(ctx, question)
        own = name not in self._transcript.running
        if own:
            self._transcript.start(name, fields)
        choices = [c for c in question.choices if whole or c.id != "edit"]
        options = [
            {"optionId": c.id, "name": _name(c), "kind": _kind(question, c)} for c in choices
        ]
        params = {"sessionId": self._id, "toolCall": {"toolCallId": name, **fields}}
        meta = {"_meta": {"deepcode": {"question": to_plain(question)}}} if whole else {}
        answer = Answer(asked.id)
        try:
            given = await self._client.request(
                "session/request_permission", **params, options=options, **meta
            )
            answer = _answer(asked.id, {c.id for c in choices}, given or {})
        finally:
            refused = not (answer.choices or answer.text) or set(answer.choices) & {*_REFUSALS}
            if own:
                self._transcript.change(name, status="failed" if refused else "completed")
            elif not refused:
                self._transcript.change(name, status="in_progress")
        return answer


def _card(ctx: Context, question: Question) -> Json:
    text = [displays.text_content(displays.escaped(question.text))] if question.text else []
    if call := question.call:
        more = shown(ctx, call, question.display, proposed=True) if question.display else {}
        content = [*more.get("content", ()), *text]
        return {**described(ctx, call), **more, "status": "pending", "content": content}
    drawn = [displays.markdown(question.display)] if question.display else []
    content = [*text, *map(displays.text_content, drawn)]
    title = question.title or question.text
    return {"title": title, "kind": "other", "status": "pending", "content": content}


def _name(choice: Choice) -> str:
    described = choice.description and not choice.takes_text
    return f"{choice.label} — {choice.description}" if described else choice.label


def _kind(question: Question, choice: Choice) -> str:
    if choice.id in _REFUSALS:
        return "reject_once"
    return "allow_always" if question.call and choice.id not in ("yes", "edit") else "allow_once"


def _answer(name: str, offered: set[str], given: Mapping[str, Any]) -> Answer:
    """Anything but an offered choice, or words, dismisses the question."""
    match given:
        case {"_meta": {"deepcode": {"choices": list(ids), "text": str(text)}}}:
            return Answer(name, tuple(i for i in map(str, ids) if i in offered), text)
        case {"outcome": {"outcome": "selected", "optionId": str(chosen)}} if chosen in offered:
            return Answer(name, (chosen,))
    return Answer(name)
