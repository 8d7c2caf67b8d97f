"""Times CodeIndex through the gate on 500,000 lines, or compares its callers with a server's.

Usage: python tests/benchmarks/bench_index.py [FOLDER]
       python tests/benchmarks/bench_index.py FOLDER --agreement

The source files of FOLDER, by default Python's standard library, are copied to a scratch project.
The comparison asks the language server on PATH about 200 functions, picked with a fixed seed.
"""

import random
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

import pytest

from deepcode_builtin.code_index import answers
from deepcode_builtin.code_index.parsing import grammar_of, parse
from deepcode_builtin.lsp import operations
from deepcode_sdk.protocol import CallOutput
from deepcode_sdk.testing import Harness

LINES, ROUNDS, SAMPLE = 500_000, 15, 200
QUERIES = ("search open", "references Decimal", "callers append", "callees parse_known_args")


def copy(deepcode, folder):
    sizes, total = {}, 0
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if grammar_of(name) and path.is_file() and "site-packages" not in name and total < LINES:
            sizes[name] = deepcode.write(name, path.read_bytes()).read_bytes().count(b"\n")
            total += sizes[name]
    print(f"{total:,} lines in {len(sizes):,} files")
    return sizes


def speed(deepcode, sizes):
    def report(title, operation, symbol, rounds=ROUNDS, edited=""):
        times = []
        for _ in range(rounds):
            if edited:
                deepcode.write(edited, deepcode.path(edited).read_bytes() + b"\n")
            started, used = time.perf_counter(), time.process_time()
            result = deepcode.call("CodeIndex", operation=operation, symbol=symbol)
            times.append((time.perf_counter() - started, time.process_time() - used))
            assert not result.is_error, result.text
        wall, cpu = (median(column) * 1000 for column in zip(*times, strict=True))
        print(f"{title}: {wall:,.0f} ms ({cpu:,.0f} of CPU), {result.data['count']} results")

    report("first index", "search", "open", rounds=1)
    reports = sum(isinstance(event, CallOutput) for event in deepcode.events)
    size = next(deepcode.home.rglob("*.sqlite")).stat().st_size / 1e6
    print(f"{reports} reports of progress, {size:.0f} MB")
    for query in QUERIES:
        report(query, *query.split())
    for wanted in 300, 3_000:
        name = min(sizes, key=lambda name: abs(sizes[name] - wanted))
        report(f"after an edit to {sizes[name]} lines", "callers", "getLogger", edited=name)


def agreement(deepcode, sizes):
    def sites(tool, **arguments):
        result = deepcode.call(tool, **arguments)
        assert not result.is_error, result.text
        rows = result.text.splitlines()[: result.data["count"]]
        return {row.split()[0].rstrip(":") for row in rows}

    answers.PAGE_ROWS.update(callers=LINES, references=LINES)
    operations.PAGE_ROWS = LINES
    every = [
        (name, symbol)
        for name in sizes
        for symbol in parse(grammar_of(name), deepcode.path(name).read_text()).symbols
    ]
    namesakes = Counter(symbol.name for _, symbol in every)
    # Python calls the likes of `__init__` without naming them.
    functions = [
        (n, s) for n, s in every if s.kind in ("function", "method") and s.name[:2] != "__"
    ]
    totals = {"unique name": Counter(), "shared name": Counter()}
    for name, symbol in random.Random(0).sample(functions, min(SAMPLE, len(functions))):
        named = {"symbol": symbol.qualified}
        ours = sites("CodeIndex", operation="callers", **named)
        where = {"file_path": name, "symbol": symbol.name, "line": symbol.line}
        theirs = sites("LSP", operation="incomingCalls", **where)
        theirs = {site for site in theirs if site.partition(":")[0] in sizes}
        counts = {"graph": len(ours), "server": len(theirs), "both": len(ours & theirs)}
        counts["in references"] = len(theirs & sites("CodeIndex", operation="references", **named))
        group = "unique name" if namesakes[symbol.name] == 1 else "shared name"
        totals[group].update(functions=1, identical=ours == theirs, **counts)
        for side, only in ("server", theirs - ours), ("graph", ours - theirs):
            if only:
                print(
                    f"{symbol.qualified}, {group}: {len(only)} only in the {side}, as {min(only)}"
                )
    for group, total in totals.items():
        print(f"{group}:", ", ".join(f"{key} {count}" for key, count in total.items()))


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else sysconfig.get_path("stdlib"))
    with (
        tempfile.TemporaryDirectory() as scratch,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(scratch), patch) as deepcode,
    ):
        sizes = copy(deepcode, folder)
        deepcode.open("--trust")
        (agreement if "--agreement" in sys.argv else speed)(deepcode, sizes)
