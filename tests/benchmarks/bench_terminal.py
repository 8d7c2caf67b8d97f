"""How soon the composer takes keys, and how soon it echoes one while a long answer streams.

    python tests/benchmarks/bench_terminal.py [--peer PATH/TO/claude] [--rounds 11]

Run a peer only with no network: unshare -n sh -c 'ip link set lo up && exec "$@"' sh python …
"""

import argparse
import fcntl
import json
import os
import select
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from deepcode_sdk.testing import KEY, Say, StandIn

DEEPCODE = [str(Path(sys.executable).with_name("deepcode"))]
LINES, ANSWERS = 5_000, 3
SECTION = """## Step {n}

The function `parse_{n}` reads **one** amount, and is described here at such a length that it wraps.
- 这一行是中文，用来测量宽字符的折行。

```python
def parse_{n}(text: str) -> int:
    return int(text.replace(",", ""))  # a comment
```
"""


class Program:
    """A command in a pseudo-terminal, with a home and a project of its own."""

    def __init__(self, command, root, url):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 36, 110, 0, 0))
        variables = {"HOME": str(root), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        variables |= {"TERM": "xterm-256color", "DEEPCODE_OFFLINE": "1"}
        variables |= {"DEEPSEEK_API_KEY": KEY, "DEEPSEEK_BASE_URL": url}
        variables |= {"ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": url}
        variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO  # only the program's own echo counts
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=root / "project",
            env=variables,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.output = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.master)

    def wait(self, text, seconds=30):
        """Read until the text comes, and say whether it did."""
        start, deadline = len(self.output), time.perf_counter() + seconds
        while self.output.find(text.encode(), start) < 0:
            left = deadline - time.perf_counter()
            if left <= 0 or not select.select([self.master], [], [], left)[0]:
                return False
            self.output += os.read(self.master, 1 << 16)
        return True

    def type(self, text):
        os.write(self.master, text.encode())


def seconds_to_composer(command, root, url):
    """From the start until a key, typed once the composer shows, is echoed."""
    start = time.perf_counter()
    with Program(command, root, url) as program:
        assert program.wait("❯"), program.output
        program.type("ж")
        assert program.wait("ж"), program.output
        return time.perf_counter() - start


def echo_times(program, number):
    """Milliseconds from each key to its echo, during one answer."""
    program.type(f"\x15answer {number}\r")
    assert program.wait("Esc stops")
    times, start = [], len(program.output)
    while program.output.find(b"THE-END", start) < 0:
        letter = chr(0x430 + len(times) % 32)
        sent = time.perf_counter()
        program.type(f"\x15{letter}")
        assert program.wait(letter)
        times.append((time.perf_counter() - sent) * 1e3)
        program.wait("THE-END", 0.02)
    program.wait("THE-END", 1)  # the turn ends
    return sorted(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="Claude Code's executable")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    answer = "".join(SECTION.format(n=n) for n in range(LINES // SECTION.count("\n") + 1))
    say = Say(answer + "\nTHE-END\n", pace=0.0005)
    with tempfile.TemporaryDirectory() as folder, StandIn(lambda _: say) as api:
        (project := (root := Path(folder).resolve()) / "project").mkdir()
        trusted = {str(project): {"hasTrustDialogAccepted": True}}
        state = {"hasCompletedOnboarding": True, "theme": "dark", "projects": trusted}
        (root / ".claude.json").write_text(json.dumps(state))
        commands = {"DeepCode": DEEPCODE} | ({"peer": [options.peer]} if options.peer else {})
        rounds = [
            [seconds_to_composer(command, root, api.url) for command in commands.values()]
            for _ in range(options.rounds + 1)
        ]
        medians = [statistics.median(column) for column in zip(*rounds[1:], strict=True)]
        for name, median in zip(commands, medians, strict=True):
            print(f"{name} takes keys after {median:.3f} s ({median / medians[-1]:.2f}x)")
        # The stand-in loads its tokenizer for its first answer, which would stop our own clock.
        with Program([*DEEPCODE, "-p", "Warm up."], root, api.url) as program:
            assert program.wait("THE-END")
        with Program(DEEPCODE, root, api.url) as program:
            assert program.wait("deepseek-")
            time.sleep(1)  # the user types a first message
            for number in range(ANSWERS):
                times = echo_times(program, number)
                middle, high = times[len(times) // 2], times[len(times) * 99 // 100]
                print(
                    f"after {number * LINES:6,} lines: {len(times)} keys, echo in {middle:.1f} ms"
                    f" at the median, {high:.1f} at the 99th percentile, {times[-1]:.1f} at most"
                )


if __name__ == "__main__":
    main()
