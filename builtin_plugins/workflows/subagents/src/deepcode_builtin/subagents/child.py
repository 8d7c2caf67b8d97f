"""Starts a sub-agent's session, runs its turns, and passes on what its parent must hear."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from contextvars import copy_context

from attrs import evolve

from deepcode_builtin.subagents import team_of
from deepcode_builtin.subagents.casting import Casting
from deepcode_sdk import Call, Context, DeepCodeError, Session, hooks
from deepcode_sdk import protocol as p
from deepcode_sdk.agents import Assignment, Report
from deepcode_sdk.frontmatter import Document
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.text import prompt_file
from deepcode_sdk.worktrees import CURRENT, Left, Worktrees

_ = translator(__file__)
_SUBJECT_CHARS = 200


async def run_once(ctx: Context, assignment: Assignment) -> Report:
    try:
        # The place is taken first, so that an agent that waits for one costs no memory.
        async with _place(ctx, assignment), opened(ctx, assignment) as child:
            report = await child.turn(assignment.prompt)
        return report._replace(left=child.left)
    except DeepCodeError as error:
        return Report(error.outcome, str(error))


@asynccontextmanager
async def opened(ctx: Context, assignment: Assignment) -> AsyncIterator["Child"]:
    if len(ctx.lineage) > (most := ctx.settings["agents.maxDepth"]) and not assignment.internal:
        raise DeepCodeError(
            f"Sub-agents nest at most {most} deep (agents.maxDepth). Do it yourself."
        )
    casting = _casting(ctx, assignment)
    limit = {"maxTurns": max(ctx.settings["agents.maxTurns"], 1)}
    session = ctx.spawn({**limit, **casting.settings(), **assignment.settings})
    child = Child(ctx, session, assignment, casting.name)
    async with session:
        if assignment.cwd:
            child.ctx.cwd = assignment.cwd
        isolated = assignment.worktree or casting.document.text("isolation") == "worktree"
        # A mode that allows no change allows no new branch either.
        isolated &= "mutate-git-log" not in ctx.get(Permissions).mode.deny
        if isolated:
            await child.ctx.get(Worktrees).enter()
        await casting.connect(child.ctx)
        briefing = "" if assignment.internal else prompt_file(__file__, "briefing.md")
        await casting.equip(child.ctx, briefing)
        if assignment.prepare:
            assignment.prepare(child.ctx)
        if not assignment.internal:
            await hooks.fire(child.ctx, "SubagentStart", agent_type=casting.name)
        yield child
        if isolated and child.ctx.log.recall(CURRENT):
            try:
                child.left = await child.ctx.get(Worktrees).leave()
            except DeepCodeError as error:  # the answer is worth having all the same
                child.left = Left("", child.ctx.cwd, (), f"Its work is in {child.ctx.cwd}. {error}")


class Child:
    """The `SubAgent`."""

    def __init__(self, parent: Context, session: Session, work: Assignment, name: str) -> None:
        self.ctx = session.ctx
        self._parent, self._session, self._assignment, self._name = parent, session, work, name
        self._calls = self._tokens = 0
        self.left: Left | None = None
        self._show = work.on_progress or (None if work.internal else parent.progress)
        self._caller = copy_context()
        self.ctx.listen(self._hear)

    async def run(self, prompt: str) -> Report:
        async with _place(self._parent, self._assignment):
            return await self.turn(prompt)

    async def turn(self, prompt: str) -> Report:
        started, self._calls, self._tokens = time.monotonic(), 0, 0
        self._caller = copy_context()
        self._step(_("starting"))
        try:
            ended = await self._session.run(prompt)
        except asyncio.CancelledError:
            self._session.send(p.Cancel())
            await self._session.idle()
            raise
        figures = self._calls, self._tokens, time.monotonic() - started
        return Report(
            ended.outcome, ended.text, self.ctx.session_id, self.ctx.log.messages, *figures
        )

    def _hear(self, event: p.Event) -> None:
        match event:
            case p.CallStarted(call, subject):
                self._calls += 1
                self._step(f"{call.name} {subject.replace(f'{self.ctx.cwd}/', '')}")
            case p.CallFinished(call, result) if result.denied and self._counts(call):
                # Models may number their calls, and this one must not pass for the parent's.
                theirs = evolve(call, id=f"{self.ctx.session_id[:8]}-{call.id}", origin="agent")
                self._parent.emit(p.CallFinished(theirs, result))
            case p.Requested(usage=used):
                self._tokens += used.hit + used.miss + used.output
            case p.Retrying(reason):
                self._step(reason)
            case p.Notice():
                self._parent.emit(event)

    def _counts(self, denied: Call) -> bool:
        """To call a tool that it was never given is a slip, and no refusal by the user's rules."""
        return denied.name in self.ctx.tools and not self._assignment.internal

    def _step(self, text: str) -> None:
        count = [calls_made(self._calls)] * bool(self._calls)
        line = " ∙ ".join([self._name, *count, " ".join(text[:_SUBJECT_CHARS].split())]) + "\n"
        if self._show:  # progress goes to the running call, which here would be the child's own
            self._caller.run(self._show, line)


def calls_made(count: int) -> str:
    return _("1 call") if count == 1 else _("{n} calls").format(n=count)


def _place(ctx: Context, assignment: Assignment) -> AbstractAsyncContextManager[None]:
    return nullcontext() if assignment.internal else team_of(ctx).places()


def _casting(ctx: Context, work: Assignment) -> Casting:
    catalogue = team_of(ctx).catalogue
    kind = catalogue.find(work.agent) if work.role else catalogue.get(work.agent)
    document = kind.read(ctx) if kind else Document()
    changes = {"model": work.model, "maxTurns": work.max_turns, "readOnly": work.read_only}
    fields = {key: value for key, value in changes.items() if value}
    fields |= {} if work.tools is None else {"tools": list(work.tools)}
    # `Document.get` takes the first spelling of a key that it meets.
    fields |= {key: value for key, value in document.fields.items() if key not in fields}
    body = f"{document.body}\n\n{work.role}"
    return Casting(ctx, kind.name if kind else work.agent, Document(fields, body))
