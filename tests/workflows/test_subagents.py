"""Sub-agents, through the real loader: their definitions, rights, limits and reports."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import pytest

from deepcode_sdk import Agent
from deepcode_sdk import protocol as p
from deepcode_sdk.agents import Agents, Assignment
from deepcode_sdk.components import Bundle
from deepcode_sdk.testing import DONE, Say, call
from deepcode_sdk.text import estimate_tokens

BYPASS = ["--permission-mode", "bypassPermissions"]
TOUCH = call("Bash", command="touch ran")
BUILT_IN = ["general-purpose", "explore", "plan", "research", "review", "security-review"]


def task(kind="", prompt="Find it.", **more):
    named = {"subagent_type": kind} if kind else {}
    return call("Task", description="Look", prompt=prompt, **named, **more)


def agent(deepcode, head="", name="scout", place="~/.claude", body="You are the scout."):
    text = f"---\nname: {name}\ndescription: Finds things\n{head}\n---\n{body}\n"
    return deepcode.write(f"{place}/agents/{name}.md", text)


def is_child(exchange):
    return "You are a sub-agent" in exchange.prompt


def fan_out(deepcode, count, child):
    """The parent starts `count` agents in one reply, and `child` answers for each."""
    deepcode.replies[:] = []
    calls = [("Task", {"prompt": f"Part {n}."}) for n in range(count)]
    first = iter([Say(calls=calls)])
    deepcode.api.script = lambda x: child(x) if is_child(x) else next(first, Say(DONE))


def test_an_agent_has_its_own_context_prompt_tools_and_model(deepcode):
    agent(deepcode, "tools: Read, grep, LS, NotebookRead, Gone\nmodel: opus\neffort: max")
    run = deepcode.run(task("Scout"), TOUCH, Say("In the attic."), prompt="A secret.", flags=BYPASS)
    first, child = run.exchanges[:2]
    assert "- scout: Finds things" in first.prompt and "You are the scout." not in first.prompt
    assert "You are the scout." in child.body["messages"][0]["content"]
    assert "A secret." not in child.prompt and sorted(child.tools) == ["Glob", "Grep", "Read"]
    assert (child.body["model"], child.body["reasoning_effort"]) == ("deepseek-v4-pro", "max")
    assert run.told[-1] == "In the attic." and not deepcode.path("ran").exists()
    assert not any(result.denied for result in run.results)
    assert len(list(deepcode.home.rglob("children/*.jsonl"))) == 1


def test_the_general_agent_starts_on_its_parent_s_prefix(deepcode):
    deepcode.write("AGENTS.md", "Use pnpm.")
    first, child = deepcode.run(task(), Say("Found.")).exchanges[:2]
    assert child.body["tools"] == first.body["tools"]
    assert child.prompt.startswith(first.prompt.partition("Do the task.")[0].rpartition(">\n")[0])
    assert "Use pnpm." in child.prompt and child.prompt_tokens - child.hit_tokens < 250


def test_the_tool_and_the_list_are_small(deepcode):
    first = deepcode.run().exchanges[0]
    tool = next(t for t in first.body["tools"] if t["function"]["name"] == "Task")
    listed = first.prompt.partition("Agents for Task")[2].partition("</system-reminder>")[0]
    assert estimate_tokens(json.dumps(tool["function"])) <= 200 and estimate_tokens(listed) <= 130


def test_a_long_list_keeps_every_name(deepcode):
    given = {f"a{n}": {"description": "Long. " * 200, "prompt": "P"} for n in range(300)}
    prompt = deepcode.run(flags=["--agents", json.dumps(given)]).exchanges[0].prompt
    assert "- a299" in prompt and estimate_tokens(prompt) < 8_000


@pytest.mark.parametrize("kind", BUILT_IN[1:])
def test_the_specialists_only_read(deepcode, kind):
    deepcode.write("a.txt", "alpha")
    looks = call("Bash", command="cat a.txt")
    run = deepcode.run(task(kind), looks, TOUCH, Say("Seen."), flags=BYPASS)
    assert "alpha" in run.told[1] and "only run what is known to read" in run.told[2]
    assert "Write" not in run.exchanges[1].tools and not deepcode.path("ran").exists()


def test_which_definition_counts(deepcode):
    def deepcode_agents():
        return [Agent("scout", "", lambda ctx: "From Python.")]

    def prompt(*flags):
        return deepcode.run(task("scout"), Say("Ok."), flags=flags).exchanges[1].prompt

    deepcode.add(deepcode_agents)
    assert "From Python." in prompt()
    agent(deepcode, body="From the user.")
    agent(deepcode, place=".deepcode", body="From the project.")
    assert "From the user." in prompt() and "From the project." in prompt("--trust")
    given = json.dumps({"scout": {"description": "D", "prompt": "From the flag."}})
    assert "From the flag." in prompt("--trust", "--agents", given)
    folder = agent(deepcode, place="ci", body="From a folder.").parent
    assert "From a folder." in prompt("--agents", str(folder))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--agents", "{oops"], "--agents"),
        (["--agents", '{"a": "b"}'], 'with a "description" and a "prompt"'),
        (["--agents", "nowhere"], "no file or folder nowhere"),
        (["--agent", "explor"], "There is no agent explor. Choose from: explore"),
    ],
)
def test_bad_flags_stop_the_run(deepcode, flags, said):
    done = deepcode.cli("-p", "Hi", *flags)
    assert (done.code, done.exchanges) == (1, []) and said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_plugin_s_agent_has_its_variables_and_no_hooks(deepcode):
    hook = "hooks:\n  Stop:\n    - type: command\n      command: touch ran"
    root = agent(deepcode, hook, place="~/kit", body="See ${CLAUDE_PLUGIN_ROOT}.").parents[1]

    def deepcode_contributions():
        return [Bundle("kit", root, root / "data")]

    deepcode.add(deepcode_contributions)
    run = deepcode.run(task("scout"), Say("Ok."))
    assert "- kit:scout" in run.exchanges[0].prompt and f"See {root}." in run.exchanges[1].prompt
    assert not deepcode.path("ran").exists()


def test_senseless_fields_cost_a_warning_each(deepcode):
    head = "model: gpt-9\nmaxTurns: lots\npermissionMode: yolo\nskills: gone\nmemory: all"
    agent(deepcode, head)
    run = deepcode.run(task("scout"), Say("Ok."))
    assert run.told[-1] == "Ok." and run.exchanges[1].body["model"] == "deepseek-flash"
    fields = sorted(notice.split()[2] for notice in run.notices)
    assert fields == ["maxTurns", "memory", "model", "permissionMode", "skills"]


def test_skills_hooks_and_notes_come_with_an_agent(deepcode):
    deepcode.write("~/.claude/skills/tidy/SKILL.md", "Sort by length.")
    deepcode.write("~/.claude/agent-memory/scout/MEMORY.md", "- Try the cellar.")
    hook = "hooks:\n  Stop:\n    - type: command\n      command: cat > stop.json"
    agent(deepcode, f"tools: Read\nskills: [tidy]\nmemory: user\n{hook}")
    start = {"matcher": "scout", "hooks": [{"type": "command", "command": "cat > start.json"}]}
    deepcode.settings(hooks={"SubagentStart": [start]})
    note = call("Memory", action="add", text="The attic is dusty.")
    run = deepcode.run(task("scout"), note, Say("Ok."), task("scout"), Say("Again."))
    assert all(text in run.exchanges[1].prompt for text in ("Sort by length.", "Try the cellar."))
    assert "attic is dusty" in run.exchanges[4].prompt and "dusty" not in run.exchanges[-1].prompt
    assert deepcode.path("~/.deepcode/agent-memory/scout/MEMORY.md").exists()
    began, ended = (json.loads(deepcode.path(f"{n}.json").read_text()) for n in ("start", "stop"))
    assert (ended["hook_event_name"], ended["last_assistant_message"]) == ("SubagentStop", "Again.")
    assert (began["agent_id"], began["agent_type"]) == (ended["agent_id"], "scout")


def test_an_agent_brings_its_mcp_server(deepcode):
    server = deepcode.write(
        "~/server.py",
        "import json, sys\n"
        "tool = {'name': 'count', 'inputSchema': {'type': 'object'}}\n"
        "info = {'name': 'db', 'version': '1'}\n"
        "all = {'initialize': {'protocolVersion': '2025-06-18', 'capabilities': {'tools': {}},\n"
        "  'serverInfo': info}, 'tools/list': {'tools': [tool]},\n"
        "  'tools/call': {'content': [{'type': 'text', 'text': '42 rows'}]}}\n"
        "for asked in map(json.loads, sys.stdin):\n"
        "    known, error = all.get(asked['method']), {'code': -32601, 'message': 'No'}\n"
        "    body = {'result': known} if known else {'error': error}\n"
        "    if 'id' in asked:\n"
        "        print(json.dumps({'jsonrpc': '2.0', 'id': asked['id'], **body}), flush=True)\n",
    )
    entry = json.dumps([{"db": {"command": sys.executable, "args": [str(server)]}}])
    agent(deepcode, f"tools: mcp__db\nmcpServers: {entry}")
    run = deepcode.run(task("scout"), call("mcp__db__count"), Say("Ok."), flags=BYPASS)
    assert "mcp__db__count" in run.exchanges[1].prompt and "42 rows" in run.told[1]
    assert "mcp__db" not in run.exchanges[-1].prompt


def test_tools_can_be_narrowed_by_rules(deepcode):
    agent(deepcode, "tools: Bash(echo *), Write, Agent(explore, plan)\ndisallowedTools: Write")
    steps = (call("Bash", command=line) for line in ("echo hi", "echo hi; touch ran"))
    run = deepcode.run(task("scout"), *steps, task("review"), Say("Ok."), flags=BYPASS)
    child = run.exchanges[1]
    assert sorted(child.tools) == ["Bash", "Task"]
    assert "- plan:" in child.prompt and "- review:" not in child.prompt
    assert run.told[1] == "hi" and "may only use Bash(echo *)" in run.told[2]
    assert "may only use Task(explore), Task(plan)" in run.told[3]


def test_a_denied_agent_is_unlisted_and_refused_under_any_spelling(deepcode):
    deepcode.settings(permissions={"deny": ["Agent(Explore)", "Task(security-review)"]})
    run = deepcode.run(task("explore"), task("Security_Review"))
    assert [result.denied for result in run.results] == [True, True]
    assert "- explore" not in run.exchanges[0].prompt and "- plan" in run.exchanges[0].prompt


def test_plan_mode_holds_in_a_child_whatever_its_own_mode(deepcode):
    agent(deepcode, "permissionMode: bypassPermissions")
    tries = call("Write", file_path="w", content="x"), TOUCH
    flags = ["--permission-mode", "plan"]
    run = deepcode.run(*tries, task("scout", isolation="worktree"), *tries, Say("No."), flags=flags)
    assert sum(result.denied for result in run.results) == 4
    assert list(deepcode.project.iterdir()) == []


def test_a_grandchild_s_denial_reaches_the_result_and_the_exit_code(deepcode):
    replies = [task(), task(), TOUCH, Say("Refused."), Say("Refused too.")]
    done = deepcode.cli("-p", "Go", "--output-format", "json", replies=replies)
    result = json.loads(done.stdout)
    assert done.code == 3 and "Permission denied" in done.told[2]
    assert [d["tool_input"] for d in result["permission_denials"]] == [{"command": "touch ran"}]
    assert result["usage"]["output_tokens"] == sum(x.output_tokens for x in done.exchanges)


def test_the_user_approves_for_a_child_and_can_stop_them_both(deepcode):
    deepcode.answers = [lambda question: question.choices[0].id, ([], "")]
    run = deepcode.run(task(), TOUCH, call("Bash", command="touch other"))
    assert deepcode.path("ran").exists() and not deepcode.path("other").exists()
    assert run.ended.outcome == "denied" and len(run.exchanges) == 3


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        ([Say("Looking.", [("Glob", {"pattern": f"{n}*"})]) for n in (1, 2)], "limit of 2 steps"),
        ([Say("Bad request", status=400)], "Bad request"),
    ],
)
def test_a_failing_agent_is_an_error_result(deepcode, replies, said):
    agent(deepcode, "maxTurns: 2")
    run = deepcode.run(task("scout"), *replies)
    assert run.results[0].is_error and said in run.told[-1] and run.ended.text == DONE


def test_bad_calls_say_what_to_do(deepcode):
    assert "Choose from: explore" in deepcode.call("Task", prompt="x", subagent_type="explo").text
    assert "prompt is empty" in deepcode.call("Task", prompt=" ").text


def test_a_huge_report_is_cut_and_saved(deepcode):
    report = "\n".join(f"Finding {n} is of some interest." for n in range(2_500))
    told = deepcode.run(task(), Say(report)).told[-1]
    assert len(told) < 61_000
    assert next(deepcode.home.rglob("report-*.md")).read_text() == report


def test_agents_nest_only_so_deep_even_with_one_place(deepcode):
    deepcode.settings(agents={"maxDepth": 2, "maxParallel": 1})
    run = deepcode.run(task(), task(), task(), Say("Two."), Say("One."))
    assert "at most 2 deep" in run.told[2] and run.told[-1] == "One."


def test_calls_in_one_reply_run_side_by_side_up_to_the_limit(deepcode):
    deepcode.settings(agents={"maxParallel": 3})
    together, inside, peak = threading.Barrier(3, timeout=60), [], []

    def child(exchange):
        inside.append(1)
        together.wait()
        peak.append(len(inside))
        inside.pop()
        return Say(exchange.news[-7:])

    fan_out(deepcode, 6, child)
    run = deepcode.run()
    assert run.told[-1].split("\n") == [f"Part {n}." for n in range(6)] and max(peak) == 3
    assert len({event.call_id for event in run.of(p.CallOutput)}) == 6


def test_progress_shows_under_the_parent_s_call(deepcode):
    run = deepcode.run(task("explore"), call("Glob", pattern="*.py"), Say("None."))
    shown = [(event.call_id, event.text) for event in run.of(p.CallOutput)]
    own = run.of(p.CallStarted)[0].call.id
    lines = "explore ∙ starting\n", "explore ∙ 1 call ∙ Glob *.py\n", ""
    assert shown == [(own, line) for line in lines]
    assert run.results[0].summary.startswith("explore ∙ 1 call ∙ ")


def test_cancelling_reaches_every_agent_and_its_commands(deepcode):
    sleep = f"sleep 601.{os.getpid()}"
    fan_out(deepcode, 2, lambda x: call("Bash", command=f"echo up >> pids; {sleep}"))

    async def cancel():
        async with asyncio.timeout(60), deepcode.session(*BYPASS) as session:
            turn, pids = asyncio.ensure_future(session.run("Go")), deepcode.write("pids", "")
            while len(pids.read_text().split()) < 2:
                await asyncio.sleep(0.02)
            session.send(p.Cancel())
            assert (await turn).outcome == "cancelled"
            return subprocess.getoutput("ps -eo args").splitlines().count(sleep)

    assert asyncio.run(cancel()) == 0


def test_a_child_s_edit_is_in_the_parent_s_checkpoints(deepcode):
    deepcode.run(task(), call("Write", file_path="new.txt", content="x"), Say("Ok."), flags=BYPASS)
    assert deepcode.path("new.txt").exists()
    shown = deepcode.run(prompt="/diff", flags=["--continue"]).of(p.Shown)
    assert any("new.txt" in event.display.text for event in shown)


def test_an_isolated_agent_leaves_its_work_on_a_branch(deepcode):
    def git(*words):
        identity = ("-c", "user.name=A", "-c", "user.email=a@example.com")
        return subprocess.check_output(["git", *identity, *words], cwd=deepcode.project, text=True)

    agent(deepcode, "isolation: worktree")
    assert "git" in deepcode.run(task("scout")).told[0]
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    write = call("Write", file_path="new.txt", content="x")
    run = deepcode.run(task("scout"), write, Say("Written."), flags=BYPASS)
    branch = git("branch", "--format=%(refname:short)", "--no-merged").strip()
    assert branch in run.told[-1] and git("show", f"{branch}:new.txt") == "x"
    assert not deepcode.path("new.txt").exists()


def test_the_session_runs_as_an_agent_and_stays_so(deepcode):
    agent(deepcode, "tools: Read, Agent\nmodel: opus\ninitialPrompt: Read the map.")
    run = deepcode.run(task(), Say("Ok."), flags=["--agent", "scout"])
    first, child = run.exchanges[:2]
    assert sorted(first.tools) == ["Read", "Task"] and first.body["model"] == "deepseek-v4-pro"
    assert first.news.endswith("Read the map.\n\nDo the task.")
    assert "You are the scout." in first.prompt and "You are the scout." not in child.prompt
    later = deepcode.run(flags=["--continue"]).exchanges[0]
    assert later.prompt.startswith(first.prompt) and later.prompt.count("Read the map.") == 1
    chosen = deepcode.run(flags=["--agent", "scout", "--model", "flash"]).exchanges[0]
    assert chosen.body["model"] == "deepseek-flash"


def test_a_missing_agent_in_the_settings_is_only_a_warning(deepcode):
    deepcode.write("~/.claude/settings.json", '{"agent": "gone"}')
    run = deepcode.run()
    assert run.ended.text == DONE and "There is no agent gone" in run.notices[0]


def test_a_child_compacts_its_own_context(deepcode):
    deepcode.settings(autoCompactWindow=30_000)
    deepcode.write("big.txt", "\n".join(f"line {n} of the big file" for n in range(4_000)))
    reads = [call("Read", file_path="big.txt", offset=n, limit=900) for n in range(1, 4_000, 900)]
    steps = iter([task(), *reads, Say("Long.")])
    gist = Say("The agent is reading big.txt in parts, and is then to report on it. " * 3)
    deepcode.api.script = lambda x: next(steps, Say(DONE)) if x.purpose == "step" else gist
    run = deepcode.run()
    assert run.told[-1] == "Long." and [event.reason for event in run.of(p.Rebased)] == ["start"]
    assert "line 5 of" not in run.exchanges[-2].prompt and "Find it." in run.exchanges[-2].prompt


def test_a_plugin_keeps_an_agent_of_its_own_for_several_turns(deepcode):
    folder = deepcode.write("sub/a.txt", "").parent
    deepcode.replies[:] = [Say("One."), Say("Two.")]
    work = Assignment(agent="judge", role="You judge.", tools=[], cwd=folder)

    async def use():
        async with deepcode.session() as session, session.ctx.get(Agents).open(work) as judge:
            return [await judge.run(text) for text in ("First?", "Second?")]

    first, second = asyncio.run(use())
    assert (first.text, second.outcome, second.messages[-1].text) == ("One.", "done", "Two.")
    last = deepcode.api.log[-1]
    assert all(text in last.prompt for text in ("You judge.", "First?", str(folder)))
    assert last.tools == []


def test_the_command_lists_shows_and_makes_agents(deepcode):
    agent(deepcode, "model: haiku")
    rows = deepcode.run(prompt="/agents").of(p.Shown)[0].display.rows
    assert [row[0] for row in rows[1:]] == [*BUILT_IN, "scout"]
    assert rows[-1] == ("scout", "user", "haiku", "Finds things")
    assert "You are the scout." in deepcode.run(prompt="/agents scout").of(p.Shown)[0].display.text
    made = deepcode.run(prompt="/agents new checks SQL").exchanges[0].news
    assert ".deepcode/agents/NAME.md" in made and made.endswith("checks SQL")
