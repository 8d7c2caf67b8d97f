"""One controller: front ends send commands, and get numbered, serialisable events."""

import asyncio
import json
import os

import pytest

from deepcode_sdk import Choice, Context, Prompt, Question, SlashCommand, tool
from deepcode_sdk import protocol as p
from deepcode_sdk.testing import DONE, Say, call


def once(session, kind, *commands):
    """Send the commands at the first event of this kind."""

    def hear(event):
        if isinstance(event, kind):
            stop()
            for command in commands:
                session.send(command)

    stop = session.ctx.listen(hear)


@tool(effects=())
async def consult(ctx: Context) -> str:
    answer = await ctx.ask(Question("Which?", (Choice("a", "A"), Choice("b", "B"))))
    return answer.choices[0] if answer else "nobody"


def test_every_event_survives_json(deepcode):
    deepcode.add(consult)
    deepcode.answers = ["b"]
    todos = [{"content": "写测试", "status": "pending"}]
    run = deepcode.run(call("consult"), call("TodoWrite", todos=todos))
    assert run.told[0] == "b"
    for event in run.events:
        assert p.from_wire(json.loads(json.dumps(p.to_wire(event)))) == event
    assert {p.Asked, p.Settled, p.Delta, p.CallFinished, p.TurnEnded} <= set(map(type, run.events))


@pytest.mark.parametrize("data", [{}, {"type": "Explode"}, {"type": "Submit"}, {"type": []}])
def test_what_is_no_command_is_refused(data):
    with pytest.raises(ValueError, match="not a command"):
        p.from_wire(data)


async def test_a_late_listener_catches_up_by_number(deepcode):
    async with deepcode.session() as session:
        await session.run("Hello.")
        heard = []
        session.subscribe(lambda number, event: heard.append((number, event)), after=2)
        assert heard == list(enumerate(deepcode.events, 1))[2:]


def test_a_question_with_nobody_there_has_no_answer(deepcode):
    deepcode.add(consult)
    assert deepcode.run(call("consult")).told == ["nobody"]


async def test_steering_joins_the_next_step_and_a_submit_waits_for_its_own_turn(deepcode):
    deepcode.replies[:] = [call("TodoWrite", todos=[])]
    async with deepcode.session() as session:
        commands = p.Steer("Use tabs."), p.Submit("Then rest."), p.Steer("Oops."), p.Recall()
        once(session, p.CallStarted, *commands)
        session.send(p.Submit("Begin."))
        await session.idle()
    _, steered, queued = deepcode.api.log
    assert steered.news.endswith("Use tabs.") and queued.news == "Then rest."
    assert "Oops." not in queued.prompt


async def test_a_cancelled_reply_keeps_what_was_shown_and_the_session_goes_on(deepcode):
    deepcode.replies[:] = [Say("The first words, and " + "so on " * 99, reasoning="", pace=0.02)]
    async with deepcode.session() as session:
        session.ctx.listen(lambda e: isinstance(e, p.Delta) and e.text and session.send(p.Cancel()))
        assert (await session.run("Talk.")).outcome == "cancelled"
    run = await asyncio.to_thread(deepcode.run, prompt="Go on.", flags=["--continue"])
    said = [m["content"] for m in run.exchanges[0].body["messages"] if m["role"] == "assistant"]
    assert len(said) == 1 and "The first words, and so on".startswith(said[0][:20])
    assert "interrupted" in run.exchanges[0].news and run.ended.text == DONE


async def test_a_plugin_wakes_the_agent_and_only_news_costs_a_request(deepcode):
    news = []

    def deepcode_before_step():
        return [news.pop()] if news else None

    deepcode.add(deepcode_before_step)
    async with deepcode.session() as session:

        def tell():
            news.append("/mode bypassPermissions")
            session.ctx.wake()

        stop = session.ctx.listen(lambda e: isinstance(e, p.Requested) and (stop(), tell()))
        await session.run("Hello.")
        await session.idle()
        session.ctx.wake()
        await session.idle()
        assert session.ctx.settings["permissions.defaultMode"] == "default"
    _, woken = deepcode.api.log
    assert woken.news == "<system-reminder>\n/mode bypassPermissions\n</system-reminder>"


def test_slash_commands_show_things_or_become_prompts(deepcode):
    async def shout(ctx, arguments):
        return arguments.upper()

    async def ask(ctx, arguments):
        return Prompt(f"Explain {arguments}.")

    def deepcode_commands():
        return [SlashCommand("shout", "", shout), SlashCommand("explain", "", ask)]

    deepcode.add(deepcode_commands)
    shouted = deepcode.run(prompt="/shout hi there")
    assert shouted.of(p.Shown)[0].display.text == "HI THERE" and not shouted.exchanges
    assert "Explain x." in deepcode.run(prompt="/explain x").exchanges[0].news
    assert "Did you mean /shout?" in deepcode.run(prompt="/shuot").ended.text
    assert "/tmp is full" in deepcode.run(prompt="/tmp is full").exchanges[0].news


def test_a_failing_observer_costs_one_warning(deepcode):
    def deepcode_event():
        raise RuntimeError("oops")

    deepcode.add(deepcode_event, name="nosy")
    run = deepcode.run()
    assert run.ended.outcome == "done" and sum("nosy" in text for text in run.notices) == 1


def test_the_working_directory_is_session_state(deepcode):
    before = os.getcwd()
    inner = deepcode.write("src/a.txt", "").parent

    @tool(effects=())
    async def move(ctx: Context):
        ctx.cwd = inner

    deepcode.add(move)
    deepcode.run(call("move"))
    assert deepcode.open("--continue").cwd == inner and os.getcwd() == before
