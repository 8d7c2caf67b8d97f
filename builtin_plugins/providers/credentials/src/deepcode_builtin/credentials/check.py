"""Tells `deepcode doctor` where the key comes from, and what stands in its way."""

from collections.abc import Sequence
from contextlib import suppress

from deepcode_builtin.credentials.keeper import FILE
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.credentials import DEEPSEEK_KEY, KEYS_PAGE, Credentials
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models

_ = translator(__file__)


async def run(ctx: Context) -> Sequence[Finding]:
    try:
        findings = await _about_the_key(ctx)
    except DeepCodeError as error:
        findings = [Finding("error", str(error))]
    for path in ctx.home / FILE, ctx.home / ".env":
        with suppress(OSError):
            if path.stat().st_mode & 0o044 and ctx.home.stat().st_mode & 0o011:
                text = _("Other users can read {path}.").format(path=path)
                findings.append(Finding("warning", text, f"chmod 600 {path}"))
    return findings


async def _about_the_key(ctx: Context) -> list[Finding]:
    credentials = ctx.get(Credentials)
    if (key := await credentials.key()) is None:
        needed = ctx.get(Models).choose().provider == DEEPSEEK_KEY
        fix = _("Get one at {page}, and run `deepcode setup`.").format(page=KEYS_PAGE)
        return [Finding("error", _("There is no DeepSeek API key."), fix)] if needed else []
    findings = [Finding("ok", _("A DeepSeek API key is set."), source=key.source)]
    if (
        not key.saved
        and (saved := await credentials.load(DEEPSEEK_KEY))
        and saved.value != key.value
    ):
        text = _("The key from {used} is used, and not the other one saved in {saved}.")
        findings.append(Finding("warning", text.format(used=key.source, saved=saved.source)))
    return findings
