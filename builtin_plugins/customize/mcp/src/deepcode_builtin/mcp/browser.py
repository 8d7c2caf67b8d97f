"""Opens a page in the user's browser, if this machine has one."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import suppress

from deepcode_sdk import Context
from deepcode_sdk.shell import Shell


def open_page(ctx: Context, url: str) -> None:
    """Not through `Shell`, whose children end with the session; nor `webbrowser`, which may start
    a text browser on our terminal."""
    desktop = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
    usual = "open" if sys.platform == "darwin" else shutil.which("wslview") or "xdg-open" * desktop
    with suppress(OSError, ValueError):  # the address is shown as well
        if (argv := shlex.split(os.environ.get("BROWSER") or usual)) and is_page(url):
            quiet, env = subprocess.DEVNULL, ctx.get(Shell).environment()
            opener = subprocess.Popen(
                [*argv, url],
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                env=env,
                start_new_session=True,
            )
            threading.Thread(target=opener.wait, daemon=True).start()


def is_page(url: str) -> bool:
    return url.startswith(("https://", "http://"))
