"""What ten servers with 500 tools cost: at start-up, at the keys, and in the request.

python tests/benchmarks/bench_mcp.py [--rounds 9]
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench_terminal import DEEPCODE, Program, seconds_to_composer

from deepcode_sdk.testing import Say, StandIn

SERVER = Path(__file__).parents[1] / "customize/mcp_peers/wild_server.py"
CHARACTER = {"tools": [f"query_table_{n}" for n in range(50)], "instructions": "Use me. " * 250}
ENTRY = {"command": sys.executable, "args": ["-S", str(SERVER), json.dumps(CHARACTER)]}
HISTORY = {f"/project/{n}": {"history": ["Mend the test. " * 20] * 100} for n in range(160)}
HOMES = {
    "no server": {},
    "no server, 5 MB .claude.json": {".claude.json": {"projects": HISTORY}},
    "ten servers": {".deepcode/mcp.json": {"mcpServers": {f"db{n}": ENTRY for n in range(10)}}},
}
TYPING_SECONDS = 6


def seconds_to_request(root, api):
    start = time.perf_counter()
    with Program([*DEEPCODE, "-p", "Hello."], root, api.url) as program:
        assert program.wait("THE-END"), program.output
        return time.perf_counter() - start


def typing(root, api):
    """Milliseconds from each key to its echo while the servers connect, and then the request."""
    with Program(DEEPCODE, root, api.url) as program:
        assert program.wait("❯")
        times, end = [], time.perf_counter() + TYPING_SECONDS
        while (sent := time.perf_counter()) < end:
            program.type(f"\x15{(letter := chr(0x430 + len(times) % 32))}")
            assert program.wait(letter)
            times.append((time.perf_counter() - sent) * 1e3)
            time.sleep(0.03)
        program.type("\x15Hello.\r")
        assert program.wait("THE-END")
    return sorted(times[1:]), [each for each in api.log if each.purpose == "step"][-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, StandIn(lambda _: Say("THE-END")) as api:
        roots = {name: Path(folder).resolve() / str(n) for n, name in enumerate(HOMES)}
        for name, root in roots.items():
            (root / "project").mkdir(parents=True)
            (root / ".deepcode").mkdir()
            for file, data in HOMES[name].items():
                (root / file).write_text(json.dumps(data))
        samples = {name: [] for name in roots}
        for _ in range(rounds + 1):
            for name, root in roots.items():
                pair = seconds_to_composer(DEEPCODE, root, api.url), seconds_to_request(root, api)
                samples[name].append(pair)
        for name, root in roots.items():
            columns = zip(*samples[name][1:], strict=True)
            composer, answer = (statistics.median(column) * 1e3 for column in columns)
            times, request = typing(root, api)
            print(
                f"{name}: composer {composer:.0f} ms, -p answer {answer:.0f} ms; echo"
                f" {statistics.median(times):.1f} ms at the median, {times[-1]:.0f} at most;"
                f" {request.prompt_tokens:,} tokens, {request.news.count('(50 tools)')} listed"
            )


if __name__ == "__main__":
    main()
