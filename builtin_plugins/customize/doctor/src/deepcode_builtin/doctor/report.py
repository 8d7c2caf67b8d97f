"""Runs every check side by side, each under a deadline, and words the findings."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.doctor.checks import own_checks
from deepcode_sdk import Context, DeepCodeError, Display
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.doctor import Check, Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.redaction import redacted

_ = translator(__file__)
CHECK_SECONDS = 15
_MARKS = {"ok": "[ok]", "warning": "[!] ", "error": "[x] "}


class Result(NamedTuple):
    check: Check
    findings: Sequence[Finding]


async def show(ctx: Context, arguments: str) -> Display:
    return Display("text", as_text(await examine(ctx)))


async def examine(ctx: Context) -> list[Result]:
    checks = {check.name: check for check in own_checks()}
    if ctx.settings.errors:
        # Without the broken file's address and switches, a key could go to the wrong service.
        checks["others"] = Check("others", _("Other checks"), _skipped)
    else:
        for name, check in ctx.registry.all(Check).items():
            checks[f"{name}-2" if name in checks else name] = check
    found = await asyncio.gather(*(_run(ctx, check) for check in checks.values()))
    named = (check._replace(name=name) for name, check in checks.items())
    results = zip(named, found, strict=True)
    return [Result(check, [_safe(ctx, f) for f in items]) for check, items in results if items]


def count(results: Sequence[Result], status: str) -> int:
    return sum(finding.status == status for result in results for finding in result.findings)


def as_text(results: Sequence[Result]) -> str:
    lines = []
    for check, findings in results:
        lines.append(check.title)
        for status, text, fix, source in findings:
            where = f" ({at_home(source)})" if source and source not in text else ""
            lines.append(f"  {_MARKS[status]} {at_home(text)}{where}")
            lines += [f"       {fix}"] if fix else []
    errors, warnings = count(results, "error"), count(results, "warning")
    total = _("Errors: {errors}. Warnings: {warnings}.") if errors + warnings else _("All is well.")
    return "\n".join([*lines, "", total.format(errors=errors, warnings=warnings)])


def at_home(text: str) -> str:
    return text.replace(f"{Path.home()}/", "~/")


def without_secrets(ctx: Context, text: str) -> str:
    credentials = ctx.find(Credentials)
    try:
        return str(redacted(credentials.mask(text) if credentials else text))
    except DeepCodeError:  # the secrets cannot be read, which is itself a finding
        return str(redacted(text))


async def _skipped(ctx: Context) -> list[Finding]:
    return [Finding("warning", _("They run once the settings are mended."))]


async def _run(ctx: Context, check: Check) -> list[Finding]:
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            findings = [Finding(*map(str, item)) for item in await check.run(ctx)]  # type: ignore[arg-type]
        return [f if f.status in _MARKS else f._replace(status="error") for f in findings]
    except TimeoutError:
        problem = _("The check did not finish in {n} s.").format(n=CHECK_SECONDS)
    except DeepCodeError as error:
        problem = str(error)
    except Exception as error:
        problem = _("The check itself failed: {error}").format(error=repr(error))
    return [Finding("error", problem)]


def _safe(ctx: Context, finding: Finding) -> Finding:
    text, source = (without_secrets(ctx, part) for part in (finding.text, finding.source))
    return finding._replace(text=text, source=source)
