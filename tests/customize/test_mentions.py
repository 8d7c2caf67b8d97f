"""`@file`, `!command` and long texts."""

import asyncio
import io
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from deepcode_builtin.mentions import fuzzy
from deepcode_sdk import Prompt, SlashCommand
from deepcode_sdk import protocol as p
from deepcode_sdk.composer import Trigger
from deepcode_sdk.mentions import Mention, mentions, spelled
from deepcode_sdk.testing import KEY, Say, call

FILES = {"a.py", "src", "src/", "src/a.py", "my file.txt", "文档/说明.md", "cache", "c#/x.cs"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see @a.py.", ["a.py"]),
        ("(@src/a.py), @src/!", ["src/a.py", "src/"]),
        ("看看@src/a.py的问题，还有@文档/说明.md。", ["src/a.py", "文档/说明.md"]),
        ("对比@a.py和@src/a.py", ["a.py", "src/a.py"]),
        ('@"my file.txt" @my\\ file.txt', ["my file.txt"] * 2),
        ("@a.py的问题(见上) @src(old)", ["a.py"]),
        ("@a.py\nclass names are wrong", ["a.py"]),
        ("@c#/x.cs", ["c#/x.cs"]),
        ("@a.py\n@src/a.py\nwhy?", ["a.py", "src/a.py"]),
        ("bob@a.py https://x.dev/@src @src.org @a.pyc @src/nope @ @/", []),
        ("@cache\ndef f(): ...\n@cache(3)\n@cache\n@other\nclass A: ...", []),
        ("`@a.py`\n```\n@a.py\n```\n@src", ["src"]),
    ],
)
def test_what_counts_as_a_mention(text, expected):
    assert [m.name for m in mentions(text, FILES.__contains__) if m.exists] == expected


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("@a.py#L10-20", (10, 20)),
        ("@a.py#L20-L10.", (10, 20)),
        ("@a.py:7", (7, 7)),
        ('@"my file.txt"#L2', (2, 2)),
        ('@"my file.txt#2-3"', (2, 3)),
    ],
)
def test_line_ranges(text, lines):
    assert [m[1:3] for m in mentions(text, FILES.__contains__)] == [lines]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab .,#@(`'文。/", min_size=1, max_size=12))
def test_a_completed_path_is_read_back_as_that_path(tail):
    path = f"x{tail}"
    assert next(mentions(f"see {spelled(path)} now", path.__eq__)) == Mention(path)


async def send(deepcode, text, typed=True, flags=(), replies=()):
    deepcode.answers, deepcode.replies[:] = [], replies
    async with asyncio.timeout(60), deepcode.session(*flags) as session:
        session.send(p.Submit(text, typed=typed))
        await session.idle()
    return session


def of(deepcode, kind):
    return [event for event in deepcode.events if isinstance(event, kind)]


def test_a_mention_attaches_in_print_mode_and_counts_as_a_read(deepcode):
    path = deepcode.write("a.py", "x = 1\n")
    edit = call("Edit", file_path="a.py", old_string="1", new_string="2")
    process = deepcode.cli("-p", "Fix @a.py", "--permission-mode", "acceptEdits", replies=[edit])
    assert "The user attached a.py:\n1→x = 1" in process.exchanges[0].news
    assert (process.code, path.read_text()) == (0, "x = 2\n")


def test_ranges_folders_and_images(deepcode):
    deepcode.write("src/a.py", "one\ntwo\nthree\nfour\n")
    deepcode.write("src/hidden.pem", "")
    deepcode.settings(permissions={"deny": ["Read(*.pem)"]})
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    deepcode.write("shot.png", picture.getvalue())
    news = deepcode.run(prompt="@src/a.py#L2-3 @src @shot.png @src").exchanges[0].news
    assert "2→two\n3→three\n[" in news and "1→one" not in news
    assert news.count("folder with these files:\na.py\n</") == 1
    assert "[image]" in news


async def test_read_rules_bind_even_through_a_link(deepcode):
    deepcode.write("secret.txt", "hunter2")
    deepcode.path("link.txt").symlink_to("secret.txt")
    deepcode.settings(permissions={"deny": ["Read(./secret.txt)"]})
    await send(deepcode, "@secret.txt @link.txt")
    assert "hunter2" not in deepcode.api.log[0].prompt
    assert sum("permission rule" in notice.text for notice in of(deepcode, p.Notice)) == 2


async def test_only_a_typed_mention_reaches_outside_the_project(deepcode):
    deepcode.write("~/notes.txt", "hunter2")
    await send(deepcode, "@~/notes.txt", typed=False)
    await send(deepcode, "@~/notes.txt")
    assert ["hunter2" in exchange.prompt for exchange in deepcode.api.log] == [False, True]
    assert not of(deepcode, p.Asked)


async def test_what_is_not_attached_is_said(deepcode):
    for number in range(52):
        deepcode.write(f"src/{number}.txt", "text")
    deepcode.write("blob.bin", bytes(100))
    await send(deepcode, "@src/typo.py @blob.bin " + " ".join(f"@src/{n}.txt" for n in range(52)))
    assert deepcode.api.log[0].news.count("The user attached") == 50
    names = [notice.text.split()[0] for notice in of(deepcode, p.Notice)]
    assert [n for n in names if n[0] == "@"] == ["@src/typo.py", "@blob.bin", "@src/50.txt"]


async def completions(session, word):
    complete = session.ctx.registry.find(Trigger, "@").complete
    return [candidate.text for candidate in await complete(session.ctx, word)]


async def test_completion(deepcode):
    names = ["src/app.py", "src/mapper.py", "src/deep/a_p_p.py", "文档/设计 说明.md", "key.pem"]
    for name in [*names, "my dir/x", "build/out.js", "~/notes.txt"]:
        deepcode.write(name, "")
    deepcode.write(".gitignore", "build/\n")
    deepcode.settings(permissions={"deny": ["Read(*.pem)"]})
    expected = {
        "APP": ["@src/app.py", "@src/mapper.py", "@src/deep/a_p_p.py"],
        "设说": ['@"文档/设计 说明.md"'],
        "my": ["@my\\ dir/", "@src/mapper.py", '@"my dir/x"'],
        "my\\ dir/": ['@"my dir/x"'],
        "src/": ["@src/app.py", "@src/deep/", "@src/mapper.py", "@src/deep/a_p_p.py"],
        "build/o": ["@build/out.js"],
        "~/no": ["@~/notes.txt"],
        **{word: [] for word in ("key.pem", "out.js", "[^\\]*(", "src/app.py#L1", "\0/")},
    }
    async with deepcode.session() as session:
        for word, found in expected.items():
            assert sorted(await completions(session, word)) == sorted(found), word
            assert (await completions(session, word))[:1] == found[:1], word


async def test_completion_finds_new_files(deepcode, monkeypatch):
    monkeypatch.setattr(fuzzy, "FRESH_SECONDS", 0)
    async with asyncio.timeout(60), deepcode.session() as session:
        assert await completions(session, "new") == []
        deepcode.write("new.py", "")
        while not (found := await completions(session, "new")):
            await asyncio.sleep(0.01)
    assert found == ["@new.py"]


async def test_a_typed_command_joins_the_history_without_a_request(deepcode):
    deepcode.settings(permissions={"deny": ["Bash"]})
    await send(deepcode, f"!echo out; echo {KEY} err >&2; exit 3")
    assert not deepcode.api.log
    assert "out" in "".join(event.text for event in of(deepcode, p.CallOutput))
    await send(deepcode, "Why?", flags=["-c"])
    prompt = deepcode.api.log[0].prompt
    assert re.search(r"exit 3\nout\n.* err\n\[Exit code 3\]", prompt) and KEY not in prompt


async def test_a_command_can_be_interrupted(deepcode):
    async with asyncio.timeout(60), deepcode.session() as session:
        session.ctx.listen(lambda e: isinstance(e, p.CallOutput) and session.send(p.Cancel()))
        session.send(p.Submit("!echo begun; sleep 600", typed=True))
        await session.idle()
        assert session.ctx.log.messages[-1].text.endswith("begun\n[Interrupted]")
    assert of(deepcode, p.TurnEnded)[0].outcome == "cancelled"


async def test_a_command_typed_during_a_turn_runs_before_the_next_step(deepcode):
    deepcode.replies[:] = [call("TodoWrite", todos=[]), Say("Done.")]
    async with deepcode.session() as session:
        session.send(p.Submit("Work."))
        session.send(p.Steer("!echo $((6 * 7))", typed=True))
        await session.idle()
    assert "\n42\n" in deepcode.api.log[-1].prompt


async def test_text_that_nobody_typed_is_never_a_command(deepcode):
    async def expand(ctx, arguments):
        return Prompt("!touch ran")

    def deepcode_commands():
        return [SlashCommand("custom", "", expand)]

    deepcode.add(deepcode_commands)
    await send(deepcode, "!touch ran", typed=False)
    await send(deepcode, "/custom")
    async with deepcode.session() as session, session.ctx.spawn() as child:
        child.send(p.Submit("!touch ran", typed=True))
        await child.idle()
    deepcode.cli("-p", stdin=b"!touch ran")
    assert len(deepcode.api.log) == 4
    assert not deepcode.path("ran").exists()


async def test_a_long_text_goes_by_reference(deepcode):
    text = "Explain:\n" + "".join(f"日志 {n}\n" for n in range(12_000)) + "Briefly."
    await send(deepcode, text)
    news = deepcode.api.log[0].news
    assert "Explain:\n日志 0" in news and "11999\nBriefly." in news and "日志 6000" not in news
    path = re.search(r"saved in (\S+)\. ", news)[1]
    assert Path(path).read_text() == text
    await send(
        deepcode, "Go on.", flags=["-c"], replies=[call("Read", file_path=path, offset=6002)]
    )
    assert "6002→日志 6000" in deepcode.api.log[-1].news


def test_a_script_gets_its_long_text_sent_whole(deepcode):
    assert "y" * 150_000 in deepcode.run(prompt="y" * 150_000).exchanges[0].news
