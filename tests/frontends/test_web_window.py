"""The native window. Those that open it are opt-in: docs/http-api.md says how to run them."""

import os
import sys
import time

import pytest

from deepcode_sdk import App, DeepCodeError, SlashCommand
from deepcode_sdk.sessions import Sessions

from .web_driver import TIMEOUT

SCREEN = {k: v for k, v in os.environ.items() if k.startswith(("DISPLAY", "XAUTHORITY", "QT"))}
opt_in = pytest.mark.skipif(
    "DEEPCODE_TEST_WINDOW" not in os.environ, reason="opt-in: it needs a web view and a display"
)


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        ("raise WebViewException", r"There is no web view.*pywebview\[pyside6\].*deepcode serve"),
        ("print('no xcb plugin', flush=True); os._exit(6)", r"did not open \(no xcb plugin\)"),
    ],
)
def test_a_web_view_that_cannot_start_is_explained(deepcode, monkeypatch, start, advice):
    lines = ["import os, unittest.mock", "settings, WebViewException = {}, LookupError"]
    lines += ["create_window = unittest.mock.MagicMock()", f"def start(work): {start}"]
    library = deepcode.write("~/site/webview.py", "\n".join(lines))
    monkeypatch.setenv("PYTHONPATH", str(library.parent), prepend=os.pathsep)
    monkeypatch.setenv("DISPLAY", "unused")
    with pytest.raises(DeepCodeError, match=advice):
        App().main(["desktop", str(deepcode.project)])


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac always has a display")
async def test_the_terminal_keeps_its_session_when_no_window_opens(deepcode, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["deepcode", "--continue"])
    app = App()
    settings = app.settings(deepcode.project, options={"terminal": True})
    async with app.session(settings, interactive=True) as session:
        await session.run("Hello.")
        assert (await session.run("/desktop")).text.startswith("There is no display")
        assert (await session.run("Still here.")).outcome == "done"


async def test_the_user_is_asked_before_the_terminals_flags_are_lost(deepcode, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["deepcode", "-c", "--disallowedTools=Bash", "--", "-x"])
    app, asked = App(), []

    async def decline(question):
        asked.append(question.text)

    async with app.context(app.settings(deepcode.project, options={"terminal": True})) as ctx:
        ctx.ask = decline
        await ctx.registry.find(SlashCommand, "desktop").run(ctx, "")
    assert "(--disallowedTools)" in asked[0]


@opt_in
def test_the_page_in_the_window_opens_the_session(deepcode, monkeypatch):
    for name, value in SCREEN.items():
        monkeypatch.setenv(name, value)
    deepcode.run(prompt="From the terminal.")
    sessions = deepcode.open().get(Sessions)
    saved, deadline = sessions.find(), time.monotonic() + 2 * TIMEOUT
    with deepcode.start("desktop", "--continue") as process:
        try:
            while not sessions.in_use(saved):
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.5)
        finally:
            process.terminate()
        assert process.communicate(timeout=TIMEOUT) == (b"", b"")
    assert (process.returncode, sessions.in_use(saved)) == (0, False)
