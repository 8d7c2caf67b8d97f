"""Task folders, agents' command lines, the two wire formats, the statistics and the page."""

import json
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.eval import agents, page, task, wire
from deepcode_builtin.eval.intervals import chance, pass_rate, wilson
from deepcode_builtin.eval.results import Manifest, Result, Results, Slot
from deepcode_builtin.eval.summary import Summary
from deepcode_sdk import DeepCodeError, Usage

GOOD = 'version = 1\ncheck = "true"\n'
CONDITIONS = {"model": "deepseek-flash", "effort": "high", "sandbox": "strong"}
KEYS = st.sampled_from(["usage", "choices", "delta", "message", "messages", "content", "tools"])
ANYTHING = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('check = "true"', "version must be 1"),
        ("version = 2", "needs a newer DeepCode"),
        ("version = 1", "check must be a shell command"),
        (GOOD + "timout = 5", "there is no key timout"),
        (GOOD + 'timeout = "10m"', "timeout must be a number of seconds"),
        (GOOD + "timeout = nan", "timeout must be a number of seconds"),
        (GOOD + 'programs = "node"', "programs must be a list"),
        (GOOD + 'check_modules = ["a.b"]', "top-level Python modules"),
        (GOOD + "title = ", "task.toml:3"),
    ],
)
def test_a_faulty_task_file_is_named_with_its_fault(bench, text, message):
    (bench.task() / "task.toml").write_text(text)
    with pytest.raises(DeepCodeError, match=message):
        task.find([bench.deepcode.path("tasks")])


def test_a_task_as_windows_saves_it_is_the_same_task(bench):
    folder = bench.task(more='title = "问候"')
    (folder / "prompt.md").write_text("第一行\n第二行\n")
    plain = task.read(folder)
    for name, encoding in ("task.toml", "utf-8-sig"), ("prompt.md", "utf-16"):
        (folder / name).write_text((folder / name).read_text(), encoding, newline="\r\n")
    bench.deepcode.write("tasks/greet/project/__pycache__/a.pyc", "left by a run")
    assert task.read(folder) == plain and plain.digest() == task.read(folder).digest()


def test_half_a_task_is_an_error_and_no_gap(bench):
    bench.task("whole")
    (bench.task("half") / "task.toml").unlink()
    with pytest.raises(DeepCodeError, match=r"half has no task\.toml"):
        task.find([bench.deepcode.path("tasks")])


def test_validation_finds_checks_that_prove_nothing(bench):
    (bench.task("lax") / "check/run.sh").write_text("true")
    (bench.task("harsh") / "check/run.sh").write_text("echo never content; false")
    bench.task("exotic", 'programs = ["no-such-compiler"]')
    done = bench.run("tasks", "--validate")
    assert done.code == 1 and "lax: the check passes on the starting project" in done.stdout
    assert "harsh: the check fails on the solution\nnever content" in done.stdout
    assert "exotic is left out: it needs no-such-compiler" in done.stderr


def test_a_prompt_stays_one_argument_and_is_never_expanded():
    (agent,) = agents.parse(["mine=MODE='a {model}' sh -m={model} {prompt} '{other}'"])
    prompt = "$(reboot) {key} 'x'"
    filled = agent.filled(prompt=prompt, model="m", effort="none", url="u", key="k")
    assert filled.commands[0][1:] == ["-m=m", prompt, "{other}"] and not agent.takes_stdin
    assert (filled.variables["MODE"], filled.variables["MAX_THINKING_TOKENS"]) == ("a m", "0")


def test_a_secret_in_a_command_reaches_the_agent_and_not_the_report():
    (agent,) = agents.parse(
        ["mine=A_TOKEN=hush1 KEY_B='hush 2' sh --api-key 'x hush3' -v {prompt}"]
    )
    assert agent.definition == "A_TOKEN=**** KEY_B=**** sh --api-key **** -v {prompt}"
    assert (agent.variables["A_TOKEN"], agent.commands[0][2]) == ("hush1", "x hush3")
    line = "A_KEY={key} MAX_TOKENS=9 sh -c 'a  b'"
    assert agents.parse([f"mine={line}"])[0].definition == line


def test_the_first_agent_stays_the_baseline_on_resuming(tmp_path):
    def begin(*names):
        wanted = Manifest(CONDITIONS, {}, 1, dict.fromkeys(names, ""), {"t": ""}, {"t": ""})
        return list(results.begin(wanted).agents)

    results = Results(tmp_path)
    begin("first", "second")
    results.save(Slot("second", "t", 1), Result("pass"), {})
    assert begin("first", "second") == ["first", "second"]
    results.save(Slot("first", "t", 1), Result("pass"), {})
    assert begin("third") == ["first", "second", "third"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("leen", "Choose from default, lean"),
        ("../up=sh", "There is no agent"),
        ("lean,lean", "Two agents"),
        ("mine=sh 'open", "cannot be read"),
        ("mine=no-such-agent", "was not found"),
        ("mine=", "was not found"),
    ],
)
def test_a_faulty_agent_is_refused(spec, message):
    with pytest.raises(DeepCodeError, match=message):
        agents.parse([spec])


@settings(max_examples=30)
@given(st.integers(1, 90), st.sampled_from(["\n", "\r\n", "\r"]))
def test_usage_is_read_wherever_a_stream_is_cut(size, newline):
    chat = [
        {"choices": [{"delta": {"content": "你好\u2028"}}], "usage": None},
        {"usage": {"prompt_tokens": 30, "prompt_cache_hit_tokens": 20, "completion_tokens": 5}},
    ]
    messages = [
        {"message": {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20}}},
        {"delta": {}, "usage": {"input_tokens": 0, "output_tokens": 5}},
    ]
    for events in chat, messages:
        lines = [": keep-alive", *(f"data: {json.dumps(e, ensure_ascii=False)}" for e in events)]
        data, tally = (newline * 2).join(lines).encode(), wire.Tally(streamed=True)
        for start in range(0, len(data), size):
            tally.add(data[start : start + size])
        tally.end()
        assert tally.complete and tally.usage(b"", 0) == Usage(20, 10, 5)


@settings(max_examples=60)
@given(st.dictionaries(KEYS, ANYTHING, max_size=4), st.text(max_size=20))
def test_no_input_breaks_a_parser(value, text):
    tally = wire.Tally(streamed=False)
    tally.add(json.dumps(value).encode())
    tally.end()
    assert tally.usage(b"{}", 0).miss >= 0 and wire.effort(value) == "high"
    assert not (list(wire.results(value)) or wire.unmark(value) or wire.reaches_the_web(value))
    with suppress(DeepCodeError):
        assert agents.parse([f"a={text}"])[0].name == "a"


@pytest.mark.parametrize(
    ("message", "failed"),
    [
        ({"content": "Error: no such file"}, True),
        ({"content": [{"type": "text", "text": "boom\nExit code: 127"}]}, True),
        ({"content": "Process exited with code 0"}, False),
        ({"content": "def error(): ..."}, False),
        ({"content": "[Exit code 1]", "is_error": False}, False),
        ({"content": "There is no such file.", "is_error": True}, True),
    ],
)
def test_an_agents_own_mark_beats_the_text_of_a_result(message, failed):
    request = {"messages": [{"role": "tool", "tool_call_id": "1", **message}]}
    assert list(wire.results(request)) == [("1", failed)]


def test_intervals_and_chances_have_their_textbook_values():
    assert wilson(0.8, 10) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert chance([1] * 6 + [0] * 6) == 2 / 2**6 and chance([0, 0]) == chance([1, -1]) == 1
    assert chance([1] * 15 + [-1] * 5) == pytest.approx(0.0414, abs=0.005)  # the sign test


def test_repeating_runs_that_always_agree_narrows_nothing():
    assert pass_rate([[True] * 50] * 9 + [[False] * 50] * 3) == wilson(0.75, 12)


@pytest.mark.parametrize("shape", [(0.3, 0.1), (1, 1), (9, 1), (30, 10)])
def test_the_interval_covers_the_true_rate(shape):
    dice, truth, covered = random.Random(1), shape[0] / sum(shape), 0
    for _ in range(400):
        odds = [dice.betavariate(*shape) for _ in range(12)]
        rate = pass_rate([[dice.random() < one for _ in range(3)] for one in odds])
        covered += rate.low <= truth <= rate.high
    assert covered / 400 >= 0.94


def test_the_page_keeps_text_as_text_and_loads_nothing(tmp_path):
    results, evil = Results(tmp_path), '"><script>alert(1)'
    results.begin(Manifest(CONDITIONS, {}, 1, {"a": evil, "b": ""}, {evil: "0"}, {evil: evil}))
    for name, outcome, usd in ("a", "pass", 1), ("b", "fail", 3):
        result = Result(outcome, evil, spend={"usd": usd}, models=(f"deepseek-v4-pro {evil}",))
        results.save(Slot(name, evil, 1), result, {})
    summary = Summary(results, lambda spend: f"${spend.usd}")
    html = page.render(summary)
    assert "<script" not in html and not re.search(r"https?:|src=|url\(", html)
    assert summary.comparison_rows()[1] == ("b", "-100", "1.000", "3.00×", "could be chance")
    assert "a asked for another model or effort: deepseek-v4-pro" in html


def test_a_folder_of_other_files_or_another_version_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(DeepCodeError, match="holds other files"), Results(tmp_path).held():
        pass
    for text, message in ('{"version": 2}', "newer DeepCode"), ('{"version": 1}', "damaged"):
        (tmp_path / "eval.json").write_text(text)
        with pytest.raises(DeepCodeError, match=message):
            Results(tmp_path).manifest()


def test_results_of_version_1_are_read_past_a_torn_line(bench):
    shutil.copytree(Path(__file__).with_name("stored") / "1", bench.out)
    figures = json.loads(bench.run("--report", "--json").stdout)
    assert figures["billed"] == {"usd": 0.75, "cny": 6.0}
    assert figures["agents"]["small"]["tasks"] == {"feed-pagination": 1}
