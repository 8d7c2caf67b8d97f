"""Puts itself under Landlock and becomes the command: `restrict.py NET_FD [KIND:PATH]… -- ARGV`.

It starts once for each command, so it imports as little as it can.
"""

import ctypes
import os
import struct
import sys

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MOVE, _MAKE_DEVICES = 1 << 13, 1 << 6 | 1 << 11
_CONNECT_TCP, _ABSTRACT_SOCKETS, _NO_NEW_PRIVILEGES = 2, 1, 38
_FILE_CAPABILITIES = 0b11011  # root keeps CHOWN, DAC_OVERRIDE, FOWNER and FSETID
_libc = ctypes.CDLL(None, use_errno=True)


def _call(*arguments: int | bytes | None) -> int:
    result: int = _libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result


def version() -> int:
    return _call(_CREATE, None, 0, 1)


def network_rules(ports: range | tuple[int, ...]) -> int:
    """A ruleset under which TCP connects only to these ports, on whatever host."""
    ruleset = _call(_CREATE, struct.pack("QQ", _MOVE, _CONNECT_TCP), 16, 0)
    _allow(ruleset, "/", _MOVE, [])  # every ruleset forbids this unless it says otherwise
    for port in ports:
        _libc.syscall(_ADD_RULE, ruleset, 2, struct.pack("QQ", _CONNECT_TCP, port), 0)
    return ruleset


def _allow(ruleset: int, path: str, rights: int, but: list[str]) -> None:
    """Landlock can only allow, so leaving a path out means allowing all that lies beside it."""
    try:
        if path in but or os.path.islink(path):
            return
        if below := [other for other in but if other.startswith(os.path.join(path, ""))]:
            for name in os.listdir(path):
                _allow(ruleset, os.path.join(path, name), rights, below)
            return
        if not os.path.isdir(path):
            rights &= _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)
    except OSError:
        return  # what cannot be allowed stays forbidden


def main() -> None:
    end, abi = sys.argv.index("--"), version()
    paths: dict[str, list[str]] = {"list": [], "reveal": [], "write": [], "hide": [], "protect": []}
    for word in sys.argv[2:end]:
        kind, _, path = word.partition(":")
        paths[kind].append(path)
    handled, read = (1 << min(12 + abi, 15)) - 1, _EXECUTE | _READ_FILE
    scopes = _ABSTRACT_SOCKETS if abi >= 6 else 0
    ruleset = _call(_CREATE, struct.pack("QQQ", handled, 0, scopes), 24, 0)
    for path in paths["list"]:
        _allow(ruleset, path, _LIST, [])
    for path in paths["reveal"] + paths["write"]:
        _allow(ruleset, path, read | _LIST, paths["hide"])
    for path in paths["write"]:
        _allow(ruleset, path, handled & ~_MAKE_DEVICES, paths["hide"] + paths["protect"])
    kept = _FILE_CAPABILITIES if os.getuid() == 0 else 0
    _libc.capset(struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0))
    _libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_long, (1, 0, 0, 0)))
    for layer in ruleset, int(sys.argv[1]):
        if layer >= 0:
            _call(_RESTRICT, layer, 0)
            os.close(layer)
    for ignored_by_python in 13, 25:  # SIGPIPE and SIGXFSZ
        _libc.signal(ignored_by_python, None)
    os.execvp(sys.argv[end + 1], sys.argv[end + 1 :])


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"deepcode sandbox: {error}")
