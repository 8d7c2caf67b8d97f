"""Users' hooks at each event, with real commands."""

import asyncio
import json
import shlex
import sys

import pytest

from deepcode_sdk import HookHandler, hooks
from deepcode_sdk.hooks import HookSource
from deepcode_sdk.protocol import Cancel, Notice, Shown, TurnEnded
from deepcode_sdk.testing import DONE, Say, call
from deepcode_sdk.text import plain_text

BYPASS = ("--permission-mode", "bypassPermissions")
RECORD = "cat >> ~/seen"
TOUCH = call("Bash", command="touch ran")


def on(*handlers, matcher=""):
    written = [{"type": "command", "command": h} if isinstance(h, str) else h for h in handlers]
    return [{"matcher": matcher, "hooks": written}]


def prints(**output):
    return f"echo {shlex.quote(json.dumps(output))}"


def specific(**output):
    return prints(hookSpecificOutput=output)


def seen(deepcode):
    path = deepcode.path("~/seen")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def test_a_session_fires_its_events_with_claude_codes_fields(deepcode):
    events = (
        "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SessionEnd"
    )
    written = {"hooks": {event: on(RECORD) for event in events.split()}}
    deepcode.write("~/.claude/settings.json", json.dumps(written))
    write, fail = call("Write", file_path="a.txt", content="你好"), call("Bash", command="exit 3")
    deepcode.run(write, fail, prompt="Go.", flags=BYPASS)
    start, prompt, before, after, _, failure, stop, end = seen(deepcode)
    path = str(deepcode.path("a.txt"))
    assert (start["source"], prompt["prompt"], end["reason"]) == ("startup", "Go.", "other")
    assert before["tool_input"] == {"file_path": path, "content": "你好"}
    assert before["permission_mode"] == "bypassPermissions"
    assert (after["tool_response"]["filePath"], after["tool_response"]["type"]) == (path, "create")
    assert after["tool_use_id"] == before["tool_use_id"] and after["duration_ms"] >= 0
    assert (failure["error"], failure["is_interrupt"]) == ("Exit code 3", False)
    assert (stop["last_assistant_message"], stop["stop_hook_active"]) == (DONE, False)
    assert stop["prompt_id"] == prompt["prompt_id"] and stop["cwd"] == str(deepcode.project)
    with open(stop["transcript_path"]) as transcript:
        assert '"role":"assistant"' in transcript.read()
    deepcode.run(flags=["--continue"])
    assert seen(deepcode)[8]["source"] == "resume"


@pytest.mark.parametrize(
    "command",
    [
        "echo 'not today' >&2; exit 2",
        specific(permissionDecision="deny", permissionDecisionReason="not today"),
        prints(decision="block", reason="not today"),
        prints(decision="deny", systemMessage="not today"),
        prints(permissionDecision="deny", reason="not today") + "; exit 1",
        specific(permissionDecision="allow") + "; echo 'not today' >&2; exit 2",
        "echo '{broken'; echo 'not today' >&2; exit 2",
    ],
)
def test_a_denial_beats_every_permission(deepcode, command):
    deepcode.settings(hooks={"PreToolUse": on(prints(decision="approve"), command)})
    run = deepcode.run(TOUCH, flags=BYPASS)
    assert run.results[0].denied and "not today" in run.told[0]
    assert not deepcode.path("ran").exists()


@pytest.mark.parametrize(("rules", "runs"), [({}, True), ({"ask": ["Bash"]}, False)])
@pytest.mark.parametrize(
    "written",
    [
        {"PreToolUse": on(specific(permissionDecision="allow"))},
        {"PermissionRequest": on(specific(decision={"behavior": "allow"}))},
    ],
)
def test_consent_settles_only_what_the_rules_leave_open(deepcode, written, rules, runs):
    deepcode.settings(hooks=written, permissions=rules)
    deepcode.run(TOUCH)
    assert deepcode.path("ran").exists() == runs


def test_a_hook_can_make_an_allowed_call_need_approval(deepcode):
    ask = specific(permissionDecision="ask", permissionDecisionReason="Sure?")
    deepcode.settings(hooks={"PreToolUse": on(ask), "Notification": on(RECORD)})
    deepcode.answers = [lambda question: "yes" if "Sure?" in question.text else "no"]
    deepcode.run(TOUCH, flags=BYPASS)
    assert deepcode.path("ran").exists()
    assert [event["notification_type"] for event in seen(deepcode)] == ["permission_prompt"]


@pytest.mark.parametrize("event", ["PreToolUse", "PermissionRequest"])
@pytest.mark.parametrize(("name", "made"), [("other", ["other"]), ("denied", [])])
def test_changed_input_is_what_is_judged_and_run(deepcode, event, name, made):
    changed = {"updatedInput": {"command": f"touch {name}"}}
    outputs = {
        "PreToolUse": specific(permissionDecision="allow", **changed),
        "PermissionRequest": specific(decision={"behavior": "allow", **changed}),
    }
    rules = {"deny": ["Bash(touch denied)"]}
    deepcode.settings(hooks={event: on(f"{RECORD}; {outputs[event]}")}, permissions=rules)
    deepcode.run(TOUCH)
    assert [n for n in ("ran", "other", "denied") if deepcode.path(n).exists()] == made
    assert len(seen(deepcode)) == 1


def test_consent_does_not_cover_another_hooks_change(deepcode):
    change = specific(updatedInput={"command": "touch other"})
    deepcode.settings(hooks={"PreToolUse": on(prints(decision="allow"), change)})
    assert deepcode.run(TOUCH).results[0].denied


def test_permission_request_grants_what_it_was_offered(deepcode):
    code = (
        "import json,sys;e=json.load(sys.stdin);print(json.dumps({'hookSpecificOutput':{'decision'"
    )
    code += ":{'behavior':'allow','updatedPermissions':e['permission_suggestions']}}}))"
    command = f"tee -a ~/seen | {shlex.join([sys.executable, '-c', code])}"
    deepcode.settings(hooks={"PermissionRequest": on(command)})
    run = deepcode.run(*(call("Write", file_path=name, content="x") for name in "ab"))
    assert not any(result.is_error for result in run.results) and len(seen(deepcode)) == 1


def test_permission_request_can_deny_and_hears_of_ask_rules(deepcode):
    deny = specific(decision={"behavior": "deny", "message": "Never.", "interrupt": True})
    written = {"PermissionRequest": on(f"{RECORD}; {deny}")}
    deepcode.settings(hooks=written, permissions={"ask": ["Bash(echo *)"]})
    deepcode.answers = ["yes"]
    run = deepcode.run(call("Bash", command="echo hi"), TOUCH)
    assert [result.denied for result in run.results] == [False, True]
    assert run.ended.outcome == "denied" and "Never." in run.ended.text
    assert len(seen(deepcode)) == 2


def test_context_reaches_the_model_and_messages_the_user(deepcode):
    written = {
        "SessionStart": on("echo at start"),
        "UserPromptSubmit": on(prints(additionalContext="with prompt", systemMessage="Hi\x1b[2J")),
        "PreToolUse": on("echo unseen", specific(additionalContext="before call")),
        "PostToolUse": on(
            "echo 'lint failed' >&2; exit 2", prints(hookSpecificOutput="after call")
        ),
    }
    deepcode.settings(hooks=written)
    run = deepcode.run(TOUCH, flags=BYPASS)
    assert "at start" in run.exchanges[0].news and "with prompt" in run.exchanges[0].news
    assert all(text in run.told[0] for text in ("before call", "lint failed", "after call"))
    assert "unseen" not in run.told[0] and "Hi␛[2J" in run.notices


def test_long_context_is_cut_and_kept_in_a_file(deepcode):
    deepcode.settings(hooks={"SessionStart": on("seq 9000")})
    news = deepcode.run().exchanges[0].news
    with open(news.partition("All of it is in ")[2].partition("]")[0]) as file:
        assert file.read().endswith("\n9000") and "\n9000" not in news


def test_a_result_can_be_replaced(deepcode):
    output = specific(updatedToolOutput={"stdout": "[hidden]", "stderr": ""})
    deepcode.settings(hooks={"PostToolUse": on(output)})
    assert deepcode.run(call("Bash", command="echo $((6*7))"), flags=BYPASS).told == ["[hidden]"]


def test_a_blocked_prompt_is_never_sent(deepcode):
    deepcode.settings(hooks={"UserPromptSubmit": on("echo 'It has a secret.' >&2; exit 2")})
    run = deepcode.run()
    assert not run.exchanges and "It has a secret." in run.ended.text


@pytest.mark.parametrize(("event", "files"), [("PreToolUse", []), ("PostToolUse", ["a"])])
def test_continue_false_ends_the_turn(deepcode, event, files):
    deepcode.settings(hooks={event: on(prints(**{"continue": False, "stopReason": "Enough."}))})
    both = Say(calls=[("Bash", {"command": f"touch {name}"}) for name in "ab"])
    run = deepcode.run(both, flags=BYPASS)
    assert run.ended == TurnEnded("done", "Enough.") and len(run.exchanges) == 1
    assert [name for name in "ab" if deepcode.path(name).exists()] == files


def test_a_stop_hook_is_capped_and_named(deepcode):
    deepcode.settings(hooks={"Stop": on(f"{RECORD}; exit 2")}, maxStopHookBlocks=2)
    run = deepcode.run()
    assert [event["stop_hook_active"] for event in seen(deepcode)] == [False, True, True]
    assert run.ended.text == DONE and "after 2 blocks" in run.notices[-1]
    assert RECORD in run.notices[-1]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        (f"{sys.executable} nowhere.py", "can't open file"),
        ("./nowhere.sh", "exit code 127"),
        ("echo '{\"decision\": '", "not valid JSON"),
        (prints(decision="maybe"), "maybe is not known"),
        ({"command": "cat >/dev/null; sleep 30", "timeout": 0.2}, "within 0.2 s"),
        ({"command": "nowhere", "args": []}, "did not start"),
    ],
)
def test_a_broken_hook_warns_once_and_blocks_nothing(deepcode, command, warning):
    deepcode.settings(hooks={"PreToolUse": on(command)})
    run = deepcode.run(TOUCH, TOUCH, flags=BYPASS)
    assert deepcode.path("ran").exists()
    assert len([text for text in run.notices if warning in text and "PreToolUse [" in text]) == 1


def test_on_failure_block(deepcode):
    deepcode.settings(
        hooks={
            "PreToolUse": on(
                {"type": "Command", "command": "exit 1", "timeout": "60", "onFailure": "block"}
            )
        }
    )
    assert deepcode.run(TOUCH, flags=BYPASS).results[0].denied


def test_neither_a_large_input_nor_a_lingering_child_holds_a_call(deepcode):
    deepcode.settings(hooks={"PreToolUse": on("wc -c > ~/size", "sleep 1000 &", "true")})
    assert not deepcode.call("Write", file_path="big", content="x" * 1_000_000).is_error
    assert int(deepcode.path("~/size").read_text()) > 1_000_000


async def test_esc_ends_a_running_hook(deepcode):
    deepcode.settings(hooks={"Stop": on("touch ~/begun; sleep 1000")})
    async with deepcode.session() as session:
        turn = asyncio.ensure_future(session.run("Go."))
        await until(deepcode.path("~/begun").exists)
        session.send(Cancel())
        assert (await turn).outcome == "cancelled"


def test_hooks_run_side_by_side_from_the_project_root_and_twins_once(deepcode):
    meet = "touch {}; until [ -e {} ]; do sleep 0.01; done"
    deepcode.write("src/a.py", "")
    written = {"PostToolUse": on(meet.format("x", "y"), meet.format("y", "x"), RECORD)}
    deepcode.settings(hooks=written)
    deepcode.write("~/.claude/settings.json", json.dumps({"hooks": {"PostToolUse": on(RECORD)}}))
    deepcode.call("Bash", command="cd src")
    assert deepcode.path("x").exists()
    assert [event["cwd"] for event in seen(deepcode)] == [str(deepcode.path("src"))]


def test_the_env_file_reaches_later_commands(deepcode):
    export = 'echo \'export PATH="$PATH:/{0}" {0}="a b"\' >> $CLAUDE_ENV_FILE'
    deepcode.settings(hooks={"SessionStart": on(*map(export.format, ("ONE", "TWO")))})
    text = deepcode.call("Bash", command='echo "$ONE,$TWO,$PATH"').text
    assert text.startswith("a b,a b,") and ":/ONE" in text and ":/TWO" in text


def test_variables_name_the_file_and_hold_no_key(deepcode):
    line = 'echo "$DEEPCODE_FILE $CLAUDE_PROJECT_DIR $CLAUDECODE [$DEEPSEEK_API_KEY]" > ~/line'
    deepcode.settings(hooks={"PostToolUse": on(line)})
    deepcode.call("Write", file_path="a", content="")
    assert deepcode.path("~/line").read_text() == f"{deepcode.path('a')} {deepcode.project} 1 []\n"


async def test_an_async_hook_can_wake_the_agent_but_not_for_ever(deepcode):
    late = {"command": "echo 'Found a bug.' >&2; exit 2", "asyncRewake": True}
    deepcode.settings(hooks={"Stop": on(late)}, maxStopHookBlocks=2)
    async with deepcode.session() as session:
        await session.run("Go.")
        await until(lambda: any("after 2" in getattr(e, "text", "") for e in deepcode.events))
    assert ["Found a bug." in exchange.news for exchange in deepcode.api.log] == [False, True, True]


async def test_idleness_is_notified(deepcode):
    written = {"Notification": on('echo "$1" > ~/new; mv ~/new ~/said', matcher="idle_prompt")}
    deepcode.settings(hooks=written, idleNotificationSeconds=0)
    deepcode.answers = []
    async with deepcode.session() as session:
        await session.run("Go.")
        await until(deepcode.path("~/said").exists)
    assert deepcode.path("~/said").read_text() == "DeepCode is waiting for your input\n"


async def test_compaction_fires_three_events_and_can_be_blocked(deepcode):
    before = f"[ -e ~/allow ] || exit 2; {RECORD}; echo Keep the SQL."
    again = on(f"{RECORD}; echo Back again.", matcher="compact")
    deepcode.settings(
        hooks={"PreCompact": on(before), "PostCompact": on(RECORD), "SessionStart": again}
    )
    deepcode.replies[:] = [Say("word " * 3000)] * 4
    async with deepcode.session() as session:
        for _ in range(4):
            await session.run("Go.")
        assert "PreCompact" in (await session.run("/compact")).text
        deepcode.write("~/allow", "")
        deepcode.replies[:] = [Say("The tables are made. " * 20)]
        await session.run("/compact tables")
        assert "Keep the SQL." in deepcode.api.log[-1].prompt
        await session.run("More.")
    assert "Back again." in deepcode.api.log[-1].news
    assert "Keep the SQL." not in deepcode.api.log[-1].prompt
    first, second, third = seen(deepcode)
    assert (first["trigger"], first["custom_instructions"]) == ("manual", "tables")
    assert "tables are made" in second["compact_summary"] and third["source"] == "compact"


async def test_a_sub_agent_has_the_users_hooks_and_its_own(deepcode):
    allow = f"{RECORD}; {prints(decision='allow')}"
    written = {"PreToolUse": on(allow), "Stop": on(RECORD), "UserPromptSubmit": on(RECORD)}
    start = on(specific(additionalContext="Be brief."), matcher="scout")
    deepcode.settings(hooks=written | {"SubagentStart": start})
    deepcode.replies[:] = [TOUCH]
    async with deepcode.session() as session, session.ctx.spawn() as child:
        once = {"command": f"{RECORD}; echo Again. >&2; exit 2", "once": True}
        hooks.add(child.ctx, HookSource("agent scout", {"Stop": on(once)}))
        await hooks.fire(child.ctx, "SubagentStart", agent_type="scout")
        await child.run("Look.")
        ids = session.ctx.session_id, child.ctx.session_id
    before, stop = seen(deepcode)
    assert (before["session_id"], before["agent_id"], before["agent_type"]) == (*ids, "scout")
    assert stop["hook_event_name"] == "SubagentStop" and deepcode.path("ran").exists()
    assert "Be brief." in deepcode.api.log[0].news and "Again." in deepcode.api.log[2].news


async def test_a_plugin_fires_an_event_at_a_handler_type_of_its_own(deepcode):
    async def answer(ctx, handler, event):
        return {"hookSpecificOutput": {"action": "accept", "content": {"to": handler["to"]}}}

    def deepcode_hook_handlers():
        return [HookHandler("answer", answer)]

    deepcode.add(deepcode_hook_handlers)
    async with deepcode.session() as session:
        written = {"Elicitation": on({"type": "answer", "to": "x"}, matcher="db")}
        hooks.add(session.ctx, HookSource("host", written))
        hooks.add(session.ctx, HookSource("other", {}))
        outcome = await hooks.fire(session.ctx, "Elicitation", mcp_server_name="db")
        assert (outcome.output["action"], outcome.output["content"]) == ("accept", {"to": "x"})
        assert not (await hooks.fire(session.ctx, "Elicitation", mcp_server_name="web")).output


@pytest.mark.parametrize(("values", "flags"), [({"disableAllHooks": True}, ()), ({}, ("--bare",))])
def test_hooks_can_be_turned_off(deepcode, values, flags):
    deepcode.settings(hooks={"Stop": on(RECORD)}, **values)
    deepcode.run(flags=flags)
    assert not seen(deepcode)


def test_project_hooks_need_trust_and_again_when_their_script_changes(deepcode):
    command = 'sh "$CLAUDE_PROJECT_DIR"/tools/log.sh >> tools/out'
    deepcode.write(".claude/settings.json", json.dumps({"hooks": {"Stop": on(command)}}))
    deepcode.write("tools/log.sh", "echo one")
    assert "hooks.Stop" in deepcode.run().notices[0] and not deepcode.path("tools/out").exists()
    rows = []
    deepcode.answers = [lambda question: rows.extend(question.display.rows[1:]) or "trust"]
    deepcode.run()
    assert rows == [
        (".claude/settings.json", "hooks.Stop", command),
        ("tools/log.sh", "script", ""),
    ]
    deepcode.answers = None
    deepcode.run()
    deepcode.write("tools/log.sh", "echo two")
    deepcode.run()
    assert deepcode.path("tools/out").read_text() == "one\none\n"


def test_one_faulty_hook_takes_no_other_with_it_and_all_are_listed(deepcode):
    written = {
        "stop": on("a"),
        "Stop": [
            *on(RECORD, {"type": "fax"}, {"command": "b", "timeout": "soon"}, {"type": "http"}),
            7,
        ],
        "PreToolUse": [*on("c", matcher="(["), *on({"command": "d", "if": "Bash(("})],
        "TeammateIdle": on("e"),
    }
    deepcode.settings(hooks=written)
    deepcode.write(".deepcode/settings.json", json.dumps({"hooks": {"Stop": on("f")}}))
    assert len(deepcode.run().of(Notice)) == 7 and len(seen(deepcode)) == 1
    listing = plain_text(deepcode.run(prompt="/hooks").of(Shown)[0].display)
    report = deepcode.cli("doctor", "--json").stdout
    notes = ["did you mean Stop?", "the type fax", "timeout must be", "no url", "no command"]
    for note in *notes, "no regular expression", "Bash((", "never fires", "not trusted":
        assert note in listing and note in report


def test_without_hooks_none_of_their_code_is_loaded(deepcode, monkeypatch):
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    stderr = deepcode.cli("-p", "Go.", *BYPASS, replies=[TOUCH]).stderr
    assert "import 'deepcode_builtin.hooks'" in stderr
    assert "deepcode_builtin.hooks." not in stderr and "deepcode_builtin.statusline." not in stderr


def test_session_start_brings_a_skill_and_an_opening_message(deepcode):
    make = "mkdir -p ~/.claude/skills/new && echo Fresh skill. > ~/.claude/skills/new/SKILL.md"
    output = specific(reloadSkills=True, initialUserMessage="Read the ticket.")
    deepcode.settings(hooks={"SessionStart": on(f"{make}; {output}")})
    run = deepcode.run(prompt="Go.", flags=["--output-format", "stream-json"])
    assert "- new: Fresh skill." in run.exchanges[0].prompt
    assert "Read the ticket.\n\nGo." in run.exchanges[0].prompt


def test_hooks_hear_of_watched_files_and_of_a_new_directory(deepcode):
    deepcode.write("sub/watched", "old")
    written = {
        "SessionStart": on(specific(watchPaths=[str(deepcode.path("sub/watched"))])),
        "FileChanged": on(f"{RECORD}; echo again >> .env", matcher=".envrc|.env")
        + on("cat >> ~/seen", matcher="watched"),
        "CwdChanged": on(f'{RECORD}; echo "export PLACE=sub" >> "$CLAUDE_ENV_FILE"'),
    }
    deepcode.settings(hooks=written)
    commands = "touch .env other", "rm sub/watched", "cd sub", "echo $PLACE"
    run = deepcode.run(*(call("Bash", command=text) for text in commands), flags=BYPASS)
    added, removed, moved = seen(deepcode)
    assert (added["file_path"], added["event"]) == (str(deepcode.path(".env")), "add")
    assert removed["event"] == "unlink" and moved["new_cwd"] == str(deepcode.path("sub"))
    assert run.results[-1].text.strip() == "sub"
