import json
import os
import stat
import time

import pytest
from click.testing import CliRunner

from deepcode_builtin.sessions import away, command
from deepcode_builtin.store import index, listing
from deepcode_sdk import App, DeepCodeError, Message
from deepcode_sdk.protocol import Asked, Shown, Switch
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.testing import Say, call

EDITS = ["--permission-mode", "acceptEdits"]


def talk(deepcode, name, *prompts):
    for number, prompt in enumerate(prompts):
        flag = "--resume" if number else "--session-id"
        deepcode.run(Say(f"Answer to {prompt}"), prompt=prompt, flags=[flag, name])


def slash(deepcode, text, *answers, session=None):
    deepcode.answers = list(answers)
    run = deepcode.run(prompt=text, flags=["--resume", session] if session else [])
    deepcode.answers = None
    return run


def shown(run):
    return "\n".join(f"{event.display.title}\n{event.display.text}" for event in run.of(Shown))


def labelled(start):
    return lambda question: next(c.id for c in question.choices if c.label.startswith(start))


def next_prompt(deepcode, session):
    return deepcode.run(prompt="And now?", flags=["--resume", session]).exchanges[0].prompt


@pytest.fixture
def cli(deepcode, monkeypatch):
    def run(*arguments):
        monkeypatch.chdir(deepcode.project)
        done = CliRunner().invoke(command.sessions, arguments, obj=App(), catch_exceptions=False)
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return run


def found(cli, *words):
    return [match["id"] for match in cli("search", "--json", "--", *words)]


def test_the_picker_shows_title_age_branch_and_preview_latest_first(deepcode):
    deepcode.write(".git/HEAD", "ref: refs/heads/feature/登录\n")
    talk(deepcode, "older", "Fix the\nlogin form.", "Add a test.")
    talk(deepcode, "newer", "Paint the shed.")
    run = slash(deepcode, "/resume", "older")
    newer, older = run.of(Asked)[0].question.choices
    assert (newer.label, older.label) == ("Paint the shed.", "Fix the login form.")
    assert older.description == "just now · feature/登录 · 2 turns · older"
    assert older.preview == "› Add a test.\n● Answer to Add a test."
    assert run.of(Switch)[0].options["resume"] == "older"


def test_resume_takes_an_id_a_title_or_words_and_continue_the_last_other(deepcode):
    talk(deepcode, "one", "First.", "About the 数据库 migration.")
    talk(deepcode, "two", "Second.")
    for text in "/resume one", "/resume first.", "/continue":
        assert slash(deepcode, text, session="two").of(Switch)[0].options["resume"] == "one"
    (asked,) = slash(deepcode, "/resume 数据", ((), "")).of(Asked)
    assert [(c.id, "数据库" in c.preview) for c in asked.question.choices] == [("one", True)]
    assert "No other session here matches" in slash(deepcode, "/resume zebra").ended.text


def test_resume_with_no_id_asks_before_any_file_is_made(deepcode):
    talk(deepcode, "only", "First.")
    files = set(deepcode.home.rglob("sessions/*"))
    deepcode.answers = ["only"]
    assert not deepcode.open("--resume").log.messages
    assert [e.options["resume"] for e in deepcode.events if isinstance(e, Switch)] == ["only"]
    deepcode.answers = [((), "")]
    with pytest.raises(DeepCodeError, match="No session was chosen"):
        deepcode.open("--resume")
    deepcode.answers = ["only"]
    deepcode.open("--resume", "answer first")
    assert [e.options["resume"] for e in deepcode.events if isinstance(e, Switch)] == ["only"] * 2
    assert set(deepcode.home.rglob("sessions/*")) == files


def test_a_second_writer_is_offered_a_copy(deepcode):
    talk(deepcode, "busy", "The heron.")
    deepcode.open("-c")
    (switch,) = slash(deepcode, "/resume busy", "fork").of(Switch)
    assert "The heron." in next_prompt(deepcode, switch.options["resume"])
    (at_start,) = slash(deepcode, "/todos", "fork", session="busy").of(Switch)
    assert at_start.options["resume"] not in ("busy", switch.options["resume"])


def test_a_newer_format_is_refused_before_the_session_is_left(deepcode):
    talk(deepcode, "future", "First.")
    (path,) = deepcode.home.rglob("future.jsonl")
    path.write_text(path.read_text().replace('"version":1', '"version":2', 1))
    run = slash(deepcode, "/resume future")
    assert "Upgrade DeepCode" in run.ended.text and not run.of(Switch)


def test_rename_and_delete(deepcode, cli):
    talk(deepcode, "one", "First.")
    talk(deepcode, "two", "Second.")
    slash(deepcode, "/rename 登录  表单", session="two")
    deepcode.run(prompt="More.", flags=["--resume", "登录 表单"])
    slash(deepcode, "/sessions", "one", "rename", ((), "Uno"))
    assert [s["title"] for s in cli("list", "--json")] == ["登录 表单", "Uno"]
    slash(deepcode, "/sessions", "one", "delete", "no")
    assert found(cli, "First") == ["one"]
    slash(deepcode, "/sessions", "one", "delete", "yes")
    assert found(cli, "First") == [] and not list(deepcode.home.rglob("one*"))
    assert b"Answer to First" not in deepcode.path(f"~/.deepcode/{index.NAME}").read_bytes()
    deepcode.open("-c")
    for arguments, problem in [
        (["delete", "two", "--yes"], "open in another"),
        (["rename", "two", "x"], "open in another"),
        (["delete", "two"], "Add --yes"),
        (["delete", "", "--yes"], "is empty"),
        (["rename", "two", " "], "cannot be empty"),
    ]:
        with pytest.raises(DeepCodeError, match=problem):
            cli(*arguments)


def test_branch_from_now_or_from_an_earlier_turn(deepcode, cli):
    talk(deepcode, "trunk", "Alpha.", "Beta.", "Gamma.")
    (now,) = slash(deepcode, "/branch", "now", session="trunk").of(Switch)
    (early,) = slash(deepcode, "/branch Try again", labelled("Turn 1"), session="trunk").of(Switch)
    assert "Answer to Gamma." in next_prompt(deepcode, now.options["resume"])
    prompt = next_prompt(deepcode, early.options["resume"])
    assert "Answer to Alpha." in prompt and "Beta." not in prompt
    assert next_prompt(deepcode, "trunk").startswith(prompt.partition("Answer to Alpha.")[0])
    assert {s["title"] for s in cli("list", "--json")} == {"Alpha.", "Alpha. (fork)", "Try again"}


async def test_continue_takes_the_session_that_the_user_moved_to(deepcode):
    deepcode.answers = []
    async with deepcode.session() as session:
        await session.run("Alpha.")
        await session.run("/branch")
    (switch,) = (event for event in deepcode.events if isinstance(event, Switch))
    os.utime(next(deepcode.home.rglob(f"{switch.options['resume']}.jsonl")), (0, 0))
    async with session.ctx.app.session(session.ctx.settings.overlay({}, **switch.options)):
        pass
    async with deepcode.session("-c") as latest:
        assert latest.ctx.session_id == switch.options["resume"]


def test_teleport_goes_back_past_a_compaction_and_forward_to_what_was_left(deepcode):
    talk(deepcode, "s", "Alpha.", "Beta.")
    deepcode.open("-c").log.rebase("compact", history=[Message("user", "Gist.", source="summary")])
    deepcode.open()
    deepcode.run(Say("Answer to Gamma."), prompt="Gamma.", flags=["-c"])
    assert "end of turn 1" in shown(slash(deepcode, "/teleport 1", session="s"))
    prompt = next_prompt(deepcode, "s")
    assert "Answer to Alpha." in prompt and "Beta." not in prompt and "Gist." not in prompt
    (asked,) = slash(deepcode, "/teleport", labelled("Turn 3"), session="s").of(Asked)
    assert ["left behind" in c.description for c in asked.question.choices] == [True, True, False]
    prompt = next_prompt(deepcode, "s")
    assert "Gist." in prompt and "Answer to Gamma." in prompt and prompt.count("And now?") == 1
    sessions = deepcode.open("-c").get(Sessions)
    assert [turn.left for turn in sessions.turns(sessions.current())] == [0, 0, 0, 1, 0]
    deepcode.open()
    for wrong in "0", "6", "x", "²", "9" * 5000:
        assert "from 1 to 5" in slash(deepcode, f"/teleport {wrong}", session="s").ended.text


def test_branch_and_teleport_take_the_code_along_if_wanted(deepcode):
    def first(question):
        return question.choices[0].id

    for number, flags in enumerate([["--session-id", "s"], ["-c"], ["-c"]], 1):
        deepcode.run(call("Write", file_path="a.txt", content=f"v{number}"), flags=flags + EDITS)
    file = deepcode.path("a.txt")
    slash(deepcode, "/teleport 1", "keep", session="s")
    assert file.read_text() == "v3"
    slash(deepcode, "/teleport 1", "code", first, session="s")
    assert file.read_text() == "v1"
    slash(deepcode, "/teleport 3", "code", first, session="s")
    assert file.read_text() == "v3"
    run = slash(deepcode, "/branch", labelled("Turn 2"), "code", first, session="s")
    assert file.read_text() == "v2" and run.of(Switch)


def test_a_turn_with_no_checkpoint_can_still_be_reached(deepcode):
    deepcode.settings(disabledPlugins=["checkpoints", "rewind"])
    talk(deepcode, "s", "Alpha.")
    deepcode.settings()
    deepcode.run(call("Write", file_path="a.txt", content="x"), flags=["-c", *EDITS])
    run = slash(deepcode, "/teleport 1", "keep", session="s")
    assert "end of turn 1" in shown(run) and deepcode.path("a.txt").exists()


def test_export_has_the_whole_line_of_turns_and_no_markup_of_the_users(deepcode, cli):
    deepcode.write("notes.md", "````\n" + "line\n" * 99)
    prompt = "Read <script>x</script> and `<b>`."
    deepcode.run(call("Read", file_path="notes.md"), Say("Open:\n```py\nx"), prompt=prompt)
    deepcode.run(prompt="Abandoned.", flags=["-c"])
    deepcode.run(prompt="/teleport 1", flags=["-c"])
    deepcode.run(prompt=f"Key {os.environ['DEEPSEEK_API_KEY']}", flags=["-c"])
    assert "Exported to" in shown(deepcode.run(prompt="/export 我的 记录.md", flags=["-c"]))
    text = deepcode.path("我的 记录.md").read_text()
    assert text == cli("export") and "Abandoned." not in text and "system-reminder" not in text
    assert "> Read &lt;script>x&lt;/script> and `<b>`." in text and "```py\nx\n```\n" in text
    assert "**Read** `notes.md`" in text and "`````text" in text and "more characters]" in text
    assert os.environ["DEEPSEEK_API_KEY"] not in text
    full = cli("export", "--full")
    assert "Thinking it over." in full and full.count("line\n") >= 98
    assert "exists" in deepcode.run(prompt="/export 我的 记录.md", flags=["-c"]).ended.text
    deepcode.run(prompt="/export", flags=["-c"])
    assert len(list(deepcode.project.glob("20*-Read-script-x-script-and-b.md"))) == 1


def test_search_covers_all_projects_and_chinese_words_of_any_length(deepcode, cli):
    talk(deepcode, "zh", "修复登录页面的bug，数据库连接超时", "Then the café's get_user_name()")
    deepcode.project = deepcode.write("other/file", "").parent
    deepcode.run(
        call("Glob", pattern="src/parser.rs"), prompt="登山记录", flags=["--session-id", "en"]
    )
    for query, ids in {
        "登": ["en", "zh"],
        "登录": ["zh"],
        "数据库连接": ["zh"],
        "页面的BUG": ["zh"],
        "超时 cafe": ["zh"],
        "get_user": ["zh"],
        "parser.rs": ["en"],
        "登录 parser": [],
        'NOT "x" OR (a*) -b NEAR/2 ^c:': [],
        "Working directory": [],
    }.items():
        assert found(cli, query) == ids, query
    assert [match["id"] for match in cli("search", "登", "--here", "--json")] == ["en"]
    assert "修复登录页面的bug" in cli("search", "登录", "--json")[0]["excerpt"]
    with pytest.raises(DeepCodeError, match="Give a word"):
        cli("search", "***")


def test_the_index_follows_the_logs_and_is_rebuilt_when_lost_or_damaged(deepcode, cli):
    talk(deepcode, "s", "Apples.")
    assert found(cli, "apples") == ["s"]
    deepcode.run(prompt="Pears.", flags=["-c"])
    cli("rename", "s", "Orchard")
    path = deepcode.path(f"~/.deepcode/{index.NAME}")
    for mishap in path.exists, path.unlink, lambda: path.write_bytes(b"junk" * 999):
        mishap()
        assert found(cli, "apples pears orchard") == ["s"]


def test_a_long_list_is_cached_yet_never_stale_and_every_file_is_private(deepcode, cli):
    talk(deepcode, "s0", "Say \x1b[31mred.")
    (path,) = deepcode.home.rglob("s0.jsonl")
    sessions = deepcode.open().get(Sessions)
    for _ in range(listing.STALE_ENTRIES + 1):
        sessions.fork(sessions.find("s0"))
    assert "\x1b" not in cli("list") and (path.parent / listing.CACHE).exists()
    cli("rename", "s0", "Fresh")
    cli("search", "fresh")
    for _ in range(2):
        assert [s["title"] for s in cli("list", "--json") if s["id"] == "s0"] == ["Fresh"]
        (path.parent / listing.CACHE).write_text('{"version":1,"sessions":[7]}')
    modes = {stat.S_IMODE(p.stat().st_mode) for p in deepcode.path("~/.deepcode").rglob("*")}
    assert modes == {0o600, 0o700}


def test_a_user_who_was_away_gets_a_summary_at_no_cost(deepcode, monkeypatch):
    def work(name, *flags):
        steps = call("Write", file_path=name, content="x"), call("Read", file_path="none")
        return deepcode.run(*steps, flags=[*EDITS, *flags])

    deepcode.answers = []
    assert shown(work("a.txt")) == ""
    monkeypatch.setattr(away, "AWAY_SECONDS", 0)
    run = work("b.txt")
    assert "While you were away" in shown(run) and len(run.exchanges) == 3
    assert "Calls: 2 (Write ×1, Read ×1); failed: 1\nEdited: b.txt" in shown(run)
    assert shown(work("c.txt", "--settings", '{"awaySummaryEnabled": false}')) == ""


def test_coming_back_says_where_the_session_stood(deepcode):
    head = deepcode.write(".git/HEAD", "ref: refs/heads/main\n")
    deepcode.run(call("Write", file_path="a.txt", content="x"), flags=["--session-id", "s", *EDITS])
    os.utime(next(deepcode.home.rglob("s.jsonl")), (time.time() - 3 * 86_400,) * 2)
    head.write_text("ref: refs/heads/other\n")
    run = slash(deepcode, "/rename x", session="s")
    assert "The last turn, 3 days ago" in shown(run) and "Edited: a.txt" in shown(run)
    assert "That was on the git branch main, and you are now on other." in run.notices
