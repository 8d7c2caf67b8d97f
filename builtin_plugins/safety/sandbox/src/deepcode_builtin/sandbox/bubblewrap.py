"""The strong sandbox on Linux.

One process holds a network and a process namespace for the whole session, so that a server started
by one command is there for the next. Each command joins them, and gets mounts of its own: these
follow the settings and the files as they are at that moment.
"""

import asyncio
import glob
import os
import shutil
import socket
import stat
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from deepcode_builtin.sandbox import holder
from deepcode_builtin.sandbox.backend import Backend, Unavailable, python
from deepcode_builtin.sandbox.hosts import Hosts
from deepcode_builtin.sandbox.layout import Layout
from deepcode_builtin.sandbox.loopback import Loopback, Network, bound
from deepcode_builtin.sandbox.private_tmp import TMP, PrivateTmp
from deepcode_builtin.sandbox.relay import Streams
from deepcode_builtin.sandbox.rules import Rule, access_at, rules, settle
from deepcode_sdk import Context
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Process, Shell

_ = translator(__file__)
START_SECONDS = 20
POLL_SECONDS = 0.25
_ROOT = Path("/")
_SO_PASSCRED = 16
_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
_NO_PRIVILEGES = ("--unshare-user", "--cap-drop", "ALL")
_SOCKET_FOLDERS = ("/run", "/var/run")
_PROGRAMS_IN_RUN = ("/run/current-system", "/run/opengl-driver", "/run/media")
_GPUS = ("/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg")


class Bubblewrap(Backend):
    name, strength = "bubblewrap", "strong"

    def __init__(self, ctx: Context, hosts: Hosts) -> None:
        super().__init__(ctx, hosts)
        self._private, self._tmp_is_private = PrivateTmp(self.tmp), False
        self._tmp_is_known = False
        self._channel, self._far_end = socket.socketpair()
        self._holder: Process | None = None
        self._loopback: Loopback | None = None
        self._watcher: asyncio.Future[None] | None = None

    @property
    def alive(self) -> bool:
        return self._holder is not None and self._holder.code is None

    async def open(self) -> None:
        self._bwrap, self._nsenter = self._program("bwrap"), self._program("nsenter")
        shell, far = self.ctx.get(Shell), self._far_end.fileno()
        argv = [self._bwrap, *_NO_PRIVILEGES, "--unshare-net", "--unshare-pid", "--as-pid-1"]
        argv += ["--unshare-ipc", "--dev-bind", "/", "/", "--proc", "/proc"]
        # Root may write these by ownership alone, and they reach the host's kernel.
        for control in ("/proc/sys", "/proc/sysrq-trigger") if os.getuid() == 0 else ():
            argv += ["--ro-bind-try", control, control]
        argv += ["--", *python(holder.__file__), str(far), str(self.tmp)]
        self._channel.setsockopt(socket.SOL_SOCKET, _SO_PASSCRED, 1)
        with self._far_end:
            self._holder = await shell.start(Command(argv, _ROOT, inherit=False, fds=(far,)))
        async with asyncio.timeout(START_SECONDS):
            ready = await self._holder.stdout.readline()
        if not ready:
            raise Unavailable((await self._holder.stderr.read()).decode(errors="replace"))
        # The kernel signs the holder's greeting with its process id, as we know it out here.
        credentials = self._channel.recvmsg(1, socket.CMSG_SPACE(12))[1][0][2]
        self._pid = struct.unpack("3i", credentials)[0]
        self._channel.setsockopt(socket.SOL_SOCKET, _SO_PASSCRED, 0)
        trial = self.confined(Command(["/bin/sh", "-c", ":"], _ROOT), Layout([]))
        if (tried := await shell.run(trial, timeout=START_SECONDS)).code:
            raise Unavailable(tried.stderr)
        self._channel.settimeout(START_SECONDS)
        for port in self.ports:  # before the proxy, which takes any port that is left
            listener = bound(self._socket, port)
            self._servers.append(await self.relay.serve(listener, partial(_to_host, port)))
        await self.serve_proxy(self._socket)

    def confined(self, command: Command, layout: Layout) -> Command:
        argv = [self._nsenter, f"--target={self._pid}", "--preserve-credentials"]
        argv += ["--user", "--net", "--pid", "--ipc", "--mount", "--", self._bwrap, *_NO_PRIVILEGES]
        argv += [*self._mounts(layout), "--chdir", str(command.cwd)]
        env = {**command.env, "TMPDIR": str(TMP)}
        if os.getuid() == 0:  # root has no power to give files away here, and tar would try to
            env.setdefault("TAR_OPTIONS", "--no-same-owner")
        return command._replace(argv=[*argv, "--", *command.argv], env=env)

    async def share(self, text: str, layout: Layout) -> Layout:
        if self._loopback is None:
            inside = Network(self._socket, self._pid)
            self._loopback = Loopback(inside, self.proxy_port, self.relay, self.hosts)
        await self.published()
        self._tmp_is_private = not _writes_real_tmp(layout)
        if not self._tmp_is_private:
            return layout
        programs = self.ctx.get(Shell).environment().get("PATH", "").split(os.pathsep)
        needed: list[str | Path] = [Path.home(), self.ctx.home, sys.prefix, *programs]
        needed += [rule.path for rule in layout.rules if rule.access == "write"]
        shown = self._private.share(text, needed, layout.rules)
        return layout._replace(rules=[*layout.rules, *shown])

    async def published(self) -> Sequence[int]:
        if self._loopback is None or not self.alive:
            return ()
        await self._loopback.refresh(self.ctx.settings["sandbox.network.allowLocalBinding"])
        if self._watcher is None or self._watcher.done():
            self._watcher = self.ctx.background(self._watch())
        return self._loopback.published

    def outside(self, path: Path) -> Path:
        found = self._private.outside(path) if self._tmp_is_private else path
        self._tmp_is_known |= found != path
        return found

    async def aclose(self) -> None:
        if loopback := self._loopback:
            self._loopback = None
            loopback.close()
        self._channel.close()
        self._far_end.close()
        if self._holder:
            await self._holder.stop(patience=2)
        await super().aclose()

    async def _watch(self) -> None:
        """Follow the ports for as long as anything runs in the sandbox."""
        idle = 0
        while idle < 2:  # the first idle moment may be just before a command starts
            await asyncio.sleep(POLL_SECONDS)
            busy = len(glob.glob(f"/proc/{self._pid}/root/proc/[0-9]*")) > 1
            idle = 0 if busy else idle + 1
            await self.published()

    def _program(self, name: str) -> str:
        """Never one from the project: a command could put its own in .venv/bin."""
        folders = [path for path in os.get_exec_path() if os.path.isabs(path)]
        safe = [path for path in folders if not Path(path).is_relative_to(self.ctx.project)]
        if found := shutil.which(name, path=os.pathsep.join([_SYSTEM_PATH, *safe])):
            return found
        raise Unavailable(_("{name} is not installed").format(name=name))

    def _socket(self, family: int, kind: int, protocol: int) -> socket.socket:
        self._channel.send(bytes([family, kind, protocol]))
        if not (received := socket.recv_fds(self._channel, 1, 1)[1]):
            raise OSError("the sandbox cannot make such a socket")
        os.set_inheritable(received[0], False)
        return socket.socket(family, kind, protocol, received[0])

    def _mounts(self, layout: Layout) -> Iterator[str]:
        given = [*layout.rules, *_socket_rules(layout)]
        if self._tmp_is_private and not self._tmp_is_known:
            # Mounts are most of a command's cost, and nobody has been told this name of /tmp yet.
            given = [rule for rule in given if rule.path != self.tmp]
        if not _writes_real_tmp(layout):
            given.append(Rule(TMP, "hide"))
        settled = dict(settle(given))
        if layout.isolated:
            for link in filter(os.path.islink, glob.glob("/*")):  # as /bin is, to /usr/bin
                yield from ("--symlink", os.readlink(link), link)
        else:
            yield from ("--bind" if settled.get(_ROOT) == "write" else "--ro-bind", "/", "/")
        settled.pop(_ROOT, None)
        yield from ("--dev", "/dev", "--proc", "/proc")
        for device in () if layout.isolated else (d for gpu in _GPUS for d in glob.glob(gpu)):
            yield from ("--dev-bind-try", device, device)
        if settled.get(TMP) == "hide" or layout.isolated:
            settled.pop(TMP, None)
            yield from ("--bind", str(self.tmp), str(TMP))
        emptied = [path for path, access in settled.items() if access == "hide" and path.is_dir()]
        for path, access in settled.items():
            if access != "hide":
                yield from ("--bind" if access == "write" else "--ro-bind", str(path), str(path))
            else:
                yield from ("--tmpfs",) if path in emptied else ("--ro-bind", "/dev/null")
                yield str(path)
        yield from self._links(layout, settle(given))
        for path in [*emptied, _ROOT] if layout.isolated else emptied:
            yield from ("--remount-ro", str(path))

    def _links(self, layout: Layout, settled: Sequence[Rule]) -> Iterator[str]:
        for link in layout.links:
            if link.parent == _ROOT or access_at(link, settled) != "hide":
                continue
            if link.is_relative_to(TMP):  # which lasts, and bwrap refuses to make a link twice
                (ours := self.tmp / link.relative_to(TMP)).parent.mkdir(parents=True, exist_ok=True)
                ours.symlink_to(link.readlink())
            else:
                yield from ("--symlink", os.readlink(link), str(link))


async def _to_host(port: int, _client: Streams) -> Streams:
    return await asyncio.open_connection("127.0.0.1", port)


def _writes_real_tmp(layout: Layout) -> bool:
    return any(access == "write" and TMP.is_relative_to(path) for path, access in layout.rules)


def _socket_rules(layout: Layout) -> list[Rule]:
    """Neither a read-only mount nor a network namespace keeps a command from a socket file."""
    if layout.isolated:
        return []
    listening = []
    with suppress(OSError):
        lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        listening = [path for path in {line.partition(" /")[2] for line in lines} if path]
    live = [f"/{path}" for path in listening if _is_socket(f"/{path}")]
    if layout.sockets is None:
        return rules("reveal", live)
    hidden = rules("hide", live)
    programs = [*_PROGRAMS_IN_RUN, *(p for p in os.get_exec_path() if p.startswith("/run/"))]
    return [
        *(rule for rule in hidden if not any(map(rule.path.is_relative_to, layout.sockets))),
        *rules("hide", _SOCKET_FOLDERS),
        *rules("reveal", layout.sockets),
        *(Rule(Path(path), "reveal") for path in programs if os.path.exists(path)),
    ]


def _is_socket(path: str) -> bool:
    with suppress(OSError):
        return stat.S_ISSOCK(os.stat(path).st_mode)
    return False
