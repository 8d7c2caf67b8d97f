"""The weak sandbox on Linux, for where namespaces are forbidden, as in most containers."""

import os
from functools import cache
from pathlib import Path

from deepcode_builtin.sandbox import restrict
from deepcode_builtin.sandbox.backend import Backend, Unavailable, python
from deepcode_builtin.sandbox.layout import Layout
from deepcode_builtin.sandbox.rules import Rule, settle
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command

_ = translator(__file__)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_SHARED_DEVICES = ("/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
_FIRST_WITH_NETWORK = 4


class Landlock(Backend):
    name, strength = "landlock", "weak"

    async def open(self) -> None:
        try:
            self._version = restrict.version()
        except OSError:
            raise Unavailable(_("this kernel has no Landlock")) from None
        await self.serve_proxy()

    def confined(self, command: Command, layout: Layout) -> Command:
        words = [f"{access}:{path}" for path, access in _enforceable(settle(layout.rules))]
        words += [f"write:{device}" for device in _DEVICES]
        if layout.isolated:
            words.append("reveal:/proc")
            ports: range | tuple[int, ...] = (self.proxy_port, *layout.ports)
        else:
            words += ["list:/", "reveal:/", *(f"write:{device}" for device in _SHARED_DEVICES)]
            # Landlock knows ports and no hosts, and test suites need the high ones on loopback.
            ports = range(1024, 65536)
        network = (_ruleset(ports),) if self._version >= _FIRST_WITH_NETWORK else ()
        launcher = [*python(restrict.__file__), str(network[0] if network else -1), *words, "--"]
        return command._replace(argv=[*launcher, *command.argv], fds=command.fds + network)


@cache
def _ruleset(ports: range | tuple[int, ...]) -> int:
    return restrict.network_rules(ports)


def _enforceable(settled: list[Rule]) -> list[Rule]:
    """Guarding a path costs its folder the right to new files. A project cannot do without that,
    so nothing inside one is guarded, unless it holds the home folder and with it the keys."""
    home = Path(os.path.realpath(Path.home()))
    projects = [
        path for path, access in settled if access == "write" and not home.is_relative_to(path)
    ]
    guards_home = any(access == "write" and home.is_relative_to(path) for path, access in settled)
    return [
        rule
        for rule in settled
        if rule.access in ("write", "reveal")
        or (guards_home and rule.path.is_relative_to(home))
        or not any(map(rule.path.is_relative_to, projects))
    ]
