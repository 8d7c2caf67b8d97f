"""`/pin` and `/unpin`."""

from deepcode_sdk.protocol import Shown
from deepcode_sdk.testing import Say


def test_pins_are_listed_and_taken_off(deepcode):
    def say(text, *replies):
        run = deepcode.run(*replies, prompt=text, flags=["--continue"])
        return run.of(Shown)[0].display if run.of(Shown) else run.ended

    assert "no answer to pin" in deepcode.run(prompt="/pin").ended.text
    deepcode.run(Say("Plan A."))
    assert say("/pin").text == "Pinned: Plan A."
    say("/pin Use tabs.")
    assert say("/unpin").rows[1:] == (("1", "Plan A."), ("2", "Use tabs."))
    assert "There is no pin 3" in say("/unpin 3").text
    assert say("/unpin 1").text == "Pins left: 1."
    say("Go on.")
    say("/compact", Say("<summary>A plan was made, and carried out.</summary>"))
    say("Go on.")
    assert "Use tabs." in deepcode.api.log[-1].prompt
    assert "Plan A." not in deepcode.api.log[-1].prompt
    say("/unpin all")
    assert say("/unpin").text == "Nothing is pinned."


def test_a_note_can_be_pinned_before_the_first_message(deepcode):
    deepcode.run(prompt="/pin 缩进用制表符")
    assert "缩进用制表符" in deepcode.run(flags=["--continue"]).exchanges[0].prompt
