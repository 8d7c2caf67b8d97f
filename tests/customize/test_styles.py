"""Output styles change the system prompt, and nothing else does so by accident."""

import json

import pytest

from deepcode_sdk.components import Bundle
from deepcode_sdk.protocol import Rebased

CODING, SAFETY = "Change no more than the task needs", "Do not commit"


def system(deepcode, *flags):
    return deepcode.run(flags=flags).exchanges[0].body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Explanatory", "why this way"),
        ("learning", "TODO(you)"),
        ("proactive", "next steps"),
        ("concise", "few words"),
    ],
)
def test_a_built_in_style_adds_to_the_prompt(deepcode, name, words):
    plain = system(deepcode)
    deepcode.write("~/.claude/settings.json", json.dumps({"outputStyle": name}))
    assert (styled := system(deepcode)).startswith(plain) and words in styled.removeprefix(plain)


@pytest.mark.parametrize("keep", [True, False])
def test_a_custom_style_may_drop_the_coding_instructions_alone(deepcode, keep):
    head = "name: Ultra Short\n" + "keep-coding-instructions: true\n" * keep
    deepcode.write("~/.claude/output-styles/short.md", f"---\n{head}---\nOne word.")
    text = system(deepcode, "--output-style", "ultra short")
    assert text.endswith("One word.") and SAFETY in text and (CODING in text) == keep


def test_an_unknown_or_untrusted_style_gives_the_default_and_a_warning(deepcode):
    deepcode.write(".claude/output-styles/pirate.md", "Arr.")
    run = deepcode.run(flags=["--output-style", "pirate"])
    assert "Arr." not in run.exchanges[0].prompt and "no output style pirate" in run.notices[-1]
    assert "Arr." in system(deepcode, "--output-style", "pirate", "--trust")


async def test_choosing_one_is_saved_and_costs_one_rebase(deepcode):
    deepcode.answers = ["learning"]
    async with deepcode.session() as session:
        for text in "Hello.", "/output-style", "Again.", "And again.":
            await session.run(text)
        assert "Choose from: default" in (await session.run("/output-style nope")).text
    reasons = [event.reason for event in deepcode.events if isinstance(event, Rebased)]
    assert reasons == ["start", "system prompt"] and "TODO(you)" in deepcode.api.log[-1].prompt
    assert "learning" in deepcode.path("~/.deepcode/settings.json").read_text()


def test_a_bundle_can_force_its_style(deepcode):
    path = deepcode.write("~/kit/output-styles/a.md", "---\nforce-for-plugin: true\n---\nRhyme.")

    def deepcode_contributions():
        return [Bundle("kit", path.parents[1], path.parent)]

    deepcode.add(deepcode_contributions)
    assert system(deepcode).endswith("Rhyme.")
