"""How fast the desktop app shows a session of 2,000 messages, in Chromium.

Run it as: python tests/benchmarks/bench_desktop.py
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pytest

from deepcode_sdk import Display, Message, ToolCall
from deepcode_sdk.testing import Harness

sys.path.insert(0, str(Path(__file__).parents[1] / "frontends"))
from desktop_driver import Desk, launch

MESSAGES, RUNS = 2_000, 5
CODE = "".join(f"def step_{n}(value):\n    return value * {n}\n" for n in range(8))
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1,9 +1,9 @@\n" + " x = 1\n" * 8 + "-y = 1\n+y = 2\n"
SHOWN = """(text) => new Promise((done) => {
  const look = () => {
    const last = [...document.querySelectorAll(".scroller:not([aria-busy]) .markdown")].at(-1);
    if (last?.textContent.includes(text)) requestAnimationFrame(done);
    else requestAnimationFrame(look);
  };
  look();
})"""


def turn(number):
    """Four messages: a prompt, an edit, its diff, and an answer with a list and code."""
    edit = ToolCall(f"call{number}", "Edit", '{"file_path": "a.py"}')
    yield Message("user", f"Please change step {number}.")
    yield Message("assistant", reasoning="Let me think. " * 40, calls=(edit,))
    yield Message("tool", "Edited.", call_id=edit.id, display=Display("diff", DIFF, "a.py"))
    yield Message("assistant", f"## Done\n\n- one\n- `two`\n\n```py\n{CODE}```\n\nTurn {number}.")


def saved_session(deepcode):
    ctx = deepcode.open()
    for number in range(MESSAGES // 4):
        for message in turn(number):
            ctx.log.append(message)
    deepcode.open()  # frees it
    return ctx.session_id


def timed(page, action):
    start = time.perf_counter()
    action()
    page.evaluate(SHOWN, f"Turn {MESSAGES // 4 - 1}.")
    return time.perf_counter() - start


def measure(deepcode, browser, session):
    """Each run has a new server and a new browser profile, so nothing is cached."""
    desk = Desk(deepcode, browser)
    try:
        page = desk.open()
        link = page.locator(f'[data-id="{session}"] a')
        link.wait_for()
        return timed(page, lambda: link.dispatch_event("click")), timed(page, page.reload)
    finally:
        desk.close()


def main():
    if not shutil.which("chromium"):
        return print("Skipped: chromium is not on PATH.")
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(folder), patch) as deepcode,
    ):
        session = saved_session(deepcode)
        with launch() as browser:
            runs = [measure(deepcode, browser, session) for _run in range(RUNS)]
    for name, times in zip(
        ("from the sidebar", "by a reload"), zip(*runs, strict=True), strict=True
    ):
        middle, worst = statistics.median(times) * 1000, max(times) * 1000
        print(f"{MESSAGES} messages, {name}: median {middle:.0f} ms, worst {worst:.0f} ms")


if __name__ == "__main__":
    main()
