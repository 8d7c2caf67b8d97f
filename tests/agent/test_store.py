import json
import stat

import pytest

from deepcode_sdk import DeepCodeError
from deepcode_sdk.protocol import Switch


def logs(deepcode):
    return sorted(deepcode.home.glob(".deepcode/projects/*/sessions/*.jsonl"))


def test_continue_takes_the_latest_and_resume_takes_an_id_or_its_start(deepcode):
    deepcode.run(prompt="About apples.", flags=["--session-id", "fruit-1"])
    deepcode.run(prompt="About bolts.")
    latest = deepcode.run(flags=["--continue"]).exchanges[0].prompt
    assert "bolts" in latest and "apples" not in latest
    assert "apples" in deepcode.run(flags=["--resume", "frui"]).exchanges[0].prompt


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--resume", "nothing"], "no session nothing"),
        (["--session-id", "../../x"], "is no session id"),
        (["--session-id", "taken"], "--resume taken"),
    ],
)
def test_a_wrong_id_is_explained(deepcode, flags, problem):
    deepcode.run(flags=["--session-id", "taken"])
    with pytest.raises(DeepCodeError, match=problem):
        deepcode.run(flags=flags)


def test_the_log_is_private_and_versioned_and_a_newer_one_is_refused(deepcode):
    deepcode.run()
    (path,) = logs(deepcode)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert json.loads(path.read_text().partition("\n")[0])["version"] == 1
    path.write_text(path.read_text().replace('"version":1', '"version":99', 1))
    with pytest.raises(DeepCodeError, match="format 99"):
        deepcode.run(flags=["--continue"])


def test_a_torn_line_costs_that_line_alone(deepcode):
    deepcode.run(prompt="a\u2028b\x85c")
    (path,) = logs(deepcode)
    path.write_bytes(path.read_bytes()[:-9])
    assert any("damaged" in n for n in deepcode.run(prompt="Second.", flags=["-c"]).notices)
    prompt = deepcode.run(flags=["-c"]).exchanges[0].prompt
    assert "a\u2028b\x85c" in prompt and "Second." in prompt


def test_clear_asks_the_front_end_for_a_new_session_with_the_same_choices(deepcode):
    deepcode.run(flags=["--model", "pro"])
    (switch,) = deepcode.run(prompt="/clear", flags=["--continue"]).of(Switch)
    assert switch.options["continue"] is None and switch.values["model"] == "pro"
