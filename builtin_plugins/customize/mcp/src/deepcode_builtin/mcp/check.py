"""Tells `deepcode doctor` what is wrong with the servers' entries. It starts none."""

import os
import shutil

from deepcode_builtin.mcp import entries, sources
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import Context
from deepcode_sdk.components import Bundle
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Shell

_ = translator(__file__)


async def run(ctx: Context) -> list[Finding]:
    found = sources.find(ctx.settings, ctx.registry.all(Bundle).values())
    findings = [Finding("error", problem) for problem in found.problems]
    for configured in found.servers.values():
        finding = _examine(Server(ctx, configured, "", lambda _server: None))
        text = f"{configured.name}: {finding.text}"
        findings.append(finding._replace(text=text, source=configured.source))
    return findings or [Finding("ok", _("None is configured."))]


def _examine(server: Server) -> Finding:
    ctx, entry, configured = server.ctx, server.entry, server.configured
    if configured.off:
        return Finding("warning" if configured.untrusted else "ok", configured.off)
    if server.fault:
        return Finding("error", server.fault, _("Mend its entry."))
    if entry.unset:
        text = _("These variables are not set: {names}").format(names=", ".join(entry.unset))
        return Finding("warning", text, _("Set them, or give a default: ${NAME:-value}"))
    if entry.argv:
        program = os.path.expanduser(entry.argv[0])
        program = str(ctx.project / entry.cwd / program) if "/" in program else program
        if not shutil.which(
            program, path={**ctx.get(Shell).environment(), **entry.env}.get("PATH")
        ):
            text = _("{program} was not found.").format(program=entry.argv[0])
            return Finding("error", text, _("Install it, or give its full path."))
    return Finding("ok", entries.target(configured.written))
