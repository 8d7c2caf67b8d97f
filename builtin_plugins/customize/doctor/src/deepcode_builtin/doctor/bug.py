"""`/bug`: a report for the user to read and pass on. It holds nothing of the conversation."""

import json
import time
from collections import Counter

from deepcode_builtin.doctor import report, troubles
from deepcode_builtin.doctor.checks import version_line
from deepcode_sdk import Context
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.text import clean

_ = translator(__file__)
_PUBLIC_TEXTS = ("model", "language", MODE)


async def write(ctx: Context, arguments: str) -> str:
    results = await report.examine(ctx)
    # What is well in other plugins' checks may be private, as the balance is.
    problems = [
        f"{check.name}: {finding.text}"
        for check, findings in results
        for finding in findings
        if finding.status != "ok" or check.name in ("plugins", "programs", "terminal")
    ]
    roles = Counter(message.role for message in ctx.log.messages)
    calls = Counter(call.name for message in ctx.log.messages for call in message.calls)
    sections = {
        "What went wrong": [arguments.strip() or "(Say what you did and what you expected.)"],
        "Version": [version_line()],
        "Latest errors": list(troubles.get(ctx, ())),
        "Checks": problems,
        "Settings": [_setting(ctx, key) for key in ctx.settings.declared if _is_set(ctx, key)],
        "Messages and calls": [f"{name}: {n}" for name, n in (*roles.items(), *calls.items())],
    }
    text = "# DeepCode bug report\n"
    for title, lines in sections.items():
        body = "\n".join(lines or ["(none)"]).replace(str(ctx.project), "<project>")
        text += f"\n## {title}\n\n" + "".join(f"    {line}\n" for line in body.splitlines())
    path = ctx.home / "bug-reports" / f"{time.strftime('%Y%m%d-%H%M%S')}-{ctx.session_id[:8]}.md"
    write_atomically(path, clean(report.at_home(report.without_secrets(ctx, text))).encode())
    done = _("The report is in {path}. Nothing was sent. Read it before you share it.")
    return done.format(path=report.at_home(str(path)))


def _is_set(ctx: Context, key: str) -> bool:
    return bool(ctx.settings.sources(key))


def _setting(ctx: Context, key: str) -> str:
    """Free text may be anything, so only that it is set is told."""
    value, setting = ctx.settings[key], ctx.settings.declared[key]
    public = isinstance(value, int | float) or setting.choices or key in _PUBLIC_TEXTS
    scope = ctx.settings.sources(key)[-1][1].scope
    return f"{key} = {json.dumps(value, ensure_ascii=False) if public else '(set)'} ({scope})"
