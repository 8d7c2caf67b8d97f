"""Runs one Bash call, and words its result."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.i18n import translator
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.shell import Command, Finished, Shell, prune_logs, script, without_colours
from deepcode_sdk.tasks import Job, run_job
from deepcode_sdk.worktrees import workspace

_ = translator(__file__)

# The command arrives on stdin: an argument has a size limit, and `pkill -f` would match it. Its
# two outputs share stdout, which keeps their order and frees stderr to report the last directory.
_WRAPPER = (
    "IFS= read -r -d '' __command; exec </dev/null 97>&2 2>&1; "
    "__leave() { printf '\\0%s\\0' \"$PWD\" >&97; return $1; }; "
    "trap '{ __leave; } 2>/dev/null' EXIT; "
    'eval "$__command"; { __leave $?; } 2>/dev/null'
)
_WANTS_TERMINAL = re.compile(
    r"/dev/tty|not a (?:tty|terminal)|terminal is required|terminal prompts disabled|EOFError"
    r"|empty commit message|inappropriate ioctl",
    re.IGNORECASE,
)
# For these, 1 is an answer: nothing matched, or the files differ.
_ANSWERS_WITH_1 = re.compile(r"(?:[^;&\n]*\|)?\s*(?:[ef]?grep|rg|diff|cmp|git grep)\s[^;&|\n]*")


async def run(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    text, cwd = arguments["command"], _directory(ctx)
    if not text.strip() or "\0" in text:
        raise ToolError("The command is empty or holds a NUL character.")
    work, title = partial(_work, ctx, arguments, cwd), arguments.get("description") or text
    return await run_job(ctx, "command", title, work, arguments.get("run_in_background", False))


async def _work(
    ctx: Context, arguments: Mapping[str, Any], cwd: Path, job: Job | None
) -> ToolResult:
    text, seconds = arguments["command"], _seconds(ctx, arguments.get("timeout"))
    log, watched = ctx.scratch / f"bash-{os.urandom(4).hex()}.log", not (job and job.detached)
    command = Command(script(_WRAPPER), cwd, {"PWD": str(cwd)})
    sandbox = ctx.find(Sandbox)
    enclosed = await sandbox.enclose(command, arguments) if sandbox else None
    finished = await ctx.get(Shell).run(
        enclosed.command if enclosed else command,
        input=text.encode(errors="replace"),
        timeout=seconds,
        limit=max(ctx.settings["bash.maxOutputBytes"], 100),
        log=log if watched else None,
        on_output=ctx.progress if watched else None,
        survive_cancel=True,
        job=job,
    )
    complaint, *reports = finished.stderr.split("\0")
    output = without_colours(complaint + finished.stdout)
    finished = finished._replace(stdout=output)
    notes = list(_notes(finished, seconds, log))
    if enclosed:
        notes += await enclosed.explain(finished)
    if job and job.detached:  # the job has the output, and the session has moved on
        output = complaint
    elif reports[1:] and not finished.stopped and (last := Path(reports[-2])) != cwd:
        last = enclosed.outside(last) if enclosed else last
        if last.is_absolute() and os.path.isdir(last):
            ctx.cwd = last.resolve()
            notes.append(f"The directory is now {ctx.cwd}")
    if log.exists():
        prune_logs(log)
    answered = finished.code == 1 and _ANSWERS_WITH_1.fullmatch(text.strip())
    quiet = "[Exit code 0]" if job and job.detached else "(no output)"
    return ToolResult(
        "\n".join(filter(None, [output, *(f"[{note}]" for note in notes)])) or quiet,
        is_error=bool(finished.stopped or (finished.code and not answered)),
        summary=_summary(finished),
        data={
            "stdout": output,
            "stderr": "",
            "interrupted": bool(finished.stopped),
            "exitCode": finished.code,
        },
    )


def _directory(ctx: Context) -> Path:
    if os.path.isdir(cwd := ctx.cwd):
        return cwd
    ctx.cwd = workspace(ctx)
    raise ToolError(
        f"Not run: the directory {cwd} no longer exists. It is now {ctx.cwd}. "
        "Check the command's relative paths and send it again."
    )


def _seconds(ctx: Context, asked: float | None) -> float:
    default: int = ctx.settings["bash.defaultTimeoutMs"]
    most: int = max(ctx.settings["bash.maxTimeoutMs"], default)
    return min(asked if asked and asked > 0 else default, most) / 1000


def _notes(finished: Finished, seconds: float, log: Path) -> Iterator[str]:
    if finished.stopped == "timeout":
        yield (
            f"Timed out after {seconds:g} s, and stopped. Give a larger timeout (in milliseconds), "
            "or use run_in_background if it is meant to keep running."
        )
    elif finished.stopped:
        yield "Interrupted by the user. It may have done part of its work."
    elif finished.code:
        yield f"Exit code {finished.code}"
        if _WANTS_TERMINAL.search(finished.stdout):
            yield "There is no terminal, editor or input. Give answers as flags or through a pipe."
    if finished.omitted and log.exists():
        yield f"The output is saved in {log}. Search it with Grep or Read."
    if finished.lingering:
        where = f" Their output goes to {log}" if log.exists() else ""
        yield f"Processes that it started are still running, until the session ends.{where}"


def _summary(finished: Finished) -> str:
    if finished.stopped:
        return _("timed out") if finished.stopped == "timeout" else _("interrupted")
    return _("exit code {code}").format(code=finished.code) if finished.code else ""
