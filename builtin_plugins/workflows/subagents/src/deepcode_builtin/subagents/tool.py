"""Runs one Task call, and words the sub-agent's report for the parent."""

from collections.abc import Mapping
from typing import Any

from deepcode_builtin.subagents import team_of
from deepcode_builtin.subagents.catalogue import GENERAL
from deepcode_builtin.subagents.child import calls_made
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.agents import Assignment, Report
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.tasks import Job, run_job
from deepcode_sdk.worktrees import isolates_background

_ = translator(__file__)
MAX_REPORT_CHARS = 60_000


async def run(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    team, prompt = team_of(ctx), arguments["prompt"]
    if not prompt.strip():
        raise ToolError("The prompt is empty. Say what the sub-agent is to do.")
    kind = team.catalogue.get(arguments.get("subagent_type") or GENERAL)
    background = arguments.get("run_in_background", kind.head.flag("background"))
    isolated = "isolation" in arguments
    isolated |= background and isolates_background(ctx.settings) and not kind.head.flag("readOnly")

    async def work(job: Job | None) -> ToolResult:
        def show(line: str) -> None:
            if job:
                job.write(line)
            if not (job and job.detached):
                ctx.progress(line)

        model = arguments.get("model", "")
        assignment = Assignment(prompt, kind.name, model=model, worktree=isolated, on_progress=show)
        report = await team.run(assignment)
        show("")
        return _result(ctx, kind.name, report)

    return await run_job(ctx, "agent", arguments.get("description") or prompt, work, background)


def _result(ctx: Context, name: str, report: Report) -> ToolResult:
    text, failed = report.text, report.outcome != "done"
    if failed:
        said = [m.text for m in report.messages if m.role == "assistant" and m.text.strip()]
        text = f"The sub-agent did not finish: {text}"
        text += f"\nIts last words: {said[-1]}" if said else ""
        text += "\nIt may have done part of its work." if report.calls else ""
    if len(text) > MAX_REPORT_CHARS:
        write_atomically(path := ctx.scratch / f"report-{report.session_id}.md", text.encode())
        text = f"{text[:MAX_REPORT_CHARS]}\n[Cut here. The whole report is in {path}]"
    text += f"\n\n{report.left.text}" if report.left else ""
    calls = calls_made(report.calls)
    tokens = _("{n:.1f}k tokens").format(n=report.tokens / 1000)
    refused = report.outcome == "denied"  # the user said stop, and meant the parent too
    return ToolResult(
        text,
        failed,
        summary=f"{name} ∙ {calls} ∙ {tokens} ∙ {report.seconds:.0f}s" if report.tokens else name,
        data={
            "status": "failed" if failed else "completed",
            "agentId": report.session_id,
            "agentType": name,
            "content": [{"type": "text", "text": text}],
            "totalToolUseCount": report.calls,
            "totalTokens": report.tokens,
            "totalDurationMs": round(1000 * report.seconds),
        },
        denied=refused,
        ends_turn=refused,
    )
