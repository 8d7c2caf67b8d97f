"""The desktop app, used in Chromium as a person would use it."""

import io
import json
import re
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect

from deepcode_sdk.testing import Say, call
from deepcode_sdk.testing.standin import KEY

from .desktop_driver import browser, desk  # noqa: F401

# ruff: noqa: F811

BEFORE, AFTER = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
FIX = (
    call("Read", file_path="calc.py"),
    call("Edit", file_path="calc.py", old_string="a - b", new_string="a + b"),
)


HOLDER = """
import asyncio, sys
from deepcode_sdk import App, Message
async def main():
    app = App()
    async with app.session(app.parse([])) as session:
        for number in range(70):
            session.ctx.log.append(Message("user", f"Question {number}"))
            session.ctx.log.append(Message("assistant", f"Answer {number}"))
        session.ctx.log.sync()
        print(session.ctx.session_id, flush=True)
        sys.stdin.read()
asyncio.run(main())
"""


@pytest.fixture
def held_session(deepcode):
    """The id of a long session that another process has open."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER], cwd=deepcode.project, **pipes) as holder:
        yield holder.stdout.readline().strip()


def held(text):
    """A reply that waits until the event is set."""
    go = threading.Event()
    return Say(text, before=lambda: go.wait(60)), go


def test_from_the_first_run_through_an_edit_its_diff_a_rewind_and_a_reload(
    desk, deepcode, monkeypatch
):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    calc = deepcode.write("calc.py", BEFORE)
    page = desk.open(ready=False)
    desk.button("Get started").click()
    page.get_by_label("API key", exact=True).fill("sk-" + "0" * 32)
    desk.button("Continue").click()
    expect(page.get_by_role("alert")).to_contain_text("refused this key")
    page.get_by_label("API key", exact=True).fill(KEY)
    desk.button("Continue").click()
    expect(page.get_by_text("Balance ¥")).to_be_visible()
    page.get_by_text("deepseek-v4-pro").click()
    desk.button("Finish").click()
    expect(page.locator(".picker.model")).to_contain_text("deepseek-v4-pro")
    assert KEY in deepcode.path("~/.deepcode/credentials.json").read_text()

    desk.say("Fix add", *FIX, Say("It **adds** now."))
    expect(page.locator(".question .diff-line.added")).to_contain_text("return a + b")
    desk.box.fill("a draft")
    page.reload()
    expect(page.locator(".question .diff-line.added")).to_contain_text("return a + b")
    expect(desk.box).to_have_value("a draft")
    assert calc.read_text() == BEFORE
    desk.button("Approve").click()
    expect(page.locator(".reply strong")).to_have_text("adds")
    expect(page.locator(".call .code-keyword").first).to_have_text("def")
    expect(page.locator(".call mark")).to_have_text(["-", "+"])
    expect(page.locator(".call .diff-stats")).to_have_text("+1−1")
    assert calc.read_text() == AFTER
    assert deepcode.api.log[-1].body["model"] == "deepseek-v4-pro"

    page.locator(".call.boxed").get_by_role("link", name="calc.py").click()
    expect(page.locator(".dock .diff-line.removed")).to_contain_text("return a - b")
    desk.box.fill("")
    desk.button("History").click()
    desk.button("Rewind to before Version 1").click()
    page.get_by_role("dialog").get_by_text("Restore the code and the conversation").click()
    page.get_by_role("dialog").get_by_role("button", name="Rewind").click()
    expect(desk.box).to_have_value("Fix add")
    expect(page.locator(".call")).to_have_count(0)
    assert calc.read_text() == BEFORE

    page.reload()
    expect(desk.box).to_have_value("Fix add")
    desk.say("Try again", Say("Second try."))
    expect(page.locator(".reply .markdown")).to_have_text(["Second try."])


def test_what_the_model_and_the_tools_say_stays_text(desk, deepcode):
    # The stand-in plays the other site, so that a request that slipped out would stay here.
    away = deepcode.api.url
    markup = f'<img src="{away}/a.png" onerror="document.title=1"><script>document.title=1</script>'
    name = "<img src=x onerror=document.title=1>.txt"
    deepcode.write(name, markup)
    answer = f"{markup}\n\n![chart]({away}/b.png) [run](javascript:document.title=1)\n\n"
    answer += f"| {markup} |\n|-|\n\n```html\n{markup}\n```"
    page = desk.open("--permission-mode", "acceptEdits")
    write = call("Write", file_path=f"new{name}", content=f"{markup}\u202e")
    desk.say(markup, call("Read", file_path=name), write, Say(answer, reasoning=markup))
    expect(page.locator(".reply .code-block code")).to_have_text(markup)
    page.locator(".call summary .step-name").first.click()
    page.keyboard.press("ControlOrMeta+\\")
    for place in ".bubble", ".reply th", ".reply .markdown p", ".output", ".diff", ".chat h1":
        expect(page.locator(place).first).to_contain_text("<img src=")
    expect(page.locator(".diff")).to_contain_text("⟨U+202E⟩")
    expect(page.locator(".recent-file").last).to_contain_text(name)
    expect(page.get_by_role("link", name="chart")).to_have_attribute("href", f"{away}/b.png")
    assert page.locator("body :is(img, script, a[href^=javascript])").count() == 0
    assert all(address.startswith(desk.address.partition("/?")[0]) for address in desk.requests)


def test_a_reply_streams_and_survives_a_reload_and_a_lost_connection(desk, deepcode):
    deepcode.write("wait.sh", "echo begun\nuntil [ -e go ]; do sleep 0.05; done\necho ended\n")
    page = desk.open("--permission-mode", "bypassPermissions")
    text = "".join(
        f"## Part {n}\n\n1. one\n2. `two`\n\n```py\nx = {n}\n\n```\n\n" for n in range(4)
    )
    desk.say("Go", call("Bash", command="sh wait.sh"), Say(text, pace=0.002))
    expect(page.locator(".call-live")).to_have_text("begun")
    page.reload()
    expect(page.locator(".call-live")).to_have_text("begun")
    expect(page.locator(".bubble")).to_have_text(["Go"])

    desk.say("Be brief")
    expect(page.locator(".queue")).to_have_text("Be brief")
    desk.box.press("ArrowUp")
    expect(desk.box).to_have_value("Be brief")
    expect(page.locator(".queue")).to_be_hidden()
    desk.box.press("Enter")
    expect(page.locator(".queue")).to_have_text("Be brief")

    page.route("**/api/events", lambda route: route.abort())
    page.evaluate("window.stop()")
    expect(page.locator(".strip:visible")).to_be_visible()
    deepcode.write("go", "")
    page.unroute("**/api/events")
    expect(page.locator(".reply h2")).to_have_text([f"Part {n}" for n in range(4)])
    expect(page.locator(".bubble")).to_have_text(["Go", "Be brief"])
    expect(page.locator(".strip:visible")).to_have_count(0)
    assert "Be brief" in deepcode.api.log[-1].news

    # Each prefix is drawn as if it had come whole, though settled blocks are not sent again.
    differences = page.evaluate(
        """async (text) => {
          const { markdown, drawn } = await import("./static/desktop/kit/markdown.js");
          const [growing, wrong] = [markdown(), []];
          for (let end = 23; end < text.length; end += 23) {
            const whole = markdown(text.slice(0, end));
            growing.write(text.slice(0, end));
            await drawn();
            for (let tries = 0; growing.innerHTML !== whole.innerHTML; tries++) {
              if (tries > 1000) return [end];
              await new Promise((done) => setTimeout(done, 10));
            }
          }
          return wrong;
        }""",
        text,
    )
    assert differences == []


def test_questions_plans_and_refusals_are_answered_in_the_conversation(desk, deepcode):
    options = [{"label": "Redis", "description": "Shared"}, {"label": "Memory", "description": ""}]
    asked = {"question": "Which?", "header": "Store", "options": options, "multiSelect": True}
    page = desk.open("--permission-mode", "plan")
    desk.say(
        "Plan a cache",
        call("AskUserQuestion", questions=[asked]),
        call("ExitPlanMode", plan="# Cache\n\n1. Add it"),
        call("Write", file_path="a.txt", content="first"),
        call("Write", file_path="a.txt", content="second"),
        Say("Finished."),
    )
    page.get_by_role("button", name="Redis").click()
    page.get_by_placeholder("Type your own answer.").fill("and a file")
    desk.button("Submit").click()
    expect(page.locator(".question h1")).to_have_text("Cache")
    assert "Redis, and a file" in deepcode.api.log[-1].news

    page.get_by_role("button", name="Edit the plan").click()
    page.get_by_role("textbox", name="Edit the plan").fill("Only a file")
    desk.button("Use this").click()
    expect(page.locator(".question .markdown")).to_have_text("Only a file")
    page.get_by_role("button", name="Go on in default mode").click()
    page.get_by_placeholder("Or say what to do instead").fill("Write second")
    assert "Only a file" in deepcode.api.log[-1].news
    page.keyboard.press("Enter")
    expect(page.locator(".question .diff")).to_contain_text("second")
    expect(desk.button("Always allow")).to_be_in_viewport()
    assert "Write second" in deepcode.api.log[-1].news
    desk.button("Always allow").click()
    expect(page.locator(".reply .markdown")).to_have_text("Finished.")
    expect(page.locator(".call-note").get_by_text("not allowed")).to_be_visible()
    expect(page.locator(".picker.mode")).to_have_text("Ask")
    assert deepcode.path("a.txt").read_text() == "second"
    assert "Edit(" in deepcode.path(".deepcode/settings.local.json").read_text()


def test_the_composer(desk, deepcode):
    deepcode.write("src/cache.py", "LIMIT = 731\n")
    page = desk.open()
    desk.box.press_sequentially("Read @cach")
    expect(page.get_by_role("option").first).to_contain_text("src/cache.py")
    desk.box.press("Tab")
    expect(desk.box).to_have_value("Read @src/cache.py ")
    # The Enter that picks a word in an input method, as Chromium and then WebKit send it.
    desk.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    desk.box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(desk.box).to_have_value("Read @src/cache.py ")

    Image.new("RGB", (40, 30), "red").save(picture := io.BytesIO(), "PNG")
    page.evaluate(
        """(bytes) => {
          const give = (...file) => {
            const data = new DataTransfer();
            data.items.add(new File(...file));
            return { clipboardData: data, dataTransfer: data, bubbles: true };
          };
          const box = document.querySelector(".composer textarea");
          const [pixels, png] = [new Uint8Array(bytes), { type: "image/png" }];
          box.dispatchEvent(new ClipboardEvent("paste", give([pixels], "a.png", png)));
          box.dispatchEvent(new DragEvent("drop", give(["the number is 947"], "my notes.txt")));
          box.dispatchEvent(new DragEvent("drop", give(["no picture"], "broken.png", png)));
        }""",
        list(picture.getvalue()),
    )
    expect(page.get_by_role("alert")).to_contain_text("broken.png")
    expect(page.locator(".chip:not(:has(.spinner))")).to_have_text(["[Image #1]", "my notes.txt"])
    page.locator(".picker.model").click()
    page.get_by_role("menuitemradio", name="Max").click()
    desk.box.press("Shift+Tab")
    expect(page.locator(".picker.mode")).to_have_text("Auto-edit")
    desk.box.press("ControlOrMeta+Enter")
    expect(page.locator(".reply .markdown")).to_have_text("All done.")
    expect(page.locator(".own img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".meter")).to_contain_text(re.compile(r"tokens.*/ turn.*compaction @"))
    expect(page.locator(".bubble")).to_have_text("Read @src/cache.py [Image #1] @my_notes.txt")
    sent = deepcode.api.log[-1]
    assert all(part in sent.news for part in ("LIMIT = 731", "[image]", "the number is 947"))
    assert sent.body["reasoning_effort"] == "max"

    desk.say("!echo $((6 * 7))")
    expect(page.locator(".shown")).to_contain_text("42")
    expect(page.locator(".call", has_text="Bash")).to_have_count(0)

    desk.box.press_sequentially("/contex")
    expect(page.get_by_role("option").first).to_contain_text("/context")
    desk.box.press("Enter")
    desk.box.press("Enter")
    expect(page.locator(".shown .bars")).to_be_visible()

    reply, go = held("Too late.")
    desk.say("Think for long", reply)
    expect(desk.button("Stop")).to_be_visible()
    desk.box.press("Escape")
    expect(page.locator(".notice").last).to_contain_text("Stopped")
    go.set()


def test_sessions_run_side_by_side_and_are_found_renamed_exported_and_deleted(desk, deepcode):
    assert deepcode.cli("-p", "From the terminal", replies=[Say("The word is 麒麟.")]).code == 0
    page = desk.open()
    reply, go = held("The slow answer.")
    desk.say("Slow one", reply)
    expect(page.get_by_role("img", name="Working")).to_be_visible()
    desk.box.fill("kept for the slow one")
    page.get_by_role("link", name="From the terminal").click()
    expect(page.locator(".reply .markdown")).to_have_text("The word is 麒麟.")
    expect(desk.box).to_have_value("")
    go.set()
    page.get_by_role("img", name="Finished").wait_for()
    page.get_by_role("link", name="Slow one").click()
    expect(page.locator(".reply .markdown")).to_have_text("The slow answer.")
    expect(desk.box).to_have_value("kept for the slow one")

    page.keyboard.press("ControlOrMeta+k")
    page.keyboard.insert_text("麒麟")
    row = page.locator(".session-row")
    expect(row).to_have_count(1)

    def choose(name):
        row.click(button="right")
        page.get_by_role("menuitem", name=name).click()

    choose("Rename")
    page.get_by_role("dialog").get_by_role("textbox").fill("神兽")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("神兽")
    with page.expect_download() as download:
        choose("Export as Markdown")
    assert "The word is 麒麟." in download.value.path().read_text()
    choose("Delete")
    desk.button("Delete").click()
    expect(page.get_by_text("No session matches.")).to_be_visible()

    page.locator(".chat").get_by_role("button", name="Session actions").click()
    page.get_by_role("menuitem", name="Continue in a terminal").click()
    session = page.get_by_role("dialog").locator("pre").inner_text().split()[-1]
    assert "The slow answer." in deepcode.cli("-p", "More", "--resume", session).exchanges[0].prompt


def test_a_long_session_that_a_terminal_holds_is_read_and_then_copied(held_session, desk):
    page = desk.open(ready=False)
    page.get_by_role("link", name="Question 0").click()
    expect(page.locator(".reply").last).to_have_text("Answer 69")
    expect(page.locator(".reply").last).to_be_in_viewport()
    expect(page.locator(".bubble")).to_have_count(50)
    expect(desk.box).to_be_hidden()
    page.locator(".scroller").evaluate("(scroller) => scroller.scrollTo(0, 0)")
    expect(page.locator(".bubble")).to_have_text([f"Question {n}" for n in range(70)])
    expect(page.get_by_text("Question 20")).to_be_in_viewport()
    desk.button("Continue in a copy").click()
    expect(desk.box).to_be_visible()
    assert held_session not in page.url

    desk.say("/clear")
    expect(page.get_by_text("What shall we build?")).to_be_visible()
    expect(page.locator(".bubble")).to_have_count(0)


def test_the_update_banner_the_microphone_the_theme_and_chinese(desk, monkeypatch):
    page, status, posted = desk.page, {"state": "ready", "current": "0.1.0", "version": "0.2.1"}, []
    page.route("**/api/updates", lambda route: route.fulfill(json=status))
    page.route("**/api/updates/relaunch", lambda route: route.fulfill(json=status))
    monkeypatch.setenv("DEEPCODE_SERVE_TOKEN", "the-same-token-after-a-relaunch-0123456789")
    desk.open()
    desk.say("Hello")
    expect(page.locator(".update")).to_have_text("Relaunch to updatev0.2.1")
    desk.button("Not now").click()
    expect(page.locator(".update")).to_be_hidden()

    def voice(route):
        posted.append(route.request.method)
        route.fulfill(
            json={"ready": True, "download": True, "model": "base", "text": "spoken words"}
        )

    page.route("**/api/voice", voice)
    desk.context.grant_permissions(["microphone"])
    desk.button("Dictate").click()
    desk.button("Continue").click()
    expect(desk.button("Finish dictating")).to_have_text(re.compile("0:0[1-9]|0:[1-9]"))
    desk.button("Finish dictating").click()
    expect(desk.box).to_have_value("spoken words")
    assert posted == ["GET", "POST"]
    missing = "Promise.reject(new DOMException('', 'NotFoundError'))"
    page.evaluate(f"() => void (navigator.mediaDevices.getUserMedia = () => {missing})")
    desk.button("Dictate").click()
    desk.button("Continue").click()
    expect(page.get_by_role("alert")).to_contain_text("No microphone was found")

    status["mandatory"] = True
    desk.button("Switch the theme").click()
    page.evaluate(
        """async () => {
          const { shell } = await import("./static/desktop/shell.js");
          shell.setLanguage("zh_CN");
        }"""
    )
    expect(page.locator(".update.mandatory button")).to_have_text([re.compile("重启以更新")])
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    with page.expect_request("**/api/updates/relaunch") as request:
        page.locator(".update button").click()
    session = page.url.rpartition("/")[2]
    assert json.loads(request.value.post_data) == {"version": "0.2.1", "session": session}
    with desk.process:
        desk.process.terminate()
    status.update(state="current", mandatory=False)
    with page.expect_event("load"):
        desk.serve(f"--port={urlsplit(desk.address).port}")
    expect(page.locator(".reply .markdown")).to_have_text("All done.")
    expect(page.locator(".update")).to_be_hidden()
