"""Ends the children's process groups when DeepCode dies without doing so."""

import subprocess
from collections.abc import Iterable
from contextlib import suppress

# Each line is the whole list. The pipe closes however DeepCode ends.
_SCRIPT = """
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done
"""


class Watchdog:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "deepcode-watchdog"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": "/usr/bin:/bin"},
            start_new_session=True,
        )

    def watch(self, groups: Iterable[int]) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{' '.join(map(str, groups))}\n".encode())

    def close(self) -> None:
        self.watch(())
        self._process.communicate()
