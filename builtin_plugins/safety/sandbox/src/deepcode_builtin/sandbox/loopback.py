"""Joins a sandbox's loopback to the host's, port by port.

A server in the sandbox is published on the host, for the user's browser. A server on the host is
mirrored in the sandbox, where the first connection to it needs consent, as a new domain does.
"""

import asyncio
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from deepcode_builtin.sandbox.hosts import Hosts
from deepcode_builtin.sandbox.relay import Relay, Streams

MakeSocket = Callable[[int, int, int], socket.socket]
MAX_PORTS = 128
_ADDRESSES = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
_LOCAL = {ip_address(a).packed for a in ("0.0.0.0", "::", "::ffff:127.0.0.1", *_ADDRESSES.values())}
_AF_NETLINK, _SOCK_DIAG, _BY_FAMILY, _DUMP_REQUEST, _LISTEN = 16, 4, 20, 0x301, 10


def bound(
    make: MakeSocket, port: int, family: socket.AddressFamily = socket.AF_INET
) -> socket.socket:
    listener = make(family, socket.SOCK_STREAM, 0)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((_ADDRESSES[family], port))
    except OSError:
        listener.close()
        raise
    return listener


class Network:
    """One side: the host's network, or the sandbox's. `standing_in` are its ports that we hold."""

    def __init__(self, make: MakeSocket, pid: int | str) -> None:
        self.make, self._tables = make, Path(f"/proc/{pid}/net")
        self.standing_in: dict[int, list[asyncio.Server]] = {}
        self._link: socket.socket | None = None

    def ports(self) -> set[int]:
        """Those on which others listen, and that `localhost` reaches."""
        try:
            listeners = list(self._ask_kernel())
        except OSError:
            listeners = list(self._read_tables())
        local = {port for address, port in listeners if address in _LOCAL}
        return local - self.standing_in.keys()

    async def connect(self, port: int) -> Streams | None:
        for family, address in _ADDRESSES.items():
            with suppress(OSError):
                connection = self.make(family, socket.SOCK_STREAM, 0)
                try:
                    connection.setblocking(False)
                    await asyncio.get_running_loop().sock_connect(connection, (address, port))
                except BaseException:
                    connection.close()
                    raise
                return await asyncio.open_connection(sock=connection)
        return None

    def release(self, keep: set[int]) -> None:
        for port in self.standing_in.keys() - keep:
            for server in self.standing_in.pop(port):
                server.close()

    def close(self) -> None:
        self.release(set())
        if self._link:
            self._link.close()

    def _ask_kernel(self) -> Iterator[tuple[bytes, int]]:
        """By sock_diag(7), which is far faster than reading /proc/net/tcp."""
        link = self._link = self._link or self.make(_AF_NETLINK, socket.SOCK_DGRAM, _SOCK_DIAG)
        header = struct.pack("=IHH8x", 72, _BY_FAMILY, _DUMP_REQUEST)
        for family, width in (socket.AF_INET, 4), (socket.AF_INET6, 16):
            link.send(header + struct.pack("=BB2xI48x", family, socket.IPPROTO_TCP, 1 << _LISTEN))
            for message in _replies(link):
                yield message[8 : 8 + width], int.from_bytes(message[4:6])

    def _read_tables(self) -> Iterator[tuple[bytes, int]]:
        for name in "tcp", "tcp6":
            with suppress(OSError):
                for line in (self._tables / name).read_text("ascii").splitlines()[1:]:
                    _, local, _, state, *_ = line.split()
                    if int(state, 16) == _LISTEN:
                        address, port = local.split(":")
                        words = (int(address[at : at + 8], 16) for at in range(0, len(address), 8))
                        yield b"".join(struct.pack("=I", word) for word in words), int(port, 16)


def _replies(link: socket.socket) -> Iterator[bytes]:
    while data := link.recv(1 << 16):
        while data:
            length, kind = struct.unpack_from("=IH", data)
            if kind != _BY_FAMILY:
                if struct.unpack_from("=i", data, 16)[0]:
                    raise OSError("this kernel has no tcp_diag")
                return
            yield data[16:length]
            data = data[(length + 3) & ~3 :]


class Loopback:
    def __init__(self, inside: Network, proxy_port: int, relay: Relay, hosts: Hosts) -> None:
        self._inside, self._host = inside, Network(socket.socket, "self")
        self._proxy_port, self._relay, self._hosts = proxy_port, relay, hosts
        self._lock = asyncio.Lock()

    @property
    def published(self) -> list[int]:
        return sorted(port for port, servers in self._host.standing_in.items() if servers)

    async def refresh(self, publish: bool) -> None:
        async with self._lock:
            inside, host = self._inside.ports(), self._host.ports()
            await self._stand_in(self._inside, host - inside)
            served = inside - host - {self._proxy_port}
            await self._stand_in(self._host, served if publish else set())

    def close(self) -> None:
        self._inside.close()
        self._host.close()

    async def _stand_in(self, side: Network, ports: set[int]) -> None:
        side.release(ports := set(sorted(ports)[:MAX_PORTS]))
        connect = self._to_host if side is self._inside else self._to_sandbox
        for port in ports - side.standing_in.keys():
            servers = []
            for family in _ADDRESSES:
                with suppress(OSError):  # there may be no IPv6, or the port was taken just now
                    listener = bound(side.make, port, family)
                    servers.append(await self._relay.serve(listener, partial(connect, port)))
            if servers:
                side.standing_in[port] = servers

    async def _to_host(self, port: int, _: Streams) -> Streams | None:
        refused = await self._hosts.refusal("localhost", port)
        return None if refused else await self._host.connect(port)

    async def _to_sandbox(self, port: int, _: Streams) -> Streams | None:
        return await self._inside.connect(port)
