"""The panels in Chromium, as a user works them."""

import json

from playwright.sync_api import expect

from deepcode_sdk.testing import Say, call
from deepcode_sdk.testing.standin import KEY

from ...customize.mcp_peers import wild
from ..desktop_driver import browser, desk  # noqa: F401

MARKUP = "<img src=x onerror=alert(1)>"


def watch_the_policy(page):
    refusals = []
    page.on("console", lambda said: "Security Policy" in said.text and refusals.append(said.text))
    return refusals


def test_a_file_is_edited_rewound_and_seen_from_the_terminal(deepcode, desk, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SHELL", "/bin/sh")
    name = f"{MARKUP}.py"
    path = deepcode.write(name, f"import os\r\nold = '{MARKUP}'\r\n")
    original, refusals = path.read_bytes(), watch_the_policy(desk.page)
    page = desk.open("--permission-mode", "acceptEdits")
    dock, dialog, keys = page.locator(".dock"), page.locator("dialog"), page.keyboard
    edit = call("Edit", file_path=name, old_string="old", new_string="new")
    desk.say("Rename it", call("Read", file_path=name), edit, Say("Renamed."))
    expect(page.get_by_text("Renamed.").first).to_be_visible()

    keys.press("Control+o")
    keys.type("onerr\n")
    keyword = dock.locator(".cm-line span").first
    expect(keyword).to_have_text("import")
    expect(keyword).to_have_css("color", "rgb(189, 156, 255)")
    keys.type("ignored")
    dock.get_by_label("Edit", exact=True).click()
    keys.type("# mine\n")
    expect(dock.get_by_label("Unsaved changes")).to_be_visible()
    page.once("dialog", lambda leaving: leaving.accept())
    page.reload()
    expect(dock.locator(".cm-line").first).to_have_text("# mine")
    path.write_bytes(b"theirs\r\n")
    desk.button("Save").click()
    expect(dialog).to_contain_text("has changed on disk")
    assert path.read_bytes() == b"theirs\r\n"
    desk.button("Overwrite it").click()
    expect(dock.get_by_label("Unsaved changes")).to_be_hidden()
    assert path.read_bytes() == b"# mine\r\n" + original.replace(b"old", b"new")

    desk.button("Diff").click()
    expect(dock.locator(".diff-line.added")).to_have_text(f"new = '{MARKUP}'")
    keys.press("Control+\\")
    expect(dock.locator(".diff.split")).to_be_visible()
    desk.button("History").click()
    desk.button("Rewind to before Version 1").click()
    dialog.get_by_text("Restore the code and the conversation").click()
    dialog.get_by_label("Restore the flagged files too").check()
    dialog.get_by_role("button", name="Rewind").click()
    expect(dock.get_by_text("Version 2")).to_be_visible()
    expect(desk.box).to_have_value("Rename it")
    assert path.read_bytes() == original

    keys.press("Control+`")
    rows = dock.locator(".xterm-rows")
    expect(dock.locator(".xterm textarea")).to_be_focused()
    keys.type("printf '\\033[38;2;250;120;0m%s\\033[0m\\n' $((6*7))$((6*7))\n")
    expect(rows.get_by_text("4242")).to_have_css("color", "rgb(250, 120, 0)")
    dock.get_by_role("separator").hover()
    with page.expect_response(
        lambda response: response.request.method == "PUT" and "settings" in response.url
    ):
        page.mouse.down()
        page.mouse.move(1270, 300)
        page.mouse.up()
    assert dock.bounding_box()["width"] == 320
    local = json.loads(deepcode.path(".deepcode/settings.local.json").read_text())
    assert local == {"desktop": {"filePanelWidth": 320}}
    page.reload()
    expect(rows).to_contain_text("4242")
    expect(dock).to_have_css("width", "320px")
    rows.click(force=True)
    keys.type("exit 0\n")
    expect(dock.get_by_role("tab")).to_have_text([name])
    keys.press("Alt+w")
    expect(dock).to_be_hidden()
    assert not refusals and not any(url.endswith("/x") for url in desk.requests)


def test_the_settings_and_managers_change_what_they_say(deepcode, desk, monkeypatch):  # noqa: F811
    def settings():
        return json.loads(deepcode.path("~/.deepcode/settings.json").read_text())

    def section(name):
        page.get_by_role("link", name=name).click()

    manifest = {"name": "kit", "version": "1.0", "description": MARKUP}
    manifest["userConfig"] = {"dsn": {"type": "string", "description": "Where"}}
    deepcode.write("kit/.claude-plugin/plugin.json", json.dumps(manifest))
    deepcode.write("kit/skills/go/SKILL.md", f"---\ndescription: {MARKUP}\n---\nGo.")
    market = {
        "name": "acme",
        "plugins": [{"name": "kit", "source": "./kit", "description": MARKUP}],
    }
    deepcode.write(".claude-plugin/marketplace.json", json.dumps(market))
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    deepcode.write("~/.deepcode/.env", "DEEPSEEK_API_KEY=sk-expired")
    page = desk.open()
    main, dialog, keys = page.locator(".settings-main"), page.locator("dialog").last, page.keyboard
    keys.press("Control+,")

    section("Permissions")
    deny = page.get_by_label("Deny", exact=True)
    deny.fill("Bash(rm")
    deny.press("Enter")
    expect(main).to_contain_text("Not saved")
    keys.type(":*)\n")
    expect(page.get_by_label("Remove Bash(rm:*)")).to_be_visible()
    assert settings() == {"permissions": {"deny": ["Bash(rm:*)"]}}

    section("Model and key")
    desk.button("Change").click()
    dialog.get_by_label("Key").fill("sk-wrong")
    keys.press("Enter")
    expect(dialog.get_by_role("alert")).not_to_be_empty()
    dialog.get_by_label("Key").fill(KEY)
    keys.press("Enter")
    expect(page.get_by_text("The key works")).to_be_visible()
    assert KEY in deepcode.path("~/.deepcode/credentials.json").read_text()

    section("MCP servers")
    desk.button("Add a server").click()
    keys.type("w")
    desk.button("JSON").click()
    dialog.get_by_label("Entry").fill(json.dumps(wild()))
    dialog.get_by_role("button", name="Add").click()
    desk.button("1 tool").click()
    expect(dialog).to_contain_text("mcp__w__act")
    keys.press("Escape")

    section("Plugins")
    desk.button("Marketplace").click()
    desk.button("Add a marketplace").click()
    keys.type(f"{deepcode.project}\n")
    desk.button("Install kit").click()
    expect(page.locator(".settings-consent")).to_contain_text(MARKUP)
    keys.press("Enter")
    expect(page.get_by_text("Nothing was changed.")).to_be_visible()
    assert not deepcode.path("~/.deepcode/plugins/plugins.lock").exists()
    desk.button("Install kit").click()
    desk.button("Yes, go ahead").click()
    expect(main.locator(".badge.green")).to_have_text("Installed")
    desk.button("Installed").click()
    expect(main).to_contain_text(f"{MARKUP}1 skill")
    desk.button("More for kit").click()
    page.get_by_role("menuitem", name="Configure").click()
    dialog.get_by_label("dsn").fill("db://x")
    keys.press("Enter")
    expect(page.get_by_text("Saved kit")).to_be_visible()
    assert settings()["pluginConfigs"] == {"kit@acme": {"options": {"dsn": "db://x"}}}

    section("Skills")
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.get_by_role("switch", name="kit:go").click()
    assert settings()["skillOverrides"] == {"kit:go": "off"}

    section("General")
    desk.button("Light").click()
    desk.button("简体中文").click()
    expect(page.get_by_role("heading", name="通用")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    desk.button("~/.deepcode/settings.json").click()
    expect(page.locator(".dock .cm-content")).to_contain_text("skillOverrides")
    expect(main).to_be_hidden()
    assert not any(url.endswith("/x") for url in desk.requests)
