"""Runs one Task call, and words the sub-agent's report for the parent."""

from collections.abc import Mapping
from typing import Any

from deepcode_builtin.subagents import team_of
from deepcode_builtin.subagents.catalogue import GENERAL
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.agents import Assignment, Report
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import write_atomically

_ = translator(__file__)
MAX_REPORT_CHARS = 60_000


async def run(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    team, prompt = team_of(ctx), arguments["prompt"]
    if not prompt.strip():
        raise ToolError("The prompt is empty. Say what the sub-agent is to do.")
    kind = team.catalogue.get(arguments.get("subagent_type") or GENERAL)
    model, isolated = arguments.get("model", ""), "isolation" in arguments
    assignment = Assignment(prompt, kind.name, model=model, worktree=isolated)
    return _result(ctx, kind.name, await team.run(assignment))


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
    calls = _("1 call") if report.calls == 1 else _("{n} calls").format(n=report.calls)
    tokens = _("{n:.1f}k tokens").format(n=report.tokens / 1000)
    refused = report.outcome == "denied"  # the user said stop, and meant the parent too
    return ToolResult(
        text,
        failed,
        summary=f"{name} · {calls} · {tokens} · {report.seconds:.0f}s" if report.tokens else name,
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
