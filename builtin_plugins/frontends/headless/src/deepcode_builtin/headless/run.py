"""Runs one turn, prints it in the format asked for, and gives the exit code."""

import asyncio

from deepcode_builtin.headless.output import Stdout
from deepcode_builtin.headless.piped import whole_prompt
from deepcode_builtin.headless.report import Process, Report, check_flags
from deepcode_sdk import App, Settings, i18n


def run(app: App, settings: Settings) -> int:
    i18n.follow(settings)
    check_flags(settings)
    prompt = whole_prompt(settings.options)

    async def answer(process: Process) -> int:
        session = app.session(settings)
        report = Report(process, session)
        async with session:
            await session.run(prompt)
            return report.code

    with Stdout() as stdout:
        return asyncio.run(Process(stdout).supervise(answer))
