"""Runs the status line commands, no more often than the settings allow."""

import asyncio
import json
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from deepcode_builtin.statusline.facts import Tally, facts
from deepcode_sdk import Context, user_scripts
from deepcode_sdk.components import Bundle, environment
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Shell
from deepcode_sdk.text import clean, printable

_ = translator(__file__)
TIMEOUT_SECONDS = 3.5  # with the time to stop it, under the 5 s that a front end waits
MAX_OUTPUT_BYTES = 16_000
MAX_PADDING = 40


class _Line:
    def __init__(self) -> None:
        self.tally, self.text, self.ran = Tally(), "", -math.inf


_lines: WeakKeyDictionary[Context, _Line] = WeakKeyDictionary()


async def render(ctx: Context) -> str:
    if ctx.settings["disableAllHooks"] or not (commands := list(_commands(ctx))):
        return ""
    if (line := _lines.get(ctx)) is None:
        line = _lines[ctx] = _Line()
        ctx.listen(line.tally.hear)
    if time.monotonic() - line.ran >= ctx.settings["statusLineDebounceMs"] / 1000:
        line.ran = time.monotonic()
        stdin = json.dumps(facts(ctx, line.tally), ensure_ascii=False, separators=(",", ":"))
        texts = await asyncio.gather(*(_run(ctx, *each, stdin) for each in commands))
        line.text = "\n".join(filter(None, texts))
    return line.text


def _commands(ctx: Context) -> Iterator[tuple[Mapping[str, Any], Bundle | None]]:
    if written := ctx.settings["statusLine"]:
        yield {"command": written} if isinstance(written, str) else written, None
    for bundle in ctx.registry.all(Bundle).values():
        for part in bundle.parts.get("statusLines", ()):
            yield part if isinstance(part, Mapping) else {"command": str(part)}, bundle


async def _run(ctx: Context, written: Mapping[str, Any], bundle: Bundle | None, stdin: str) -> str:
    text, padding = written.get("command"), written.get("padding")
    if not isinstance(text, str) or written.get("type", "command") != "command":
        ctx.notify(
            _('statusLine must be written as {"type": "command", "command": "…"}.'), "warning"
        )
        return ""
    variables = {**environment(ctx.settings, bundle), "CLAUDECODE": "1"}
    finished = await ctx.get(Shell).run(
        user_scripts.command(text, ctx.project, variables),
        input=f"{clean(stdin)}\n".encode(),
        timeout=TIMEOUT_SECONDS,
        limit=MAX_OUTPUT_BYTES,
    )
    problem = finished.stderr.strip()[-300:] if finished.code and not finished.stdout else ""
    if finished.stopped:
        problem = _("it did not finish within {n:g} s").format(n=TIMEOUT_SECONDS)
    if problem:
        warning = _("The status line command failed: {problem}").format(problem=problem)
        ctx.notify(printable(warning), "warning")
    margin = " " * min(padding, MAX_PADDING) if isinstance(padding, int) else ""
    return "\n".join(margin + row for row in finished.stdout.rstrip().splitlines())
