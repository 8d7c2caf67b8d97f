"""The count of tokens, `/context`, side questions, the shared budget and lean mode."""

import asyncio
from types import SimpleNamespace

import pytest

from deepcode_sdk import ModelError, Section, hookimpl
from deepcode_sdk.context_window import ContextWindow, short
from deepcode_sdk.protocol import Rebased, Shown, Submit
from deepcode_sdk.testing import DONE, Say, call

AGAIN = ("--continue",)
NUMBERS = "\n".join(map(str, range(1_500)))


def shown(run):
    [event] = run.of(Shown)
    return event.display


@pytest.mark.parametrize(
    ("tokens", "text"),
    [(812, "812"), (1_000, "1k"), (12_438, "12.4k"), (240_400, "240k"), (999_700, "1M")],
)
def test_numbers_are_short(tokens, text):
    assert short(tokens) == text


async def test_the_count_follows_the_service_across_a_restart(deepcode):
    deepcode.write("numbers.txt", NUMBERS)
    deepcode.replies.append(call("Read", file_path="numbers.txt"))
    async with deepcode.session() as session:
        assert session.ctx.get(ContextWindow).fill()[:2] == (0, 1_048_576)
        await session.run("Read it.")
        last = deepcode.api.log[-1]
        real = last.prompt_tokens + last.output_tokens
        assert session.ctx.get(ContextWindow).fill().used == pytest.approx(real, rel=0.01)
    async with deepcode.session(*AGAIN) as session:
        assert session.ctx.get(ContextWindow).fill().used == pytest.approx(real, rel=0.02)


async def test_a_child_has_its_own_count(deepcode):
    async with deepcode.session() as session:
        await session.run("Hello.")
        before = session.ctx.get(ContextWindow).fill()
        async with session.ctx.spawn() as child:
            await child.run(NUMBERS)
        assert session.ctx.get(ContextWindow).fill() == before


@pytest.mark.parametrize(
    ("refusal", "window", "room"),
    [
        ("context length is 65536 (9 in the messages, 30000 in the completion)", 65_536, 35_536),
        ("maximum context length is 8,192 tokens. It has 9000 input tokens", 8_192, 7_373),
        ("request (5000 tokens) exceeds the available context size (4096 tokens)", 4_096, 3_687),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000, 180_000),
        ("context length exceeded", 1_048_576, 943_719),
        ("maximum context length is 0 tokens", 1_048_576, 943_719),
    ],
)
async def test_a_refusal_teaches_the_window_of_that_model(deepcode, refusal, window, room):
    deepcode.settings(disabledPlugins=["compaction"])
    async with deepcode.session() as session:
        ctx, error = session.ctx, ModelError(refusal, "overflow")
        await ctx.hook("deepcode_request_failed", error=error, attempt=1, purpose="step")
        assert ctx.get(ContextWindow).fill()[1:] == (window, room)
        ctx.configure("model", "pro")
        assert ctx.get(ContextWindow).fill().window == 1_048_576


def test_context_is_a_picture_by_part(deepcode):
    assert "Nothing has been sent yet" in shown(deepcode.run(prompt="/context")).text
    deepcode.write("numbers.txt", NUMBERS)
    deepcode.run(call("Read", file_path="numbers.txt"))
    run = deepcode.run(prompt="/context", flags=AGAIN)
    picture = shown(run)
    shares = {label: float(share) for label, share, _ in picture.rows}
    assert (picture.kind, run.exchanges) == ("bars", [])
    assert {"System prompt", "Standing text: environment", "Your messages"} < shares.keys()
    assert max(shares, key=shares.get) == "Output of Read"
    assert sum(shares.values()) == pytest.approx(1, abs=0.001)
    assert "of 1M tokens" in picture.title and "summarised at 450k" in picture.text


@pytest.mark.parametrize("command", ["/btw why tabs?", "/recap"])
def test_a_side_question_is_warm_and_leaves_no_trace(deepcode, command):
    deepcode.run()
    run = deepcode.run(call("Glob", pattern="*"), Say("Because."), prompt=command, flags=AGAIN)
    assert (shown(run).text, run.results) == ("Because.", [])
    assert run.exchanges[0].prompt_tokens - run.exchanges[0].hit_tokens < 300
    later = deepcode.run(flags=AGAIN)
    assert "Because." not in later.exchanges[0].prompt and not later.of(Rebased)


def test_side_questions_before_any_conversation(deepcode):
    assert shown(deepcode.run(Say("A monoid."), prompt="/btw what is a monad?")).text == "A monoid."
    assert "Give the question" in deepcode.run(prompt="/btw").ended.text
    assert shown(deepcode.run(prompt="/recap")).text == "There is nothing to recap yet."


async def test_btw_is_answered_while_a_tool_runs(deepcode):
    answered = asyncio.Event()

    @hookimpl
    async def deepcode_before_call():
        session.send(Submit("/btw how long?"))
        await answered.wait()

    deepcode.plugins["slow"] = SimpleNamespace(deepcode_before_call=deepcode_before_call)
    deepcode.replies += [call("TodoWrite", todos=[]), Say("A minute.")]
    async with deepcode.session() as session:
        session.subscribe(lambda _, event: isinstance(event, Shown) and answered.set())
        assert (await session.run("Go.")).text == DONE
    assert [(e.purpose, e.status) for e in deepcode.api.log] == [
        ("step", 200),
        ("btw", 200),
        ("step", 200),
    ]


@pytest.mark.parametrize(
    ("budget", "whole", "partial"),
    [
        (50_000, ["skills", "rules", "memory"], []),
        (2_500, ["rules", "memory"], ["skills"]),
        (1_500, ["memory"], ["rules"]),
        (500, [], ["memory"]),
    ],
)
def test_skills_then_rules_then_memory_give_way(deepcode, budget, whole, partial):
    kinds = "skills", "rules", "memory"

    @hookimpl
    def deepcode_prompt_sections():
        texts = {k: "\n".join(f"{k} line {n}.".ljust(32, ".") for n in range(100)) for k in kinds}
        shared = [Section(f"my {k}", texts[k], "session", budget=k) for k in sorted(kinds)]
        return [*shared, Section("other", NUMBERS, "session")]

    deepcode.plugins["texts"] = SimpleNamespace(deepcode_prompt_sections=deepcode_prompt_sections)
    deepcode.settings(instructionBudgetTokens=budget, disabledPlugins=["stock_skills"])
    run = deepcode.run()
    prompt = run.exchanges[0].prompt
    assert [kind for kind in kinds if f"{kind} line 99" in prompt] == whole
    assert [kind for kind in kinds if f"{kind} line 40" in prompt] == partial + whole
    assert NUMBERS in prompt
    assert any("my skills" in notice for notice in run.notices) == bool(partial)
    assert deepcode.run(prompt="More.", flags=AGAIN).exchanges[0].news == "More."


def test_lean_mode_defers_all_but_the_core_tools(deepcode):
    run = deepcode.run(
        call("CallTool", name="TodoWrite", arguments={"todos": []}), flags=["--lean"]
    )
    core = {"Bash", "Read", "Edit", "Write", "Grep", "Glob", "ToolSearch", "CallTool"}
    assert {"Read", "ToolSearch"} <= set(run.exchanges[0].tools) <= core
    assert "- TodoWrite:" in run.exchanges[0].prompt
    assert not run.results[0].is_error


def test_the_work_of_compacting_is_not_imported_by_a_short_run(deepcode, monkeypatch):
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    stderr = deepcode.cli("-p", "Hello.").stderr
    assert "import 'deepcode_builtin.compaction'" in stderr
    for name in "compaction.folder", "compaction.history", "context.picture":
        assert f"import 'deepcode_builtin.{name}'" not in stderr
