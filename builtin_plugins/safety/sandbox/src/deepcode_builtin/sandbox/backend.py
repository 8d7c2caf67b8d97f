"""What the three ways of confining a process have in common."""

import asyncio
import os
import shutil
import socket
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from deepcode_builtin.sandbox import proxy
from deepcode_builtin.sandbox.hosts import Hosts
from deepcode_builtin.sandbox.layout import Layout
from deepcode_builtin.sandbox.loopback import MakeSocket, bound
from deepcode_builtin.sandbox.relay import Relay
from deepcode_builtin.sandbox.rules import Rule
from deepcode_sdk import Context
from deepcode_sdk.sandbox import Strength
from deepcode_sdk.shell import Command


class Unavailable(Exception):
    """A backend cannot run here. The message says why."""


def python(module_file: str) -> list[str]:
    """Runs one of our scripts, deaf to a virtual environment that commands can write to."""
    return [os.path.realpath(sys.executable), "-I", "-S", module_file]


class Backend(ABC):
    """One sandbox: a temporary folder, a proxy, and a way to put commands behind them."""

    name: ClassVar[str]
    strength: ClassVar[Strength]

    def __init__(self, ctx: Context, hosts: Hosts) -> None:
        self.ctx, self.hosts, self.relay = ctx, hosts, Relay()
        self.tmp = Path(tempfile.mkdtemp(prefix="dc-sandbox-")).resolve()
        self.proxy_port = 0
        self.ports: Sequence[int] = ()  # the host's, to be reached from inside
        self._servers: list[asyncio.Server] = []

    @property
    def alive(self) -> bool:
        return True

    @abstractmethod
    async def open(self) -> None:
        """Get ready, or raise `Unavailable`."""

    @abstractmethod
    def confined(self, command: Command, layout: Layout) -> Command:
        """`command`, as it must be started to be held to `layout`."""

    async def wrap(self, command: Command, layout: Layout) -> Command:
        env = {"TMPDIR": str(self.tmp), **command.env, **proxy.variables(self.proxy_port)}
        rules = [*layout.rules, Rule(self.tmp, "write")]
        return self.confined(command._replace(env=env), layout._replace(rules=rules))

    async def share(self, text: str, layout: Layout) -> Layout:
        """Called before each of the session's commands, with its text."""
        return layout

    async def published(self) -> Sequence[int]:
        """The ports on the host that lead to servers in the sandbox."""
        return ()

    def outside(self, path: Path) -> Path:
        """Where a path that commands see is on the host."""
        return path

    async def serve_proxy(self, make: MakeSocket = socket.socket) -> None:
        listener = bound(make, 0)
        self.proxy_port = listener.getsockname()[1]
        connect = partial(proxy.connect, self.hosts, self.ctx.settings)
        self._servers.append(await self.relay.serve(listener, connect))

    async def aclose(self) -> None:
        for server in self._servers:
            server.close()
        await self.relay.aclose()
        shutil.rmtree(self.tmp, ignore_errors=True)
