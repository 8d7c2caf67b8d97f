"""Runs as the first process of a sandbox's namespaces, and keeps them alive between commands.

A socket stays in the network where it was made, so all that DeepCode needs from in here is new
sockets. As process 1, this cannot be ended by a command's `pkill python`.
"""

import os
import select
import signal
import socket
import sys
from contextlib import suppress


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reaps orphans
    channel = socket.socket(fileno=int(sys.argv[1]))
    channel.send(b"+")
    print("ready", flush=True)
    while 0 not in select.select([0, channel.fileno()], [], [])[0] and (request := channel.recv(3)):
        try:
            with socket.socket(request[0], request[1], request[2]) as made:
                socket.send_fds(channel, [b"+"], [made.fileno()])
        except OSError:
            channel.send(b"-")
    # Servers get a second to shut down; the kernel kills whatever is left when this process ends.
    signal.signal(signal.SIGALRM, lambda *_: _leave())
    signal.alarm(1)
    with suppress(OSError):
        os.kill(-1, signal.SIGTERM)
        os.wait()
    _leave()


def _leave() -> None:
    """Delete the temporary folder: DeepCode cannot if it was killed."""
    os.execvp("rm", ["rm", "-rf", "--", sys.argv[2]])


if __name__ == "__main__" and os.getpid() == 1:
    main()
