"""Imports the `mcp` library, which takes a second of CPU, without holding up the session."""

import asyncio
import gc
import sys
import threading
from concurrent.futures import Future
from functools import cache
from importlib import import_module

# A thread that wants the interpreter waits this long for it, at each key and each system call.
_SWITCH_SECONDS = 0.0002
# The session may import the first ones at any time. Two threads that enter a package by
# different modules can leave each other with half of it.
_MODULES = ("jsonschema", "anyio", "deepcode_sdk.http", "deepcode_builtin.mcp.link")


async def loaded() -> None:
    await asyncio.wrap_future(_started())


@cache
def _started() -> Future[None]:
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others

    def work() -> None:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            for name in _MODULES:
                import_module(name)
                gc.freeze()  # a collection among all these lasting objects stalls for 100 ms
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)
        finally:
            sys.setswitchinterval(usual)

    threading.Thread(target=work, name="import mcp", daemon=True).start()
    return done
