"""The settings for the view and the spinner."""

import pytest

from deepcode_builtin.terminal import status
from deepcode_sdk.protocol import TurnStarted
from deepcode_sdk.testing import Say

from .terminal_driver import sit

__all__ = ["sit"]


@pytest.mark.parametrize("on", [True, False])
def test_the_spinner_has_a_verb_and_later_a_tip_unless_they_are_off(deepcode, monkeypatch, on):
    deepcode.settings(tui={"spinnerVerbs": on, "spinnerTipsEnabled": on})
    ctx, activity = deepcode.open(), status.Activity()
    activity.hear(TurnStarted("Go."))
    monkeypatch.setattr(status, "TIP_SECONDS", 1e9)
    (row,) = activity.rows(ctx, 100)
    assert ("Working" in row) == on and "Esc stops" in row
    monkeypatch.setattr(status, "TIP_SECONDS", 1e-9)
    monkeypatch.setattr(status, "_TIPS", ("btw",))
    assert ("Tip: /btw ∙ Ask a side question" in activity.rows(ctx, 100)[-1]) == on


def test_the_view_can_start_expanded(deepcode, sit):
    deepcode.settings(viewMode="expanded")
    thought = "First I count.\n" + "And so on. " * 30 + "\nThe end of it."
    user = sit("count", replies=[Say("Counted.", reasoning=thought)])
    user.answered("Counted.")
    assert "First I count." in user.text and "The end of it." in user.text
