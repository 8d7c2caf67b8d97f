"""Fires the events of a session and its turns, and carries out what their hooks say."""

import asyncio

from attrs import evolve

from deepcode_builtin.hooks.runner import transcript
from deepcode_builtin.hooks.session import of
from deepcode_sdk import Context, DeepCodeError, Prompt, Reply
from deepcode_sdk.i18n import translator
from deepcode_sdk.schedules import session_crons
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.skills import Skills
from deepcode_sdk.tasks import Tasks
from deepcode_sdk.text import new_uuid

_ = translator(__file__)
CLOSING_SECONDS = 1.5


async def session_start(ctx: Context) -> None:
    """The user can type meanwhile: the first prompt or call waits for these hooks."""
    hooks, options = of(ctx), ctx.settings.options
    if not ctx.parent and hooks.hooks("SessionStart"):
        resumed = "resume" if "resume" in options or "continue" in options else "startup"
        source = options.get("switched") or ("fork" if "fork_session" in options else resumed)
        hooks.starting = hooks.later(_started(ctx, source))


async def _started(ctx: Context, source: str) -> None:
    hooks = of(ctx)
    outcome = await hooks.fire("SessionStart", {"source": source})
    hooks.watch.heed(outcome.output)
    if not ctx.interactive and source != "compact":
        hooks.opening = str(outcome.output.get("initialUserMessage") or "")
    if outcome.output.get("reloadSkills") and (skills := ctx.find(Skills)):
        skills.reload()
    if (title := outcome.output.get("sessionTitle")) and (sessions := ctx.find(Sessions)):
        sessions.rename(sessions.current(), str(title))


async def session_end(ctx: Context) -> None:
    if not ctx.parent:
        hooks = of(ctx)
        if hooks.unfinished:
            await asyncio.wait(hooks.unfinished, timeout=CLOSING_SECONDS)
        await hooks.fire("SessionEnd", {"reason": hooks.leaving})


async def prompt_submitted(ctx: Context, prompt: Prompt) -> Prompt | None:
    hooks = of(ctx)
    hooks.blocks = 0
    if ctx.parent or prompt.handled:
        return None
    await hooks.started()
    hooks.prompt_id, hooks.halt = new_uuid(), None
    outcome = await hooks.fire("UserPromptSubmit", {"prompt": prompt.text})
    halt, hooks.halt = hooks.halt, None
    if reason := outcome.reason if outcome.decision == "deny" else halt:
        raise DeepCodeError(_("The prompt was not sent. {reason}").format(reason=reason))
    opening, hooks.opening = hooks.opening, ""
    return evolve(prompt, text=f"{opening}\n\n{prompt.text}") if opening else None


async def before_step(ctx: Context) -> list[str]:
    hooks = of(ctx)
    if not ctx.parent:
        await hooks.watch.look()
    if hooks.halt is not None:
        hooks.say(hooks.halt, "warning")
        raise DeepCodeError(hooks.halt, "done")
    texts = list(hooks.context)
    hooks.context.clear()
    return texts


async def stopping(ctx: Context, reply: Reply) -> list[str] | None:
    hooks, event = of(ctx), "SubagentStop" if ctx.parent else "Stop"
    # A reply that was cut off is continued, and a plugin's own child session is no sub-agent.
    if reply.finish == "length" or (ctx.parent and not hooks.agent) or not hooks.hooks(event):
        return None
    tasks = ctx.find(Tasks)
    fields = {
        "stop_hook_active": hooks.blocks > 0,
        "last_assistant_message": reply.text,
        "background_tasks": [
            {"id": job.id, "type": job.kind, "status": job.status, "description": job.title}
            for job in (tasks.jobs() if tasks else ())
            if job.status == "running"
        ],
        "session_crons": session_crons(ctx),
        **({"agent_transcript_path": transcript(ctx)} if ctx.parent else {}),
    }
    outcome = await hooks.fire(event, fields)
    if hooks.halt is not None:
        hooks.say(hooks.halt, "warning")
    elif outcome.decision == "deny" and hooks.may_block(outcome.reason):
        hooks.say(outcome.reason)
        return [outcome.reason]
    return None


async def pre_compact(ctx: Context, trigger: str, focus: str) -> str:
    """What the hooks print is for the summary, and not for the next step."""
    hooks = of(ctx)
    waiting = len(hooks.context)
    outcome = await hooks.fire("PreCompact", {"trigger": trigger, "custom_instructions": focus})
    added = [hooks.context.pop() for _text in range(len(hooks.context) - waiting)]
    if outcome.decision == "deny":
        raise DeepCodeError(outcome.reason)
    return "\n".join(reversed(added))


async def post_compact(ctx: Context, trigger: str, summary: str) -> None:
    await of(ctx).fire("PostCompact", {"trigger": trigger, "compact_summary": summary})
    if not ctx.parent:
        await _started(ctx, "compact")
