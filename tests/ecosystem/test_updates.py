"""Checks, downloads and notes, against releases on loopback. Nothing here is installed."""

import asyncio
import json
from types import SimpleNamespace

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.applications import Starlette

import deepcode_builtin.updates.updater as updater
from deepcode_builtin.updates import installation, report, routes, stage, versions
from deepcode_kernel.cli import launch
from deepcode_sdk import App, DeepCodeError
from deepcode_sdk.protocol import Notice, Shown
from deepcode_sdk.updates import Updates

from .notary import workflow
from .releasing import REPOSITORY, Publisher


@pytest.fixture
def publisher(world, monkeypatch, tmp_path):
    monkeypatch.delenv("DEEPCODE_OFFLINE")
    monkeypatch.setattr(updater, "WORK", updater.Work())
    monkeypatch.setattr(updater, "__version__", "1.0.0")
    monkeypatch.setattr(report, "_told", set())
    # So that no test can touch the environment that it runs in.
    (prefix := tmp_path / "env").mkdir()
    here = installation.Installation("venv", prefix, prefix, prefix)
    monkeypatch.setattr(installation, "find", lambda: here)
    return Publisher(world)


@pytest.fixture
def upgrade(capsys):
    def upgrade(*arguments):
        code = launch(["upgrade", *arguments])
        out, err = capsys.readouterr()
        assert "DEEPCODE_DEBUG" not in err
        return code, out + err

    return upgrade


def refreshed(deepcode, *flags):
    async def work():
        async with deepcode.session(*flags) as session:
            return await session.ctx.get(Updates).refresh()

    return asyncio.run(work())


def test_tags_are_ordered_as_their_versions():
    names = ["v0.2.2", "v0.2.2+security.1", "v0.2.2+security.10", "v0.3.0-nightly.20260605"]
    names += ["v0.3.0-beta.2", "v0.3.0-beta.10", "v0.3.0", "v0.10.0"]
    tags = sorted(map(versions.parse, reversed(names)))
    assert [tag.name for tag in tags] == names
    assert [tag.mandatory for tag in tags] == [False, True, True, *[False] * 5]
    for tag in tags:
        assert versions.named(str(tag.version)) == versions.named(f" {tag.name.upper()}") == tag


@given(st.text() | st.text("v0123.-+/betanighlyscurd\n", max_size=24))
def test_any_text_is_a_tag_that_is_safe_as_a_folder_or_none(text):
    tag = versions.named(text)
    assert tag is None or (tag.name.isascii() and "/" not in tag.name and tag.name.isprintable())


@pytest.mark.parametrize(
    ("channel", "newest"), [("stable", "1.1.0"), ("beta", "1.2.0b1"), ("nightly", "1.3.0.dev7")]
)
def test_each_channel_has_its_newest(publisher, upgrade, channel, newest):
    for tag in "v1.3.0-nightly.7", "v1.1.0", "v1.2.0-beta.1", "v0.9.0":
        publisher.release(tag)
    publisher.release("v9.0.0", draft=True)
    publisher.release("marketplace", name="index.json")
    assert f"1.0.0 → {newest} available" in upgrade("--check", "--channel", channel)[1]
    publisher.settings(channel=channel)
    assert f"1.0.0 → {newest} available" in upgrade("--check")[1]
    listed = [line.split()[0] for line in upgrade("--list")[1].splitlines()]
    assert listed == ["Version", "1.3.0.dev7", "1.2.0b1", "1.1.0", "0.9.0"]


def test_it_never_goes_back_unasked(publisher, upgrade):
    publisher.release("v0.9.0+security.1")
    assert upgrade() == (0, "DeepCode 1.0.0 is up to date on the stable channel.\n")


def test_a_security_release_that_was_passed_over_keeps_the_update_mandatory(publisher, deepcode):
    publisher.release("v1.0.0+security.1")
    publisher.release("v1.1.0")
    status = refreshed(deepcode)
    assert (status.state, status.version, status.mandatory) == ("ready", "1.1.0", True)


def test_it_is_off_without_the_users_own_repository(publisher, world, deepcode, upgrade):
    publisher.release("v1.1.0")
    world.settings()
    deepcode.write(".deepcode/settings.json", json.dumps({"update": {"repository": REPOSITORY}}))
    assert refreshed(deepcode, "--trust").state == "off"
    code, said = upgrade()
    assert code == 1 and "config set update.repository" in said and not world.server.seen


def test_it_is_off_when_offline(publisher, world, deepcode, upgrade, monkeypatch):
    monkeypatch.setenv("DEEPCODE_OFFLINE", "1")
    assert refreshed(deepcode).state == "off"
    code, said = upgrade()
    assert code == 1 and "DEEPCODE_OFFLINE" in said and not world.server.seen


def test_a_trusted_project_chooses_neither_channel_nor_mirror_nor_trust_root(publisher, deepcode):
    publisher.release("v1.1.0")
    publisher.release("v2.0.0-beta.1")
    plugins = {"githubUrl": f"{publisher.world.url}/nowhere", "trustRoot": "missing.json"}
    theirs = {"update": {"channel": "beta", "repository": "a/b"}, "plugins": plugins}
    deepcode.write(".deepcode/settings.json", json.dumps(theirs))
    assert refreshed(deepcode, "--trust")[:3] == ("ready", "1.0.0", "1.1.0")


@pytest.mark.parametrize(
    "name", ["acme", "acme/..", "a/b/c", "../b", "a/b?x", "https://x.test/a/b"]
)
def test_a_malformed_repository_is_named(publisher, upgrade, name):
    publisher.settings(repository=name)
    code, said = upgrade()
    assert code == 1 and "must be OWNER/NAME" in said and not publisher.world.server.seen


def test_checks_and_downloads_follow_the_settings(publisher, deepcode, upgrade):
    seen = publisher.world.server.seen
    publisher.release("v1.1.0")
    publisher.settings(checkIntervalHours=0)
    assert refreshed(deepcode).state == "current" and not seen
    publisher.settings(autoDownload=False, repository=f"https://github.com/{REPOSITORY}.git")
    assert refreshed(deepcode).state == refreshed(deepcode).state == "available"
    assert len(seen) == 1
    publisher.settings()
    assert refreshed(deepcode).state == refreshed(deepcode).state == "ready"
    assert len(seen) == 3


@pytest.mark.parametrize(
    ("signer", "complaint"),
    [
        (None, "has no signature"),
        (workflow("eve/deepcode", "release.yml", "v1.1.0"), "is signed by"),
        (workflow(REPOSITORY, "ci.yml", "v1.1.0"), "is signed by"),
        (workflow(REPOSITORY, "release.yml", "v0.5.0"), "refs/tags/v0.5.0, not by"),
        ("", "is not valid"),
    ],
)
def test_only_what_the_release_workflow_signed_is_kept(
    publisher, deepcode, upgrade, signer, complaint
):
    path = publisher.release("v1.1.0", signer=signer)
    if signer == "":
        path.write_bytes(b"another wheel")
    status = refreshed(deepcode)
    assert status.state == "available" and complaint in status.problem
    requests = len(publisher.world.server.seen)
    assert refreshed(deepcode) == status and len(publisher.world.server.seen) == requests
    code, said = upgrade()
    assert code == 1 and complaint in said
    assert not list(deepcode.home.rglob("*.whl"))


def test_a_download_is_verified_again_before_it_is_used(publisher, deepcode, upgrade):
    served = publisher.release("v1.1.0")
    assert refreshed(deepcode).state == "ready"
    for path in served, *deepcode.home.rglob("*.whl"):
        path.write_bytes(b"altered")
    assert "is not valid" in upgrade()[1]


@pytest.mark.parametrize("answer", [b"<html>", b"{}x", b'{"message": 1}', b"[1]", b"[{}]"])
def test_a_bad_answer_is_silent_in_the_background_and_named_on_request(
    publisher, deepcode, upgrade, answer
):
    publisher.world.server.answers.clear()
    publisher.world.put(f"api/v3/repos/{REPOSITORY}/releases", answer)
    assert "is no release" in refreshed(deepcode).problem
    assert not [event for event in deepcode.events if isinstance(event, Notice)]
    code, said = upgrade()
    assert code == 1 and "is no release" in said


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2}', '{"version": 1, "releases": 3}'])
def test_a_damaged_record_is_replaced(publisher, deepcode, text):
    publisher.release("v1.1.0")
    deepcode.write("~/.deepcode/updates/releases.json", text)
    assert refreshed(deepcode).state == "ready"


def test_a_version_that_cannot_be_had_is_named(publisher, upgrade):
    publisher.release("v1.1.0", name="source.tar.gz")
    assert "is no version" in upgrade("--to", "../latest")[1]
    assert "has no release v7.0.0" in upgrade("--to", "7.0.0")[1]
    assert "has no deepcode_cli-1.1.0-py3-none-any.whl" in upgrade()[1]


def test_a_shared_environment_is_left_alone(publisher, upgrade, monkeypatch):
    publisher.release("v1.1.0")
    here = installation.find()._replace(kind="shared")
    monkeypatch.setattr(installation, "find", lambda: here)
    code, said = upgrade()
    assert code == 1 and "/migrate-installer" in said


async def test_the_terminal_gets_one_line_and_does_not_wait_for_it(publisher, deepcode):
    publisher.release("v1.1.0")
    plain = deepcode.session()
    session = plain.ctx.app.session(plain.ctx.settings.overlay({}, terminal=True), True)
    notices = asyncio.Queue()
    session.subscribe(lambda _, event: isinstance(event, Notice) and notices.put_nowait(event))
    async with asyncio.timeout(60), session:
        assert not publisher.world.server.seen
        line = "DeepCode 1.0.0 → 1.1.0 available · run `deepcode upgrade`"
        assert await notices.get() == Notice(line) and notices.empty()


def test_release_notes_show_what_is_new_and_work_from_the_last_check(publisher, deepcode):
    for tag in "v0.9.0", "v1.0.0", "v1.2.0-beta.1":
        publisher.release(tag)
    publisher.release("v1.1.0", body="更快 \x1b]0;title\x07")
    (shown,) = deepcode.run(prompt="/release-notes").of(Shown)
    titles = [line for line in shown.display.text.splitlines() if line.startswith("##")]
    assert titles == ["## 1.1.0 · 2027-01-02", "## 1.0.0 · 2027-01-02 · installed"]
    assert "更快" in shown.display.text and "\x1b" not in shown.display.text
    publisher.world.server.answers.clear()
    (shown,) = deepcode.run(prompt="/release-notes 0.9.0").of(Shown)
    assert "What is new in v0.9.0" in shown.display.text


@pytest.mark.parametrize("atomic", [True, False])
def test_a_commit_that_fails_is_undone(publisher, monkeypatch, atomic):
    if not atomic:
        failing = SimpleNamespace(renameat2=lambda *_: -1, renamex_np=lambda *_: -1)
        monkeypatch.setattr(stage, "ctypes", SimpleNamespace(CDLL=lambda _: failing))

    def refuse():
        assert sorted(p.read_text() for p in folder.glob("old/*")) == ["new/added", "new/changed"]
        raise DeepCodeError("no")

    staged = stage.Stage(here := installation.find())
    with pytest.raises(DeepCodeError, match="Another DeepCode"):
        stage.Stage(here)
    folder = here.prefix.with_name("moves")
    for name in "new/changed", "old/changed", "new/added", "old/gone":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    staged.moves = [(folder / "new" / n, folder / "old" / n) for n in ("changed", "added", "gone")]
    staged.finish = refuse
    with pytest.raises(DeepCodeError, match="no"):
        staged.commit()
    assert sorted(p.read_text() for p in folder.glob("old/*")) == ["old/changed", "old/gone"]
    (here.site / "installed_meanwhile.py").touch()
    with pytest.raises(DeepCodeError, match="changed meanwhile"):
        staged.commit()
    staged.discard()


async def test_the_app_is_told_over_http(publisher, deepcode):
    publisher.release("v1.1.0+security.1")
    app, closers = App(), []
    server = SimpleNamespace(context=lambda: app.context(app.settings()), on_close=closers.append)
    transport = httpx.ASGITransport(Starlette(routes=routes.build(server)))
    async with httpx.AsyncClient(transport=transport, base_url="http://app/api/") as client:
        async with asyncio.timeout(60):
            while (status := (await client.get("updates")).json())["state"] != "ready":
                await asyncio.sleep(0.01)
        assert (status["version"], status["mandatory"]) == ("1.1.0+security.1", True)
        publisher.listed.clear()
        publisher.release("v0.9.0")
        assert (await client.post("updates/check")).json()["state"] == "current"
        (offer,) = (await client.get("updates/versions")).json()["versions"]
        assert (offer["tag"], offer["notes"]) == ("v0.9.0", "What is new in v0.9.0")
        with pytest.raises(DeepCodeError, match="no update to install"):
            await client.post("updates/relaunch")
    await closers[0]()
