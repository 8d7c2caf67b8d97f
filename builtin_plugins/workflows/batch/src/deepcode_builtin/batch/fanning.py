"""The Batch tool. It is offered only after `/batch`, so other sessions do not pay for it."""

import asyncio
import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from deepcode_builtin.batch import USED
from deepcode_sdk import (
    Context,
    DeepCodeError,
    Display,
    Effect,
    Prompt,
    ToolError,
    ToolResult,
    tool,
)
from deepcode_sdk.agents import Agents, Assignment, Report
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import prompt_file
from deepcode_sdk.worktrees import Worktrees

_ = translator(__file__)
MAX_UNITS, MAX_REPORT_CHARS = 50, 2_000


class Unit(TypedDict):
    name: str
    prompt: str


async def start(ctx: Context, change: str) -> Prompt:
    if not change.strip():
        raise DeepCodeError(_("Say what to change, as in: /batch replace moment with date-fns"))
    await _require_clean(ctx)
    ctx.log.remember(USED, True)
    offer(ctx)
    return Prompt(change, context=(prompt_file(__file__, "plan.md").format(most=MAX_UNITS),))


def offer(ctx: Context) -> None:
    ctx.offer("batch", [batch])


def _plan(ctx: Context, arguments: Mapping[str, Any]) -> Display:
    units = (f"- **{unit['name']}**: {unit['prompt']}" for unit in arguments["units"])
    return Display("markdown", "\n".join([arguments.get("shared", ""), "", *units]).strip())


@tool(name="Batch", effects=[Effect("unknown", "write-in-cwd")], preview=_plan, deferred=True)
async def batch(
    ctx: Context,
    shared: Annotated[str, "What every agent must know."] = "",
    *,
    units: list[Unit],
) -> ToolResult:
    """Run the units of a /batch. Each gets an agent, a git worktree and a branch."""
    if ctx.parent:
        raise ToolError("Only the main session runs a batch. Do your own unit.")
    if not 0 < len(units) <= MAX_UNITS or not all(unit["prompt"].strip() for unit in units):
        raise ToolError(f"Give 1 to {MAX_UNITS} units, each with a prompt.")
    await _require_clean(ctx)
    reports = await asyncio.gather(*(_make(ctx, shared, unit) for unit in units))
    named = [(unit["name"], report) for unit, report in zip(units, reports, strict=True)]
    texts = [
        f"## {name}: {r.outcome}\n{r.text[:MAX_REPORT_CHARS]}\n{r.left.text if r.left else ''}"
        for name, r in named
    ]
    done = sum(report.outcome == "done" for report in reports)
    header = _("Unit"), _("Result"), _("Branch"), _("Files")
    return ToolResult(
        "\n\n".join([*texts, *_overlaps(named)]),
        is_error=not done,
        summary=_("{done} of {total} done").format(done=done, total=len(units)),
        display=Display("table", rows=(header, *(_row(*each) for each in named))),
    )


async def _make(ctx: Context, shared: str, unit: Unit) -> Report:
    def progress(line: str) -> None:
        ctx.progress(f"{unit['name']}: {line.rstrip()}\n")

    template = prompt_file(__file__, "unit.md")
    prompt = template.format(shared=shared, name=unit["name"], prompt=unit["prompt"])
    label = "-".join(re.findall(r"\w+", unit["name"]))[:40] or "unit"
    try:
        async with ctx.get(Agents).open(Assignment(on_progress=progress)) as agent:
            worktrees = agent.ctx.get(Worktrees)
            await worktrees.enter(f"{label}-{os.urandom(3).hex()}")
            report = await agent.run(prompt)
            return report._replace(left=await worktrees.leave(keep=False))
    except DeepCodeError as error:
        return Report("error", str(error))


def _row(name: str, report: Report) -> tuple[str, ...]:
    branch, files = (report.left.branch, report.left.files) if report.left else ("", ())
    result = _("failed") if report.outcome != "done" else _("done") if branch else _("no changes")
    return name, result, branch, str(len(files))


def _overlaps(named: list[tuple[str, Report]]) -> list[str]:
    editors: dict[str, list[str]] = {}
    for name, report in named:
        for file in report.left.files if report.left else ():
            editors.setdefault(file, []).append(name)
    lines = [f"{file}: {', '.join(names)}" for file, names in editors.items() if names[1:]]
    return ["\n".join(["Changed by several units, so merging may conflict:", *lines])] * bool(lines)


async def _require_clean(ctx: Context) -> None:
    if files := await ctx.get(Worktrees).uncommitted():
        text = _(
            "The units would not see the uncommitted changes to {files}. Commit or stash them."
        )
        raise DeepCodeError(text.format(files=", ".join(files[:5]) + ", …" * bool(files[5:])))
