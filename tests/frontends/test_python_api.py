import re
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import pytest

from deepcode import Conversation, DeepCodeError, Verdict, ask, protocol, tool
from deepcode_sdk.testing import DONE, Say, call


def write(name):
    return call("Write", file_path=name, content="x")


async def test_a_conversation_with_the_callers_tools_and_approvals(deepcode):
    @tool(effects=())
    def stock(item: str) -> int:
        """How many are in stock."""
        return len(item)

    async def approve(call):
        answers = {"a": True, "b": "yes", "c": Verdict("allow", arguments=amended)}
        return answers[Path(call.arguments["file_path"]).name]

    amended = {"file_path": "c", "content": "amended"}
    deepcode.replies[:] = [call("stock", item="nails"), write("a"), write("b"), write("c")]
    async with Conversation(deepcode.project, tools=[stock], approve=approve) as conversation:
        events = [event async for event in conversation.events("One.")]
        assert await conversation.ask("Two.") == DONE
    results = [event.result for event in events if isinstance(event, protocol.CallFinished)]
    assert results[0].text == "5" and events[-1] == protocol.TurnEnded("done", DONE)
    made = {path.name: path.read_text() for path in deepcode.project.glob("?")}
    assert made == {"a": "x", "c": "amended"} and "One." in deepcode.api.log[-1].prompt


@pytest.mark.parametrize("approve", [None, lambda call: 1 / 0, lambda call: Verdict("ask")])
def test_only_a_yes_lets_a_call_run(deepcode, approve):
    deepcode.replies[:] = [write("a")]
    assert ask("Go.", deepcode.project, approve=approve) == DONE
    assert not deepcode.path("a").exists()


async def test_leaving_the_events_stops_the_turn_but_not_the_conversation(deepcode):
    deepcode.replies[:] = [Say("word " * 200, pace=0.05)]
    async with Conversation(deepcode.project) as conversation:
        async with aclosing(conversation.events("One.")) as events:
            async for event in events:
                if isinstance(event, protocol.Delta):
                    break
        assert await conversation.ask("Two.") == DONE
    assert "interrupted" in deepcode.api.log[-1].prompt


async def test_the_caller_approves_a_plan(deepcode):
    deepcode.replies[:] = [call("ExitPlanMode", plan="Write a."), write("a")]
    asked = []
    options = {"flags": ["--mode", "plan"], "approve": lambda call: not asked.append(call.name)}
    async with Conversation(deepcode.project, **options) as conversation:
        await conversation.ask("Go.")
    assert asked == ["ExitPlanMode", "Write"] and deepcode.path("a").exists()


@pytest.mark.parametrize(
    ("prompt", "options", "problem"),
    [
        (" ", {}, "empty"),
        ("Go.", {"flags": ["--modle", "x"]}, "--model"),
        ("Go.", {"settings": {"maxTurn": 1}}, "no setting 'maxTurn'"),
        ("Go.", {"settings": {"maxTurns": "x"}}, "whole number"),
        ("Go.", {"model": "gpt-9"}, "gpt-9"),
    ],
)
def test_mistakes_raise_one_kind_of_error(deepcode, prompt, options, problem):
    with pytest.raises(DeepCodeError, match=problem):
        ask(prompt, deepcode.project, **options)


def test_the_documented_examples_run_and_the_import_alone_loads_nothing(deepcode):
    page = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
    lazy = "import sys, deepcode\nassert 'deepcode_sdk' not in sys.modules\n"
    script = lazy + "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    done = subprocess.run([sys.executable, "-c", script], cwd=deepcode.project, capture_output=True)
    assert (done.stderr, done.stdout.count(DONE.encode())) == (b"", 3)


async def test_a_plan_that_the_caller_refuses_leaves_plan_mode_on(deepcode):
    deepcode.replies[:] = [call("ExitPlanMode", plan="Write a."), write("a")]
    options = {"flags": ["--mode", "plan"], "approve": lambda call: Verdict("deny", "Too vague.")}
    async with Conversation(deepcode.project, **options) as conversation:
        [_ async for _ in conversation.events("Go.")]
    assert "Too vague." in deepcode.api.log[1].news and not deepcode.path("a").exists()


async def test_a_verbatim_prompt_has_no_commands_or_mentions(deepcode):
    deepcode.write("notes.txt", "plover")
    async with Conversation(deepcode.project, verbatim=True) as conversation:
        assert await conversation.ask("/help @notes.txt") == DONE
    assert "plover" not in deepcode.api.log[0].prompt
