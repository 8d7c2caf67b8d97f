"""The program in a worker. It shares the process with the plugin, so it guards nothing."""

import asyncio
import os
import sys


def main() -> None:
    # The pipes are moved, so that what the plugin prints or reads cannot disturb them.
    incoming, outgoing = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which holds no line back
    from deepcode_builtin.worker.inside.link import Link
    from deepcode_builtin.worker.inside.server import serve

    try:
        asyncio.new_event_loop().run_until_complete(serve(Link(incoming, outgoing)))
    except BaseException as error:  # as from `sys.exit`: the plugin's threads are not waited for
        print(repr(error), flush=True)
        os._exit(1)
