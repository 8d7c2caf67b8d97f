"""Choosing the model and its effort, switching in mid-session, and images in the history."""

import base64
import io

import pytest
from PIL import Image as pillow

from deepcode_builtin.models import pictures
from deepcode_sdk import Image
from deepcode_sdk.chat import NO_VISION
from deepcode_sdk.models import Models
from deepcode_sdk.protocol import Asked, Rebased, Shown, Submit
from deepcode_sdk.testing import DONE, Say, call

FLASH, PRO = "deepseek-flash", "deepseek-v4-pro"


def png():
    pillow.new("RGB", (1, 1)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def sent(exchange):
    return exchange.body["model"], exchange.body.get("reasoning_effort", "off")


def images_in(exchange):
    contents = [m["content"] for m in exchange.body["messages"] if isinstance(m["content"], list)]
    return sum(part["type"] == "image_url" for parts in contents for part in parts)


async def show(session, *images):
    session.send(Submit("Look.", images))
    await session.idle()


@pytest.mark.parametrize(
    ("flags", "settings", "expected"),
    [
        ("", {}, (FLASH, "high")),
        ("--model Opus --effort minimal", {}, (PRO, "low")),
        ("--model claude-opus-4-5[1m] --effort xhigh", {}, (PRO, "high")),
        ("--model claude-3-5-haiku-latest", {"model": "pro"}, (FLASH, "high")),
        ("--model default", {"model": "pro", "effortLevel": "max"}, (FLASH, "max")),
        ("--model deepseek-chat", {"effortLevel": "max"}, (FLASH, "none")),
        ("--model deepseek-chat --effort low", {}, (FLASH, "low")),
        ("--model deepseek-reasoner", {"effortLevel": "off"}, (FLASH, "high")),
        ("--model deepseek-chat", {"alwaysThinkingEnabled": True}, (FLASH, "high")),
        ("--effort off", {"alwaysThinkingEnabled": True}, (FLASH, "none")),
        ("", {"alwaysThinkingEnabled": False}, (FLASH, "none")),
        ("", {"alwaysThinkingEnabled": False, "effortLevel": "medium"}, (FLASH, "high")),
        ("--model deepseek/deepseek-v9:free", {}, ("deepseek/deepseek-v9:free", "high")),
    ],
)
def test_names_and_levels(deepcode, flags, settings, expected):
    deepcode.settings(**settings)
    choice = deepcode.open(*flags.split()).get(Models).choose()
    assert (choice.model.id, choice.effort) == expected


def test_variables_beat_files_and_claude_codes_model_is_not_used(deepcode, monkeypatch):
    deepcode.write("~/.claude/settings.json", '{"model": "opus", "effortLevel": "low"}')
    assert sent(deepcode.run().exchanges[0]) == (FLASH, "low")
    monkeypatch.setenv("DEEPSEEK_MODEL", "pro")
    monkeypatch.setenv("DEEPCODE_EFFORT_LEVEL", "off")
    exchange = deepcode.run().exchanges[0]
    assert (sent(exchange), exchange.body["thinking"]) == ((PRO, "off"), {"type": "disabled"})


def test_side_calls_get_the_cheap_model(deepcode):
    choice = deepcode.open("--model", "pro", "--effort", "max").get(Models).choose("haiku", "off")
    assert (choice.model.id, choice.effort) == (FLASH, "none")


async def test_a_child_inherits_unless_it_names_its_own(deepcode):
    async with deepcode.session("--model", "pro") as session:
        for name, expected in ("inherit", PRO), ("haiku", FLASH):
            async with session.ctx.spawn({"model": name}) as child:
                assert child.ctx.get(Models).choose().model.id == expected


def test_the_choice_stays_with_the_session_and_a_change_is_priced(deepcode):
    deepcode.run(flags=["--model", "pro", "--effort", "low"])
    same = deepcode.run(flags=["--continue"])
    assert (sent(same.exchanges[0]), same.notices) == ((PRO, "low"), [])
    changed = deepcode.run(flags=["--continue", "--effort", "max"])
    assert sent(changed.exchanges[0]) == (PRO, "max") and "loses the cache" in changed.notices[0]


@pytest.mark.parametrize(
    ("command", "answers", "expected"),
    [
        ("/model pro", ["yes"], (PRO, "high")),
        ("/model", [PRO, "yes"], (PRO, "high")),
        ("/model pro", ["no"], (FLASH, "high")),
        ("/model deepseek-chat", ["yes"], (FLASH, "off")),
        ("/effort", ["off", "yes"], (FLASH, "off")),
        ("/effort MAX", [([], "")], (FLASH, "high")),
    ],
)
async def test_a_switch_in_mid_session_is_priced_and_confirmed(
    deepcode, command, answers, expected
):
    deepcode.answers = list(answers)
    async with deepcode.session() as session:
        for text in "Hello.", command, "Go on.":
            await session.run(text)
    question = [event.question for event in deepcode.events if isinstance(event, Asked)][-1]
    assert "loses the cache" in question.text and "in place of" in question.text
    assert sent(deepcode.api.log[-1]) == expected


async def test_a_switch_that_loses_nothing_is_not_questioned(deepcode):
    deepcode.answers = []
    async with deepcode.session() as session:
        for text in "/model pro", "Hello.", "/effort medium", "/model opus", "Go on.":
            assert (await session.run(text)).outcome == "done"
    assert [sent(exchange) for exchange in deepcode.api.log] == [(PRO, "high")] * 2


@pytest.mark.parametrize(
    ("command", "said"), [("/model flsh", FLASH), ("/effort huge", "off, low, medium")]
)
def test_a_wrong_name_says_what_there_is(deepcode, command, said):
    ended = deepcode.run(prompt=command).ended
    assert ended.outcome == "error" and said in ended.text


async def test_a_model_that_is_gone_can_be_replaced(deepcode):
    async with deepcode.session("--model", "gone:model") as session:
        assert "There is no model" in (await session.run("Hello.")).text
        await session.run("/model flash")
        assert (await session.run("Hello.")).text == DONE


def test_with_nobody_to_ask_the_models_are_listed(deepcode):
    rows = deepcode.run(prompt="/model").of(Shown)[0].display.rows
    assert [row[0] for row in rows[1:]] == [f"{FLASH} ✓", PRO]


def test_images_become_a_note_on_a_text_only_model_and_come_back(deepcode):
    read = call("Read", file_path=str(deepcode.write("dot.png", png())))
    assert images_in(deepcode.run(read).exchanges[-1]) == 1
    blind = deepcode.run(flags=["--continue", "--model", "pro"]).exchanges[-1]
    assert images_in(blind) == 0 and NO_VISION in blind.prompt
    assert images_in(deepcode.run(flags=["--continue", "--model", "flash"]).exchanges[-1]) == 1


async def test_a_damaged_image_becomes_a_note(deepcode):
    cut = base64.b64encode(png()[:40]).decode()
    async with deepcode.session() as session:
        await show(session, Image("image/png", cut), Image("image/png", "not base64"))
    assert deepcode.api.log[0].prompt.count("An image was left out") == 2


async def test_too_many_images_lose_the_oldest_in_one_rebase(deepcode, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_IMAGES", 4)
    dot = Image("image/png", base64.b64encode(png()).decode())
    async with deepcode.session() as session:
        for count in 3, 2, 1:
            await show(session, *[dot] * count)
    assert [images_in(exchange) for exchange in deepcode.api.log] == [3, 2, 3]
    assert deepcode.events.count(Rebased("images")) == 1


def test_an_image_that_the_service_refuses_does_not_end_the_session(deepcode):
    read = call("Read", file_path=str(deepcode.write("dot.png", png())))
    run = deepcode.run(read, Say("This model does not support image", status=400))
    assert ([images_in(e) for e in run.exchanges], run.ended.text) == ([0, 1, 0], DONE)


def test_another_refusal_costs_no_image(deepcode):
    read = call("Read", file_path=str(deepcode.write("dot.png", png())))
    run = deepcode.run(read, Say("Supported: deepseek-v4-flash-vision-exp", status=400))
    assert run.ended.outcome == "error" and Rebased("images") not in run.events
