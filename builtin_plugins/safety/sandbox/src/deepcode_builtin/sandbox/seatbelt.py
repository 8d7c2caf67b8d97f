"""The strong sandbox on macOS."""

import json
import os
from pathlib import Path

from deepcode_builtin.sandbox.backend import Backend, Unavailable
from deepcode_builtin.sandbox.layout import Layout
from deepcode_builtin.sandbox.rules import settle
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Shell

_ = translator(__file__)
PROGRAM = "/usr/bin/sandbox-exec"
_SERVICES = (
    *("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "bsd.dirhelper"),
    *("system.logger", "logd", "system.notification_center", "trustd.agent", "FSEvents"),
    *("SystemConfiguration.configd", "sysmond"),
)
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork process-info* sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal {signals})
(allow file-read*)
"""
_DEVICES = r"""(allow file-read-metadata)
(allow file-read* (literal "/") (subpath "/dev"))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
"""
_FILE_RULES = {
    "hide": "(deny file-read* file-write* {})",
    "protect": "(deny file-write* {})",
    "write": "(allow file-read* file-write* {})",
    "reveal": "(allow file-read* {})",
}


class Seatbelt(Backend):
    name, strength = "seatbelt", "strong"

    async def open(self) -> None:
        if not os.path.exists(PROGRAM):
            raise Unavailable(_("{name} is not installed").format(name=PROGRAM))
        await self.serve_proxy()
        trial = await self.wrap(Command(["/bin/sh", "-c", ":"], Path("/")), Layout([]))
        if (tried := await self.ctx.get(Shell).run(trial)).code:
            raise Unavailable(tried.stderr)

    def confined(self, command: Command, layout: Layout) -> Command:
        binding = self.ctx.settings["sandbox.network.allowLocalBinding"]
        text = profile(layout, self.tmp, self.proxy_port, binding)
        return command._replace(argv=[PROGRAM, "-p", text, "--", *command.argv])


def profile(layout: Layout, tmp: Path, proxy_port: int, binding: bool) -> str:
    """The layout in Seatbelt's language, where the last rule that matches decides."""
    settled = settle(layout.rules)
    # Each command is a sandbox of its own, and must be able to stop an earlier one's server.
    lines = [_BASE.format(signals="(target same-sandbox)" if layout.isolated else "")]
    lines += [f'(allow mach-lookup (global-name "com.apple.{name}"))' for name in _SERVICES]
    lines += [_FILE_RULES[access].format(_path("subpath", path)) for path, access in settled]
    lines += [f"(deny file-write-unlink {_path('literal', p)})" for p, a in settled if a == "write"]
    lines += [_FILE_RULES["protect"].format(_path("subpath", path)) for path in layout.absent]
    lines.append(_DEVICES)
    for port in proxy_port, *layout.ports:
        lines.append(f'(allow network-outbound (remote ip "localhost:{port}"))')
    if binding and not layout.isolated:
        lines.append('(allow network-bind network-inbound (local ip "localhost:*"))')
        lines.append('(allow network-outbound (remote ip "localhost:*"))')
    lines.append("(allow system-socket (socket-domain AF_UNIX))")
    for path in [Path("/")] if layout.sockets is None else [tmp, *layout.sockets]:
        lines.append(f"(allow network-bind (local unix-socket {_path('subpath', path)}))")
        lines.append(f"(allow network-outbound (remote unix-socket {_path('subpath', path)}))")
    return "\n".join(lines)


def _path(kind: str, path: Path) -> str:
    return f"({kind} {json.dumps(str(path), ensure_ascii=False)})"
