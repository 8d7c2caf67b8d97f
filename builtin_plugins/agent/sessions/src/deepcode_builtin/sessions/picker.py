"""`/resume`, `/continue`, `/sessions` and `/rename`: choosing a session, and what to do with it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from deepcode_builtin.sessions import wording
from deepcode_sdk import Choice, Context, DeepCodeError, Question
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Match, Saved, Sessions, switch

_ = translator(__file__)
MAX_FOUND = 200


async def resume(ctx: Context, words: str) -> str | None:
    session = await _choose(ctx, words, _("Resume a session"))
    return await go_on(ctx, session) if session else None


async def latest(ctx: Context, arguments: str) -> str | None:
    return await go_on(ctx, (await _others(ctx))[0])


async def manage(ctx: Context, words: str) -> str | None:
    sessions = ctx.get(Sessions)
    if (session := await _choose(ctx, words, _("Sessions"))) is None:
        return None
    actions = [
        Choice("resume", _("Resume it")),
        Choice("fork", _("Go on in a copy")),
        Choice("rename", _("Rename it")),
        Choice("export", _("Export it as Markdown")),
        Choice("delete", _("Delete it")),
    ]
    match await pick(ctx, wording.title(session), wording.facts(session), actions):
        case "resume":
            return await go_on(ctx, session)
        case "fork":
            return move(ctx, await asyncio.to_thread(sessions.fork, session), forked=True)
        case "rename":
            return await _rename(ctx, session, "")
        case "export":
            from deepcode_builtin.sessions.export import save

            return await save(ctx, session, "", full=False)
        case "delete":
            sure = [Choice("no", _("Keep it")), Choice("yes", _("Delete it"))]
            if await pick(ctx, wording.title(session), _("This cannot be undone."), sure) == "yes":
                await asyncio.to_thread(sessions.delete, session)
                return _("Deleted: {title}").format(title=wording.title(session))
    return None


async def rename(ctx: Context, title: str) -> str | None:
    return await _rename(ctx, ctx.get(Sessions).current(), title)


async def go_on(ctx: Context, session: Saved) -> str | None:
    """Move to a session or, as it can have only one writer, offer a copy of it."""
    sessions = ctx.get(Sessions)
    if session.id == ctx.session_id:
        return _("You are in that session.")
    next(sessions.records(session), None)  # a newer format is refused before this session ends
    if await asyncio.to_thread(sessions.ask_for, session):
        return move(ctx, session)
    text = _("It is open in another DeepCode, and only one can write to it.")
    fork = Choice("fork", _("Go on in a copy"), _("The other one goes on undisturbed."))
    if await pick(ctx, wording.title(session), text, [fork, Choice("no", _("Cancel"))]) == "fork":
        return move(ctx, await asyncio.to_thread(sessions.fork, session), forked=True)
    return None if ctx.interactive else text


def move(ctx: Context, session: Saved, forked: bool = False) -> str | None:
    if not ctx.interactive:
        return _("To go on: {command}").format(command=f"deepcode --resume {session.id}")
    switch(ctx, "fork" if forked else "resume", session.id)
    return None


async def pick(ctx: Context, title: str, text: str, choices: Sequence[Choice]) -> str | None:
    answer = await ctx.ask(Question(text, tuple(choices), title))
    return answer.choices[0] if answer and answer.choices else None


async def _rename(ctx: Context, session: Saved, title: str) -> str | None:
    if not title and not ctx.interactive:
        raise DeepCodeError(_("Give the title too: /rename Fix the login form"))
    if not title:
        answer = await ctx.ask(Question(_("The new title:"), draft=session.title))
        if answer is None:
            return None
        title = answer.text
    ctx.get(Sessions).rename(session, title)
    return _("Renamed to: {title}").format(title=" ".join(title.split()))


async def _others(ctx: Context) -> list[Saved]:
    listed = await asyncio.to_thread(ctx.get(Sessions).list)
    if others := [session for session in listed if session.id != ctx.session_id]:
        return others
    raise DeepCodeError(_("This project has no other session."))


async def _choose(ctx: Context, words: str, title: str) -> Saved | None:
    """The session that `words` name, or the one that the user picks of those that hold them."""
    sessions = ctx.get(Sessions)
    if words:
        found = None
        with suppress(DeepCodeError):
            found = await asyncio.to_thread(sessions.find, words)
        if found and found.folder == sessions.current().folder:
            return found
        if found and found.id.startswith(words):
            raise DeepCodeError(
                _("That session belongs to {project}.").format(project=found.project)
            )
        matches = await asyncio.to_thread(sessions.search, words, False, MAX_FOUND)
        matches = [match for match in matches if match.session.id != ctx.session_id]
    else:
        matches = [Match(s, wording.exchange(s.prompt, s.answer)) for s in await _others(ctx)]
    if not matches:
        text = _(
            "No other session here matches {words}. For all projects: deepcode sessions search"
        )
        raise DeepCodeError(text.format(words=words))
    if not ctx.interactive:
        raise DeepCodeError(_("Nobody is here to choose. See: deepcode sessions list"))
    rows = zip(matches, wording.facts_of(match.session for match in matches), strict=True)
    choices = [Choice(s.id, wording.title(s), facts, preview=text) for (s, text), facts in rows]
    chosen = await pick(ctx, title, "", choices)
    return next((match.session for match in matches if match.session.id == chosen), None)
