"""One run: an agent works on a fresh copy through the meter, and then the check judges it."""

import asyncio
import shlex
import time
from pathlib import Path
from typing import Literal, NamedTuple

from deepcode_builtin.eval.agents import Agent
from deepcode_builtin.eval.listener import listen
from deepcode_builtin.eval.meter import Meter
from deepcode_builtin.eval.results import Result
from deepcode_builtin.eval.task import Task
from deepcode_builtin.eval.workplace import Run, Walls, fresh
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import ModelChoice
from deepcode_sdk.shell import Finished, without_colours
from deepcode_sdk.text import gist

_ = translator(__file__)


class Trial(NamedTuple):
    result: Result
    files: dict[str, bytes]


async def attempt(
    walls: Walls, task: Task, agent: Agent, choice: ModelChoice, meter: Meter
) -> Trial:
    async with fresh(walls, task) as place:
        await place.commit()
        stdin = place.prompt_file if agent.takes_stdin else Path("/dev/null")
        async with listen(meter.handle) as port:
            agent = agent.filled(
                prompt=task.prompt,
                model=choice.model.id,
                effort=choice.effort,
                url=f"http://127.0.0.1:{port}",
                key=meter.token,
            )
            async with place.for_agent(agent.commands[0][0], agent.variables, port) as run:
                started = time.monotonic()
                worked = await _work(run, agent, stdin, task.timeout, meter.stop)
                seconds = time.monotonic() - started
        logs = {"agent.log": worked.stdout + worked.stderr, "check.log": "", "changes.diff": ""}
        outcome: Literal["pass", "fail", "void"] = "void"
        if not (note := _why_void(meter, worked)):
            checked, logs["changes.diff"] = await place.check()
            logs["check.log"] = checked.stdout + checked.stderr
            outcome, note = "pass" if passed(checked) else "fail", _remark(meter, worked, checked)
    result = Result(
        outcome,
        note,
        round(seconds, 2),
        worked.code,
        meter.spend._asdict(),
        len(meter.calls),
        sum(meter.calls.values()),
        meter.estimated,
        tuple(sorted(meter.models)),
    )
    files = {name: text.encode(errors="replace") for name, text in logs.items()}
    return Trial(result, {**files, "request.json": meter.longest})


def passed(checked: Finished) -> bool:
    return checked.code == 0 and not checked.stopped


async def _work(
    run: Run, agent: Agent, stdin: Path, seconds: float, stop: asyncio.Event
) -> Finished:
    commands = " && ".join(map(shlex.join, agent.commands))
    working = asyncio.ensure_future(run(f"{{ {commands}; }} <{shlex.quote(str(stdin))}", seconds))
    stopping = asyncio.ensure_future(stop.wait())
    try:
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopping.cancel()
        working.cancel()
        await asyncio.wait([working])
    return working.result()


def _why_void(meter: Meter, worked: Finished) -> str:
    """Decided before the check has run, so that it cannot favour either verdict."""
    if meter.reason == "halted":
        return _("The evaluation was stopped.")
    if meter.outage:
        return _("The service failed: {reason}").format(reason=meter.outage)
    if not meter.spend.requests:
        said = gist(without_colours(worked.stdout + worked.stderr)[-300:], 300)
        text = _("The agent never reached the model (exit code {code}). {said}")
        return text.format(code=worked.code, said=said).strip()
    return ""


def _remark(meter: Meter, worked: Finished, checked: Finished) -> str:
    if meter.reason == "steps":
        return _("stopped at the step limit")
    if worked.stopped:
        return _("stopped at the time limit")
    if checked.stopped:
        return _("the check timed out")
    return _("exit code {code}").format(code=worked.code) if worked.code else ""
