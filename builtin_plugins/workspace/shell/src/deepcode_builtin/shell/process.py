"""One child process, which leads a process group of its own."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from deepcode_sdk.shell import Command

KILL_AFTER_SECONDS = 1.0
MAX_LINE_BYTES = 64 * 1024 * 1024
_POLL_SECONDS = 0.01


class _Pipes(asyncio.subprocess.SubprocessStreamProtocol):
    """Reports the exit at once: asyncio's own `wait` also waits for the pipes to close."""

    def __init__(self) -> None:
        super().__init__(MAX_LINE_BYTES, asyncio.get_running_loop())
        self.exited = asyncio.Event()

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()


class Child:
    def __init__(self, transport: asyncio.SubprocessTransport, pipes: _Pipes) -> None:
        assert pipes.stdin and pipes.stdout and pipes.stderr
        self.stdin, self.stdout, self.stderr = pipes.stdin, pipes.stdout, pipes.stderr
        self.pid = transport.get_pid()
        self._transport, self._exited = transport, pipes.exited
        self._gone = False

    @classmethod
    async def start(cls, command: Command, cwd: Path, env: Mapping[str, str]) -> Self:
        transport, pipes = await asyncio.get_running_loop().subprocess_exec(
            _Pipes, *command.argv, cwd=cwd, env=env, pass_fds=command.fds, start_new_session=True
        )
        return cls(transport, pipes)

    @property
    def code(self) -> int | None:
        code = self._transport.get_returncode()
        return code if code is None or code >= 0 else 128 - code

    @property
    def group_alive(self) -> bool:
        return self._signal(0)

    async def wait(self) -> int:
        await self._exited.wait()
        return self.code or 0

    async def stop(self, patience: float = 0) -> None:
        self.stdin.close()
        try:
            await self._outlast(patience)
            self._signal(signal.SIGTERM)
            await self._outlast(KILL_AFTER_SECONDS)
        finally:
            self._signal(signal.SIGKILL)
        with suppress(TimeoutError):  # a process stuck in the kernel cannot be killed
            async with asyncio.timeout(KILL_AFTER_SECONDS):
                await self.wait()

    def close(self) -> None:
        """Let go of the pipes, which a process that left the group may still hold."""
        self._transport.close()

    async def _outlast(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()
                while self.group_alive:
                    await asyncio.sleep(_POLL_SECONDS)

    def _signal(self, number: int) -> bool:
        # Once the group is empty, its number may become a stranger's.
        if not self._gone:
            try:
                os.killpg(self.pid, number)
            except (ProcessLookupError, PermissionError):
                self._gone = True
        return not self._gone
