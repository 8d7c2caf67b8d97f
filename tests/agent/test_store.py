import asyncio
import base64
import errno
import fcntl
import io
import json
import os
import stat
import threading
import time

import pytest
from attrs import evolve
from PIL import Image as Picture

from deepcode_builtin.store import lines, logfile, opening, removal
from deepcode_sdk import DeepCodeError, Epoch, Image, Message, tool
from deepcode_sdk.protocol import Switch
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.testing import Say, call


def logs(deepcode):
    return sorted(deepcode.home.glob(".deepcode/projects/*/sessions/*.jsonl"))


def test_continue_takes_the_latest_and_resume_takes_an_id_or_its_start(deepcode):
    deepcode.run(prompt="About apples.", flags=["--session-id", "fruit-1"])
    deepcode.run(prompt="About bolts.")
    latest = deepcode.run(flags=["--continue"]).exchanges[0].prompt
    assert "bolts" in latest and "apples" not in latest
    assert "apples" in deepcode.run(flags=["--resume", "frui"]).exchanges[0].prompt


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--resume", "nothing"], "no session nothing"),
        (["--session-id", "../../x"], "is no session id"),
        (["--session-id", "taken"], "--resume taken"),
        (["--resume", "../sessions/taken"], "There is no session"),
        (["--resume"], "needs an id here"),
        (["-c", "--resume", "taken", "--fork-session"], "Give only one"),
    ],
)
def test_a_wrong_id_is_explained(deepcode, flags, problem):
    deepcode.run(flags=["--session-id", "taken"])
    with pytest.raises(DeepCodeError, match=problem):
        deepcode.run(flags=flags)


def test_the_log_is_private_and_versioned_and_a_newer_one_is_refused(deepcode):
    deepcode.run()
    (path,) = logs(deepcode)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert json.loads(path.read_text().partition("\n")[0])["version"] == 1
    path.write_text(path.read_text().replace('"version":1', '"version":99', 1))
    with pytest.raises(DeepCodeError, match="format 99"):
        deepcode.run(flags=["--continue"])


def test_a_torn_line_costs_that_line_alone(deepcode):
    deepcode.run(prompt="a\u2028b\x85c")
    (path,) = logs(deepcode)
    path.write_bytes(path.read_bytes()[:-9])
    assert any("damaged" in n for n in deepcode.run(prompt="Second.", flags=["-c"]).notices)
    prompt = deepcode.run(flags=["-c"]).exchanges[0].prompt
    assert "a\u2028b\x85c" in prompt and "Second." in prompt


def test_clear_asks_the_front_end_for_a_new_session_with_the_same_choices(deepcode):
    deepcode.run(flags=["--model", "pro"])
    (switch,) = deepcode.run(prompt="/clear", flags=["--continue"]).of(Switch)
    assert switch.options["continue"] is None and switch.values["model"] == "pro"


def picture():
    data = io.BytesIO()
    Picture.effect_noise((64, 64), 50).save(data, "PNG")
    return Image("image/png", base64.b64encode(data.getvalue()).decode())


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize(
    "damage",
    [b"\0" * 40, b"\xff\xfe{", b"[]", b'{"type":"message"}', b'{"type":"rebase","history":7}'],
)
def test_a_damaged_line_in_the_middle_is_reported_and_the_rest_is_kept(deepcode, damage):
    deepcode.run(prompt="First.")
    (path,) = logs(deepcode)
    path.write_bytes(path.read_bytes() + damage + b"\n")
    deepcode.run(prompt="Second.", flags=["-c"])
    run = deepcode.run(flags=["-c"])
    assert "First." in run.exchanges[0].prompt and "Second." in run.exchanges[0].prompt
    assert any("damaged" in notice for notice in run.notices)
    sessions = deepcode.open().get(Sessions)
    assert [turn.prompt for turn in sessions.turns(sessions.find())][:2] == ["First.", "Second."]


def test_unknown_records_are_kept_and_go_into_a_fork(deepcode):
    deepcode.run()
    (path,) = logs(deepcode)
    path.write_bytes(path.read_bytes() + b'{"type":"from the future","x":1}\n')
    assert deepcode.run(flags=["-c"]).notices == []
    deepcode.run(flags=["--fork-session"])
    assert [b"from the future" in log.read_bytes() for log in logs(deepcode)] == [True, True]


def test_look_alike_projects_are_kept_apart_and_a_link_is_the_same_project(deepcode):
    root, names = deepcode.project, ["前端", "后端", "a-b", "a/b"]
    for name in names:
        deepcode.project = deepcode.write(f"{root / name}/file", "").parent
        deepcode.run(prompt=f"This is {name}.", flags=["--session-id", f"s{names.index(name)}"])
    (root / "link").symlink_to("前端")
    deepcode.project = root / "link"
    assert "This is 前端." in deepcode.run(flags=["-c"]).exchanges[0].prompt
    with pytest.raises(DeepCodeError, match=r"cd .*a-b && deepcode --resume s2"):
        deepcode.run(flags=["--resume", "s2"])


def test_a_fork_has_the_same_prefix_and_leaves_the_original_alone(deepcode):
    first = deepcode.run(call("Glob", pattern="*"), flags=["--session-id", "trunk"]).exchanges[-1]
    before = logs(deepcode)[0].read_bytes()
    flags = ["--resume", "trunk", "--fork-session", "--session-id", "twig"]
    (forked,) = deepcode.run(prompt="Twig.", flags=flags).exchanges
    assert forked.prompt.startswith(first.prompt) and forked.hit_tokens > 0
    trunk, twig = logs(deepcode)
    assert trunk.read_bytes() == before and records(twig)[0]["id"] == "twig"


def test_a_second_writer_is_told_the_flag_and_the_lock_dies_with_the_first(deepcode):
    asked = threading.Event()
    deepcode.replies[:] = [Say("Slowly." * 50, pace=1, before=asked.set)]
    with deepcode.start("-p", "The heron.") as first:
        try:
            assert asked.wait(60)
            with pytest.raises(DeepCodeError, match=r"open in another DeepCode.*--fork-session"):
                deepcode.run(flags=["-c"])
            original = logs(deepcode)[0].stem
            assert "The heron." in deepcode.run(flags=["--fork-session"]).exchanges[0].prompt
        finally:
            first.kill()
    assert "The heron." in deepcode.run(flags=["--resume", original]).exchanges[0].prompt


def test_without_persistence_nothing_is_written(deepcode):
    deepcode.run(prompt="Kept.")
    before = {path: path.read_bytes() for path in logs(deepcode)}
    for more in [], ["-c"], ["--fork-session"]:
        run = deepcode.run(prompt="Secret.", flags=["--no-session-persistence", *more])
        assert ("Kept." in run.exchanges[0].prompt) == bool(more)
    ctx = deepcode.open("--no-session-persistence")
    ctx.log.append(Message("user", "Secret."))
    assert "Secret." in ctx.get(Sessions).transcript_path().read_text()
    deepcode.open()
    assert {path: path.read_bytes() for path in logs(deepcode)} == before
    assert not any(b"Secret." in p.read_bytes() for p in deepcode.home.rglob("*") if p.is_file())


def test_a_session_with_only_a_plugins_note_is_not_saved(deepcode):
    deepcode.open().log.append(Message("user", "Welcome.", source="hook"))
    assert logs(deepcode) == []


def test_a_picture_is_stored_once_outside_the_log_and_its_loss_is_survived(deepcode):
    log, image = deepcode.open().log, picture()
    for _ in range(3):
        log.append(Message("user", "Look.", images=(image,)))
    log.rebase("test", history=[evolve(message, text="See.") for message in log.messages])
    written, (path,) = log.messages, logs(deepcode)
    (blob,) = path.with_suffix("").glob("blobs/*")
    assert image.data[:99] not in path.read_text() and blob.read_bytes().startswith(b"\x89PNG")
    assert deepcode.open("--fork-session", "--session-id", "copy").log.messages == written
    sessions = deepcode.open("--resume", "copy").get(Sessions)
    sessions.delete(sessions.find(path.stem))
    assert deepcode.open("--resume", "copy").log.messages == written
    next(deepcode.home.rglob("blobs/*")).unlink()
    (lost, *_) = deepcode.open("--resume", "copy").log.messages
    assert lost.images == () and "picture is missing" in lost.text


def test_odd_pictures_and_state_that_is_no_json_spoil_nothing(deepcode):
    log = deepcode.open().log
    with pytest.raises(TypeError):
        log.remember("key", object())
    log.append(
        Message("user", images=tuple(Image("image/png", d) for d in ["é", "A", "AA==\n", ""]))
    )
    assert deepcode.open("-c").log.messages == log.messages


@pytest.mark.parametrize("mishap", ["none", "snapshot damaged", "snapshot stale", "forked"])
def test_a_long_log_is_read_from_its_last_compaction(deepcode, monkeypatch, mishap):
    log = deepcode.open().log
    log.remember("early", 1)
    for number in range(60):
        log.append(Message("user", f"{number} " * 10_000))
    (path,), length = logs(deepcode), logs(deepcode)[0].stat().st_size
    uncompacted = log.messages
    log.rebase("compact", Epoch("p", "m", "low"), [Message("user", "Summary."), log.messages[-1]])
    log.append(Message("assistant", "Later."))
    deepcode.open()
    snapshot = path.with_suffix("") / "snapshot"
    if mishap == "snapshot damaged":
        snapshot.write_bytes(snapshot.read_bytes().replace(b"Summary.", b"Summery."))
    elif mishap == "snapshot stale":
        os.truncate(path, length)
    decoded, decode = [], lines.decode
    monkeypatch.setattr(lines, "decode", lambda line: decoded.append(len(line)) or decode(line))
    again = deepcode.open("--fork-session" if mishap == "forked" else "-c").log
    assert again.messages == (uncompacted if mishap == "snapshot stale" else log.messages)
    assert again.recall("early") == 1
    assert again.epoch_id == ("" if mishap == "snapshot stale" else log.epoch_id)
    assert (sum(decoded) < length / 10) == (mishap in ("none", "forked"))


@pytest.mark.parametrize("good_writes", range(0, 24, 2))
def test_a_full_disk_stops_the_turn_and_damages_nothing(deepcode, monkeypatch, good_writes):
    done, left, write = [], good_writes, os.write

    @tool(effects=())
    async def work(name: str) -> str:
        """Have a side effect."""
        done.append(name)
        return "Worked."

    def filling(file, data):
        nonlocal left
        if os.path.samestat(os.fstat(file), path.stat()):
            if (left := left - 1) < -1:
                raise OSError(errno.ENOSPC, "No space left on device")
            data = data[:5] if left < 0 else data
        return write(file, data)

    deepcode.add(work)
    deepcode.run(prompt="Before.")
    (path,) = logs(deepcode)
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", filling)
        full = deepcode.run(*(call("work", name=f"job{n}") for n in range(6)), flags=["-c"])
    assert full.ended.outcome == "error" and "No space left on device" in full.ended.text
    assert not any("plugin disable" in notice for notice in full.notices)
    after = deepcode.run(flags=["-c"])
    assert after.ended.outcome == "done" and not any("damaged" in n for n in after.notices)
    assert all(text in after.exchanges[0].prompt for text in ["Before.", *done])


def test_a_result_that_found_no_room_is_saved_once_there_is_some(deepcode, monkeypatch):
    def full(file, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    @tool(effects=())
    async def work() -> str:
        """Fill the disk."""
        monkeypatch.setattr(logfile, "add", full)
        return "The hard-won result."

    async def sit():
        deepcode.replies[:] = [call("work")]
        async with deepcode.session() as session:
            assert "No space left" in (await session.run("Work.")).text
            monkeypatch.setattr(logfile, "add", add)

    add = logfile.add
    deepcode.add(work)
    asyncio.run(sit())
    assert len(deepcode.api.log) == 1
    assert "The hard-won result." in deepcode.run(flags=["-c"]).exchanges[0].prompt


def test_the_transcript_for_hooks_has_claudes_shape_and_only_grows(deepcode):
    deepcode.run(call("Glob", pattern="*.py"), prompt="Look.")
    ctx = deepcode.open("-c")
    path = ctx.get(Sessions).transcript_path()
    first = path.read_text()
    ctx.log.append(Message("assistant", "More."))
    assert ctx.get(Sessions).transcript_path().read_text().startswith(first)
    entries = [entry for entry in records(path) if not entry.get("isMeta")]
    prompt, use, result, _, last = (entry["message"] for entry in entries)
    assert prompt == {"role": "user", "content": "Look."} and use["usage"]["output_tokens"] > 0
    assert use["content"][-1]["input"] == {"pattern": "*.py"}
    assert result["content"][0]["tool_use_id"] == use["content"][-1]["id"]
    assert last["content"] == [{"type": "text", "text": "More."}] and '"role":"assistant"' in first
    assert records(deepcode.open("-c").get(Sessions).transcript_path())[-1] == entries[-1]


def aged(deepcode, name, days):
    deepcode.run(prompt=f"About {name}.", flags=["--session-id", name])
    (path,) = (path for path in logs(deepcode) if path.stem == name)
    deepcode.write(f"{path.with_suffix('')}/bash.log", "")
    os.utime(path, (time.time() - days * 86_400,) * 2)
    return path


async def clean_up(deepcode, *flags):
    async with deepcode.session(*flags) as session:
        await removal.daily(session.ctx)


def test_old_sessions_are_cleaned_up_once_a_day_unless_they_are_in_use(deepcode):
    old, _, busy = (aged(deepcode, *pair) for pair in [("old", 31), ("new", 29), ("busy", 99)])
    stray = deepcode.write(f"{old.parent}/stray/bash.log", "").parent
    os.utime(stray, (0, 0))
    with busy.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        asyncio.run(clean_up(deepcode))
    asyncio.run(clean_up(deepcode))
    assert {path.name for path in old.parent.iterdir()} == {
        "new",
        "new.jsonl",
        "busy",
        "busy.jsonl",
    }


@pytest.mark.parametrize(
    ("user", "project", "kept"),
    [
        (0, None, True),
        (10**12, None, True),
        (5, None, False),
        (30, 1, True),
        (5, 60, True),
        (5, 0, True),
    ],
)
def test_a_project_can_lengthen_the_period_but_not_shorten_it(deepcode, user, project, kept):
    path = aged(deepcode, "session", 10)
    deepcode.settings(cleanupPeriodDays=user)
    deepcode.write(".claude/settings.json", json.dumps({"cleanupPeriodDays": project}))
    asyncio.run(clean_up(deepcode, "--trust"))
    assert path.exists() == kept


def test_a_session_cleans_up_by_itself_a_little_after_it_starts(deepcode, monkeypatch):
    path = aged(deepcode, "old", 31)
    monkeypatch.setattr(opening, "CLEANUP_DELAY_SECONDS", 0)

    async def sit():
        async with asyncio.timeout(60), deepcode.session():
            assert path.exists()
            while not (path.parents[2] / removal.STAMP).exists():
                await asyncio.sleep(0.01)

    asyncio.run(sit())
    assert not path.exists()


def test_a_copy_of_a_copy_keeps_long_outputs_when_the_originals_are_deleted(deepcode):
    deepcode.settings(permissions={"allow": ["Bash"]})
    deepcode.run(call("Bash", command="seq 1 50000"), flags=["--session-id", "a"])
    folder = logs(deepcode)[0].parent
    (output,) = folder.glob("a/bash-*.log")
    (folder / "a/unnamed.log").write_text("of a later turn")
    for old, new in "ab", "bc":
        deepcode.run(flags=["--resume", old, "--fork-session", "--session-id", new])
        removal.delete(deepcode.home / ".deepcode", folder / f"{old}.jsonl")
    read = call("Read", file_path=str(folder / "c" / output.name), offset=25_000, limit=1)
    before, after = deepcode.run(read, flags=["--resume", "c"]).exchanges
    assert f"are now at {folder / 'c'}/NAME" in before.prompt and "25000" in after.news
    assert "denied" not in after.news and not (folder / "c/unnamed.log").exists()
