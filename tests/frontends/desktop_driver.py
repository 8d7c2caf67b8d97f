"""Drives the desktop app in Chromium, against a real `deepcode serve`.

from .desktop_driver import browser, desk  # noqa: F401

def test_it(desk):
    page = desk.open()
    desk.say("Hello", Say("Hi."))
    expect(page.get_by_text("Hi.")).to_be_visible()
"""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from deepcode_sdk.testing import Harness

PATIENCE = 30_000
BROWSERS = "chromium", "chromium-browser", "google-chrome"
FLAGS = "--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream"
SCREENSHOTS = os.environ.get("DEEPCODE_TEST_SCREENSHOTS")
expect.set_options(timeout=PATIENCE)


@contextmanager
def launch():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must end with the module, and
    its tests cannot use `deepcode.run`. `deepcode.cli` works."""
    with launch() as launched:
        yield launched


class Desk:
    """`errors` has what the page's scripts threw, and `requests` each address that it asked for."""

    def __init__(self, deepcode: Harness, browser) -> None:
        self.deepcode, self.errors, self.requests = deepcode, [], []
        self.context = browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-US")
        self.context.set_default_timeout(PATIENCE)
        self.context.on("weberror", lambda error: self.errors.append(error.error.stack))
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page = self.context.new_page()
        self.box = self.page.locator(".composer textarea")
        self.process, self.address = None, ""

    def serve(self, *flags):
        self.process = self.deepcode.start("serve", "--no-open", *flags, stderr=None)
        self.address = self.process.stdout.readline().decode().strip()
        assert self.address.startswith("http://127.0.0.1:"), "the server did not start"

    def open(self, *flags, ready=True):
        """Start the server with these flags, and show the app."""
        self.serve(*flags)
        self.page.goto(self.address)
        if ready:
            expect(self.page.locator(".picker.mode")).to_be_visible()
        return self.page

    def say(self, text, *replies):
        """Send a message, which the model answers with these replies."""
        self.deepcode.replies += replies
        self.box.fill(text)
        self.box.press("Enter")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def close(self):
        self.context.close()
        if self.process:
            with self.process:
                self.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(PATIENCE / 1000)
                self.process.kill()


@pytest.fixture
def desk(deepcode, browser, request):
    """With DEEPCODE_TEST_SCREENSHOTS set to a folder, each test leaves its last screen there."""

    desk = Desk(deepcode, browser)
    try:
        yield desk
        if SCREENSHOTS:
            desk.page.screenshot(path=f"{SCREENSHOTS}/{request.node.name}.png")
    finally:
        desk.close()
    assert not desk.errors
