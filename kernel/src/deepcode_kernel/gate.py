"""The one way to run a tool: prepare, validate, derive effects, judge, ask, run, log."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING

from attrs import evolve

from deepcode_kernel.contracts import Approver, Policy
from deepcode_kernel.declarations import Tool
from deepcode_kernel.dispatch import fail_closed, strictest
from deepcode_kernel.errors import DeepCodeError, ToolError, describe
from deepcode_kernel.log import INTERRUPTED
from deepcode_kernel.protocol import CallFinished, CallStarted
from deepcode_kernel.values import Call, Effect, Message, ToolCall, ToolResult, Verdict

if TYPE_CHECKING:
    from deepcode_kernel.context import Context

MAX_CONCURRENT_CALLS = 64
MAX_RESULT_CHARS = 400_000
CANCEL_GRACE_SECONDS = 5
_NOT_RUN = ToolResult("Not run: the turn was stopped first.", True, summary="not run")
current_call: ContextVar[str] = ContextVar("current_call", default="")


async def run_one(ctx: Context, call: Call) -> ToolResult:
    """Run a call that a plugin makes. It is logged, but is no part of the history."""
    return await _finish(ctx, *await _prepare(ctx, call))


async def run_batch(ctx: Context, calls: Sequence[ToolCall]) -> list[ToolResult]:
    """Run the model's calls, and append a result for each, in order, whatever happens."""
    tasks: list[asyncio.Task[ToolResult]] = []
    results: list[ToolResult] = []

    def log(result: ToolResult) -> None:
        call_id = calls[len(results)].id
        results.append(result)
        shown = Message("tool", call_id=call_id, summary=result.summary, display=result.display)
        ctx.log.append(
            evolve(shown, text=result.text, is_error=result.is_error, images=result.images)
        )

    async def drain() -> None:
        for task in tasks[len(results) :]:
            await asyncio.wait([task])  # unlike `await task`, it lets a stopped tool answer
            log(_outcome(task))

    try:
        for written in calls:
            call, problem = await _prepare(ctx, *_parse(written))
            tool = ctx.tools.get(call.name)
            alone = tool is not None and not tool.read_only
            if alone or len(tasks) - len(results) >= MAX_CONCURRENT_CALLS:
                await drain()
            if any(result.ends_turn for result in results):
                break
            tasks.append(asyncio.create_task(_finish(ctx, call, problem)))
            if alone:
                await drain()
        await drain()
    finally:
        try:
            if running := [task for task in tasks if task.cancel()]:
                await asyncio.wait(running, timeout=CANCEL_GRACE_SECONDS)
            for index in range(len(results), len(calls)):
                log(_outcome(tasks[index]) if index < len(tasks) else _NOT_RUN)
        finally:
            ctx.log.settle()
    return results


def _outcome(task: asyncio.Task[ToolResult]) -> ToolResult:
    return task.result() if task.done() and not task.cancelled() else ToolResult(INTERRUPTED, True)


def _parse(written: ToolCall) -> tuple[Call, str]:
    problem = written.fault
    try:
        arguments = json.loads(written.arguments or "{}")
        if isinstance(arguments, dict):
            return Call(written.id, written.name, arguments), problem
        problem = problem or "The arguments must be a JSON object."
    except (ValueError, RecursionError) as error:
        problem = problem or f"The arguments are not valid JSON ({error}). Send the call again."
    return Call(written.id, written.name, {}), problem


async def _prepare(ctx: Context, call: Call, problem: str = "") -> tuple[Call, str]:
    """Return the call as plugins want it, and why it cannot run, if it cannot."""
    if problem:
        return call, problem
    try:
        prepared = await ctx.hook("deepcode_prepare_call", call=_by_real_name(ctx, call))
        return _by_real_name(
            ctx, evolve(prepared, id=call.id, origin=call.origin, ask=call.ask)
        ), ""
    except DeepCodeError as error:
        return call, str(error)


def _by_real_name(ctx: Context, call: Call) -> Call:
    tool = ctx.registry.find(Tool, call.name)
    return evolve(call, name=tool.name) if tool else call


async def _finish(ctx: Context, call: Call, problem: str) -> ToolResult:
    tool = ctx.registry.find(Tool, call.name)
    ctx.emit(CallStarted(call, str(call.arguments.get(tool.subject, "")) if tool else ""))
    token, started = current_call.set(call.id), time.monotonic()
    result = ToolResult(INTERRUPTED, True, summary="interrupted")
    try:
        if problem:
            raise ToolError(problem)
        if tool is None:
            from difflib import get_close_matches

            within = [name for name in ctx.tools if name.lower() in call.name.lower()]
            similar = within or get_close_matches(call.name, ctx.tools, 3, 0.5) or [*ctx.tools][:30]
            raise ToolError(f"There is no tool {call.name!r}. Did you mean: {', '.join(similar)}?")
        call, verdict = await _permit(ctx, tool, call)
        if verdict.decision == "allow":
            result = await _run(ctx, tool, call)
        else:
            text = f"Permission denied. {verdict.reason}"
            result = ToolResult(text, True, denied=True, ends_turn=verdict.ends_turn)
    except Exception as error:
        result = _failure(call, error)
    finally:
        current_call.reset(token)
        result = _bounded(result, call.notes)
        ctx.emit(CallFinished(call, result))
    status = "denied" if result.denied else "error" if result.is_error else "ok"
    seconds = round(time.monotonic() - started, 3)
    ctx.log.note(
        "call", id=call.id, tool=call.name, origin=call.origin, status=status, seconds=seconds
    )
    return result


async def _permit(ctx: Context, tool: Tool, call: Call) -> tuple[Call, Verdict]:
    call = _with_effects(ctx, tool, call)
    verdict = await _judge(ctx, call)
    if verdict.decision == "allow" and verdict.arguments is not None:  # allowed only as amended
        call = _with_effects(ctx, tool, evolve(call, arguments=verdict.arguments))
        verdict = await _judge(ctx, call)
        if verdict.decision == "allow" and verdict.arguments not in (None, call.arguments):
            verdict = Verdict("ask", "A reviewer keeps changing this call.")
    if verdict.decision != "ask":
        return call, verdict
    approver = ctx.find(Approver)
    if approver is None or not call.ask:
        return call, Verdict("deny", f"{verdict.reason} Nobody can be asked for approval.")
    asked = time.monotonic()
    answer = await approver.approve(call, verdict)
    seconds = round(time.monotonic() - asked, 3)
    ctx.log.note("approval", id=call.id, tool=call.name, decision=answer.decision, seconds=seconds)
    if answer.decision == "allow" and answer.arguments is not None:
        notes = (*call.notes, f"The user changed the arguments to: {json.dumps(answer.arguments)}")
        call = _with_effects(ctx, tool, evolve(call, arguments=answer.arguments, notes=notes))
        if (again := await _judge(ctx, call)).decision == "deny":
            return call, again
    return call, answer


def _with_effects(ctx: Context, tool: Tool, call: Call) -> Call:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    schema = tool.spec.parameters
    kind = validators.validator_for(schema, Draft202012Validator)
    # An empty registry: a schema must not make us fetch the addresses in its `$ref`s.
    error = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(call.arguments))
    if error:
        where = f" at {error.json_path.removeprefix('$.')}" if error.path else ""
        raise ToolError(
            f"Invalid arguments for {tool.name}{where}: {_shortened(error.message, 400)}"
        )
    effects = tool.effects(ctx, call.arguments) if tool.effects else [Effect("unknown")]
    return evolve(call, effects=tuple(effects))


async def _judge(ctx: Context, call: Call) -> Verdict:
    """The strictest verdict of the policy and the guards, here and in every ancestor."""
    verdicts: list[Verdict] = []
    for session in ctx.lineage:
        policy, seconds = session.find(Policy), session.settings["guardTimeoutSeconds"]
        if policy is None:
            return Verdict("deny", "No permission policy is enabled. See: deepcode plugin list")
        if call.name not in session.tools:
            return Verdict("deny", f"{call.name} is turned off in this session.")
        plugin = session.registry.services[Policy][0]
        verdict = await fail_closed(plugin, seconds, policy.judge, call)
        if verdict is None or verdict.decision == "deny":
            return verdict or Verdict("deny", "Nothing allows this call.")
        verdicts += [verdict, *await session.registry.hooks.guards(session, call, seconds)]
    return strictest(verdicts)


async def _run(ctx: Context, tool: Tool, call: Call) -> ToolResult:
    await ctx.hook("deepcode_before_call", call=call)
    if not tool.read_only:
        ctx.log.sync()  # after a power cut, the log must show that this may have run
    try:
        result = await tool.run(ctx, call.arguments)
    except Exception as error:
        result = _failure(call, error)
    changed: ToolResult = await ctx.hook("deepcode_after_call", call=call, result=result)
    return changed


def _failure(call: Call, error: Exception) -> ToolResult:
    expected = isinstance(error, DeepCodeError)
    return ToolResult(str(error) if expected else f"{call.name} failed: {describe(error)}", True)


def _bounded(result: ToolResult, notes: Sequence[str]) -> ToolResult:
    text = "\n".join([_shortened(result.text, MAX_RESULT_CHARS), *(f"[{n}]" for n in notes)])
    return result if text == result.text else evolve(result, text=text)


def _shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}[… {len(text) - limit:,} characters cut …]{text[-limit // 2 :]}"
