"""What `deepcode doctor` says of the language servers. It starts none."""

from deepcode_builtin.lsp.catalogue import definitions
from deepcode_sdk import Context
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.trust import code_allowed

_ = translator(__file__)


async def run(ctx: Context) -> list[Finding]:
    known, problems = definitions(ctx)
    findings = [Finding("error", problem) for problem in problems]
    served: set[str] = set()
    programs = [(each, each.program(ctx)) for each in known]
    for each, program in programs:
        if program and (extensions := [e for e in each.languages if e not in served]):
            findings.append(Finding("ok", f"{each.name} ({' '.join(extensions)})", source=program))
            served.update(extensions)
    if served and not code_allowed(ctx.settings):
        findings.append(Finding("ok", _("You are asked before one starts in this folder.")))
    for each in (each for each, program in programs if not program):
        text = _("{name} is not installed.").format(name=each.argv[0])
        if each.source:
            findings.append(Finding("warning", text, each.install, each.source))
        elif not served.issuperset(each.languages):
            findings.append(Finding("ok", text, each.install))
            served.update(each.languages)
    return findings
