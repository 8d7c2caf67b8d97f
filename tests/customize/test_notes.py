"""The agent's own memory: the tool, `#note`, recall and extraction."""

import asyncio
import json
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.notes.ranking import ranked
from deepcode_sdk.protocol import Shown, Submit
from deepcode_sdk.storage import project_folder
from deepcode_sdk.testing import Say, call
from deepcode_sdk.testing.standin import KEY


def ours(deepcode, name="MEMORY.md"):
    return project_folder(deepcode.path("~/.deepcode"), deepcode.project) / "memory" / name


def claudes(deepcode, name="MEMORY.md"):
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(deepcode.project))
    return f"~/.claude/projects/{slug}/memory/{name}"


def add(text, **more):
    return call("Memory", action="add", text=text, **more)


def typed(deepcode, *texts):
    async def session():
        async with deepcode.session() as opened:
            for text in texts:
                opened.send(Submit(text, typed=True))
                await opened.idle()

    asyncio.run(session())


def test_with_no_notes_it_costs_a_line_and_writes_nothing(deepcode):
    on = deepcode.run().exchanges[0]
    deepcode.settings(autoMemoryEnabled=False)
    off = deepcode.run().exchanges[0]
    assert "Memory" not in off.prompt and 0 < on.prompt_tokens - off.prompt_tokens <= 80
    assert not ours(deepcode).parent.exists()


def test_what_the_model_saves_needs_no_approval_and_reaches_the_next_session(deepcode):
    run = deepcode.run(add("Use pnpm."), add("use  pnpm"), add("Port 81.", file="部署"))
    assert [result.is_error for result in run.results] == [False] * 3
    assert ours(deepcode).read_text() == "- Use pnpm.\n- [部署](部署.md)\n"
    assert ours(deepcode).stat().st_mode & 0o077 == 0
    text = deepcode.run().exchanges[0].prompt
    assert "- Use pnpm." in text and "Port 81." not in text


def test_writing_keeps_the_version_before_and_deleting_mends_the_index(deepcode):
    deepcode.call("Memory", action="add", text="One.")
    deepcode.call("Memory", action="write", text="Old.", file="db.md")
    deepcode.call("Memory", action="write", text="New.", file="db.md")
    assert deepcode.call("Memory", action="read", file="db").text.startswith("New.")
    assert ours(deepcode, "previous/db.md").read_text() == "Old.\n"
    deepcode.call("Memory", action="write", file="db.md")
    assert ours(deepcode).read_text() == "- One.\n" and not ours(deepcode, "db.md").exists()


@pytest.mark.parametrize("name", ["../x.md", "/tmp/x.md", "a/b", ".hidden", "", "claude/MEMORY.md"])
def test_only_its_own_folder_is_written(deepcode, name):
    assert deepcode.call("Memory", action="add", text="x", file=name).is_error
    assert not list(deepcode.home.rglob("*.md"))


def test_a_file_has_a_limit(deepcode):
    assert "250 KB" in deepcode.call("Memory", action="write", text="x " * 130_000).text


def test_secrets_are_never_kept(deepcode):
    for text in (
        *(f"It is {KEY}", "DB is postgres://me:hunter2@db/x", "The password is hunter22"),
        *("令牌是ghp_" + "a" * 36, "数据库密码是abc12345", "API_TOKEN: 9f8e7d6c5b"),
    ):
        assert "secret" in deepcode.call("Memory", action="add", text=text).text
    assert not ours(deepcode).exists()
    for text in "The token is kept in 1Password", "密码是在 .env 里", "api key: $OPENAI_KEY2":
        assert not deepcode.call("Memory", action="add", text=text).is_error


def test_a_typed_note_is_saved_without_a_request(deepcode):
    typed(deepcode, "# 这个项目用 pnpm", "＃tabs, not spaces", "#")
    assert ours(deepcode).read_text() == "- 这个项目用 pnpm\n- tabs, not spaces\n"
    assert not deepcode.api.log


def test_other_texts_with_the_sign_go_to_the_model(deepcode):
    texts = [
        "#123 is broken",
        "## Plan",
        "# Title\n\nBody",
        "#include <x> fails",
        "#ff00aa is ugly",
    ]
    typed(deepcode, *texts)
    deepcode.run(prompt="# piped")
    assert len(deepcode.api.log) == len(texts) + 1 and not ours(deepcode).exists()


def test_forget_takes_one_line_and_recall_searches(deepcode):
    deepcode.run(add("Use pnpm."), add("Use tabs."))
    assert "2 lines" in deepcode.run(prompt="/forget use").ended.text
    assert (
        deepcode.run(prompt="/recall PNPM").of(Shown)[0].display.text == "[MEMORY.md] - Use pnpm."
    )
    deepcode.run(prompt="/forget pnpm")
    assert ours(deepcode).read_text() == "- Use tabs.\n"


def test_claude_codes_memory_is_read_where_it_is_and_never_written(deepcode):
    index = deepcode.write(claudes(deepcode), "- [Builds](builds.md) — how to build\n")
    deepcode.write(claudes(deepcode, "builds.md"), "---\nname: b\n---\nRun make twice.\n")
    remove = call("Memory", action="remove", text="how to build")
    run = deepcode.run(call("Memory", action="read", file="builds.md"), remove, add("New."))
    assert "how to build" in run.exchanges[0].prompt and "Run make twice." in run.told[0]
    assert run.results[1].is_error and index.read_text().count("\n") == 1
    assert len(list(index.parent.iterdir())) == 2
    deepcode.settings(compat={"claude": False})
    assert "how to build" not in deepcode.run().exchanges[0].prompt


def test_a_projects_own_settings_cannot_move_the_notes(deepcode):
    deepcode.write(".deepcode/settings.json", json.dumps({"autoMemoryDirectory": "~/aimed"}))
    deepcode.settings(autoMemoryDirectory="~/mine")
    deepcode.run(add("One."), flags=["--trust"])
    assert deepcode.path("~/mine/MEMORY.md").exists() and not deepcode.path("~/aimed").exists()


def test_worktrees_and_sub_folders_share_notes_but_a_pretender_does_not(deepcode):
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for line in "init -q", "commit -q --allow-empty -m one", "worktree add -q ../tree":
        subprocess.run([*git, *line.split()], cwd=deepcode.project, check=True)
    deepcode.run(add("Use pnpm."))
    deepcode.write("sub/a", "")
    deepcode.write("../fake/.git", deepcode.path("../tree/.git").read_text())
    for folder, shared in ("sub", True), ("../tree", True), ("../fake", False):
        run = deepcode.run(flags=["--workspace", str(deepcode.path(folder))])
        assert ("Use pnpm." in run.exchanges[0].prompt) == shared


def test_relevant_notes_are_recalled_once_in_either_language(deepcode):
    topic = "## 数据库\n- 迁移脚本必须先在预发环境执行。\n- 前端使用蓝色主题。\n"
    deepcode.write(claudes(deepcode, "ops.md"), topic.encode("gbk"))
    lines = "".join(f"- Filler {n}\n" for n in range(200))
    deepcode.write(str(ours(deepcode)), lines + "- Deploying needs the staging VPN.\n")
    first = deepcode.run(prompt="帮我写一个迁移脚本")
    assert "预发环境" in first.exchanges[0].prompt and "蓝色" not in first.exchanges[0].prompt
    assert "VPN" not in first.exchanges[0].prompt and "200 lines are loaded" in first.notices[0]
    news = deepcode.run(prompt="Deploy the 迁移脚本 to staging", flags=["-c"]).exchanges[0].news
    assert "VPN" in news and "预发环境" not in news


def test_rare_terms_and_short_passages_rank_first():
    passages = ["test the code", "test " + "word " * 50 + "redis", "test redis", "用猫做图标", "x"]
    assert ranked(passages, "Testing ＲＥＤＩＳ")[0].place == 2
    assert [hit.place for hit in ranked(passages, "猫")] == [3]
    assert ranked(["call parseConfig"], "parse_config")[0].shared == 2


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(max_size=20), max_size=5), st.text(max_size=20))
def test_any_text_can_be_ranked(passages, query):
    scores = [hit.score for hit in ranked([*passages, query], query)]
    assert scores == sorted(scores, reverse=True) and all(score > 0 for score in scores)


def test_extraction_is_opt_in_warm_and_drops_secrets(deepcode):
    assert len(deepcode.run().exchanges) == 1
    deepcode.settings(autoMemoryExtract=True)
    facts = Say("Here:\n- Tests need Redis.\n- The admin password is hunter22\n")
    step, extraction = deepcode.run(Say("Done."), facts).exchanges
    assert extraction.purpose == "notes" and extraction.prompt.startswith(step.prompt)
    assert ours(deepcode).read_text() == "- Tests need Redis.\n"
    assert not deepcode.run(prompt="/recall redis", flags=["-c"]).exchanges


def test_a_failed_extraction_costs_a_warning(deepcode):
    deepcode.settings(autoMemoryExtract=True)
    run = deepcode.run(Say("Done."), Say("No money.", status=402))
    assert run.ended.outcome == "done" and "No notes were taken." in run.notices[0]


def test_processes_that_write_at_once_lose_nothing(deepcode):
    def script(exchange):
        word = re.search(r"Note (\w+)", exchange.prompt)[1]
        calls = [("Memory", {"action": "add", "text": f"{word} {n}"}) for n in range(10)]
        return Say("Done.") if "Saved in" in exchange.news else Say(calls=calls)

    deepcode.api.script = script
    for process in [deepcode.start("-p", f"Note {word}") for word in ("left", "right")]:
        process.communicate(timeout=120)
    assert len(ours(deepcode).read_text().splitlines()) == 20
