"""Compaction: its three levels, overflows, bad summaries, and what always carries over."""

import asyncio
import json
import random
import re
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from deepcode_sdk import DeepCodeError, Message, Section, hookimpl, tool
from deepcode_sdk.context_window import CompactionWatcher, Compactor
from deepcode_sdk.protocol import Asked, Cancel, Rebased
from deepcode_sdk.testing import DONE, Say, call, tool_markup

GIST = "The parser is mended; the tests are still to run."
SUMMARY = Say(f"<summary>{GIST}</summary>")
WINDOW = 20_000
AGAIN = ("--continue",)
VOCABULARY = re.findall(r"\w+", "a an as at be by do go he if in is it me my no of on or so to up")
VOCABULARY += re.findall(r"\w+", "add bad bit box bug cat dog end fix key log map new old run set")


def words(tokens, tag=""):
    """Text of about this many tokens, varied enough not to pass for a runaway reply."""
    return " ".join([f"{tag} the cat", *random.Random(tag).choices(VOCABULARY, k=tokens)])


@tool(name="Emit", read_only=True, effects=())
async def emit(tag: str, tokens: int = 0, padding: str = "", chinese: bool = False) -> str:
    """Give some text."""
    half = "龘靐" * (tokens // 8) if chinese else words(tokens // 2)
    return f"start of {tag} {half} middle of {tag} {half} end of {tag}"


def plugin(**hooks):
    return SimpleNamespace(**{f"deepcode_{name}": hookimpl(hook) for name, hook in hooks.items()})


@pytest.fixture(autouse=True)
def summaries(deepcode):
    """What the model answers when it is asked for a summary, before it falls back on SUMMARY."""
    answers, steps = [], deepcode.api.script

    def script(exchange):
        if exchange.purpose != "compact":
            return steps(exchange)
        return answers.pop(0) if answers else SUMMARY

    deepcode.api.script = script
    deepcode.plugins["emit"] = plugin(tools=lambda: [emit])
    deepcode.settings(autoCompactWindow=WINDOW)
    # A prefix of a steady size, so that a new tool or skill does not move the levels.
    steady = f"""
        availableTools = ["Emit", "Read", "Edit", "TodoWrite", "Skill"]
        disabledPlugins = ["stock_skills"]
        systemPrompt = "{words(900)}"
    """
    deepcode.write("~/.deepcode/settings.toml", steady)
    return answers


def output(count, tokens=1_500):
    """Steps that fill the window with results, which a snip frees."""
    return [call("Emit", tag=f"r{n}", tokens=tokens) for n in range(count)]


def arguments(count):
    """Steps that fill it with calls, which only a prune frees."""
    return [call("Emit", tag=f"r{n}", padding=words(1_500)) for n in range(count)]


def talk(count):
    """Steps that fill it with the model's words, which only a summary frees."""
    return [Say(words(1_500, f"t{n}"), [("Emit", {"tag": f"r{n}"})]) for n in range(count)]


def reasons(run):
    return [event.reason for event in run.of(Rebased) if event.reason != "start"]


def asked_for_summary(run):
    return [exchange for exchange in run.exchanges if exchange.purpose == "compact"]


def archived(deepcode):
    return "".join(path.read_text() for path in deepcode.home.rglob("archive/*.txt"))


def rules(deepcode, text):
    deepcode.plugins["rules"] = plugin(prompt_sections=lambda: [Section("rules", text, "session")])


def test_nothing_happens_below_the_first_level(deepcode):
    assert reasons(deepcode.run(*output(4))) == []


def test_a_snip_cuts_old_output_and_says_where_the_rest_is(deepcode):
    run = deepcode.run(*output(9))
    assert reasons(run) == ["compact: snip"]
    assert not asked_for_summary(run)
    prompt = run.exchanges[-1].prompt
    assert "start of r0" in prompt and "end of r0" in prompt and "middle of r0" not in prompt
    assert "middle of r8" in prompt
    label, path = re.search(r"see (#\w+) in (\S+)\]", prompt).groups()
    assert "middle of r0" in Path(path).read_text().partition(label)[2].partition("===")[0]
    assert re.fullmatch(r"Snipped old tool output: 1\d[.\d]*k → \d[.\d]*k tokens.", run.notices[0])


def test_a_snip_takes_old_images_out(deepcode):
    Image.new("RGB", (8, 8)).save(deepcode.path("shot.png"))
    run = deepcode.run(call("Read", file_path="shot.png"), *output(8))
    assert "[image]" in run.exchanges[1].news
    assert "image_url" not in json.dumps(run.exchanges[-1].body)
    assert "Images were removed" in run.exchanges[-1].prompt


def test_the_model_may_read_the_archive_without_approval(deepcode):
    deepcode.run(*output(9))
    [path] = deepcode.home.rglob("archive/*.txt")
    [result] = deepcode.run(call("Read", file_path=str(path), limit=5), flags=AGAIN).results
    assert "start of r0" in result.text


def test_a_prune_leaves_a_line_for_each_call(deepcode):
    failing = Say("Trying the lock.", [("Read", {"file_path": "missing.lock"})])
    run = deepcode.run(failing, *arguments(11))
    assert reasons(run) == ["compact: prune"]
    prompt = run.exchanges[-1].prompt
    assert "- You said: Trying the lock.\n- Read missing.lock (failed)\n- Emit r0\n" in prompt
    assert '"tag": "r0"' in archived(deepcode)


def test_a_summary_is_asked_for_on_the_warm_prefix(deepcode):
    run = deepcode.run(*talk(13))
    assert reasons(run) == ["compact: summary"]
    [request] = asked_for_summary(run)
    assert request.hit_tokens > 0.9 * request.prompt_tokens
    assert GIST in run.exchanges[-1].prompt and "t0 the cat" not in run.exchanges[-1].prompt
    assert "t0 the cat" in archived(deepcode)
    assert run.ended.text == DONE


def test_each_compaction_about_halves_the_history_and_they_are_rare(deepcode):
    run = deepcode.run(*output(36))
    sizes = [exchange.prompt_tokens for exchange in run.exchanges if exchange.purpose == "step"]
    falls = [(a - sizes[0], b - sizes[0]) for a, b in pairwise(sizes) if b < a]
    assert 3 <= len(falls) <= 9
    assert all(after < 0.6 * (before + 1_600) for before, after in falls)  # it goes by estimates
    assert max(sizes) < WINDOW


def test_the_levels_are_settings(deepcode):
    deepcode.settings(autoCompactWindow=100_000, toolResultSnipRatio=0.1, compactRatio=7)
    run = deepcode.run(*output(8))
    assert set(reasons(run)) == {"compact: snip"}
    assert "compactRatio must be above 0 and at most 1, so 0.8 is used." in run.notices


def test_words_rules_pins_answers_and_todos_outlive_two_summaries(deepcode):
    @tool(name="Skill", read_only=True, effects=())
    async def skill() -> str:
        """Load a skill."""
        return f"{words(300)} Always sign the release. {words(300)}"

    deepcode.plugins["emit"] = plugin(tools=lambda: [emit, skill])
    deepcode.settings(autoCompactWindow=WINDOW, disabledPlugins=["skills"])
    rules(deepcode, "Use spaces.")
    todos = [{"content": "Port the lexer", "status": "pending"}]
    plan = Say(words(500, "The plan:"))
    deepcode.run(call("TodoWrite", todos=todos), call("Skill"), plan, prompt="别动 vendor/")
    deepcode.run(prompt="/pin", flags=AGAIN)
    deepcode.run(prompt="/pin Never force-push.", flags=AGAIN)
    rules(deepcode, "Use tabs.")
    run = deepcode.run(*talk(22), prompt="Now the lexer.", flags=AGAIN)
    assert reasons(run) == ["compact: summary"] * 2
    prompt = run.exchanges[-1].prompt
    order = ["Use tabs.", "别动 vendor/", "Always sign", plan.text, "Never force", "Now the", GIST]
    assert sorted(order, key=prompt.index) == order
    assert [prompt.count(text) for text in (*order, "Port the lexer")] == [1] * 8
    assert "Use spaces." not in prompt


def test_a_compacted_session_resumes_on_the_same_prefix(deepcode):
    first = deepcode.run(*output(9), *talk(16))
    assert set(reasons(first)) >= {"compact: snip", "compact: summary"}
    assert deepcode.run(flags=AGAIN).exchanges[0].prompt.startswith(first.exchanges[-1].prompt)


def test_a_file_read_before_a_summary_can_be_edited_after_it(deepcode):
    path = deepcode.write("a.txt", "old\n")
    edit = call("Edit", file_path="a.txt", old_string="old", new_string="new")
    flags = ("--permission-mode", "acceptEdits")
    run = deepcode.run(call("Read", file_path="a.txt"), *talk(13), edit, flags=flags)
    assert (reasons(run), path.read_text()) == (["compact: summary"], "new\n")


def test_a_final_answer_past_the_level_ends_the_turn(deepcode):
    run = deepcode.run(*talk(2), Say(words(15_000)))
    assert (len(run.exchanges), reasons(run)) == (3, [])
    later = deepcode.run(prompt="Thanks. Now the docs.", flags=AGAIN)
    assert reasons(later) == ["compact: summary"]
    assert later.exchanges[-1].news.endswith("Thanks. Now the docs.")


def test_rules_beyond_the_levels_bring_a_warning_and_no_compaction(deepcode):
    rules(deepcode, words(WINDOW))
    run = deepcode.run(*output(8, tokens=150))
    assert (run.ended.text, reasons(run), asked_for_summary(run)) == (DONE, [], [])
    assert run.notices == ["The context is filling up with text that is never cut. See /context."]


def test_reading_the_same_again_after_each_compaction_is_stopped(deepcode):
    run = deepcode.run(*output(6, tokens=3_000) * 10)
    assert "nothing new in between" in run.ended.text
    assert len(run.exchanges) < 30
    assert deepcode.run(flags=AGAIN).ended.text == DONE


BAD = {
    "empty": Say("<summary> </summary>"),
    "reasoning only": Say(reasoning=GIST),
    "a call": Say(GIST, [("Emit", {"tag": "x"})]),
    "a leaked call": Say(tool_markup([("Emit", {"tag": "x"})]).replace("｜", "｜｜")),
    "cut by length": Say(GIST, hit_length=True),
    "unfinished": Say(f"<summary>{GIST}"),
    "too long": Say(" ".join(f"item{n}" for n in range(4_000))),
    "refused": Say("No.", status=400),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_summary_is_never_swapped_in(deepcode, summaries, kind):
    deepcode.settings(autoCompactWindow=WINDOW, maxRetries=0)
    first = deepcode.run(*talk(2))
    summaries += [BAD[kind]] * 20
    run = deepcode.run(prompt="/compact", flags=AGAIN)
    assert run.ended.outcome == "error" and "nothing is lost" in run.ended.text
    assert deepcode.run(flags=AGAIN).exchanges[0].prompt.startswith(first.exchanges[-1].prompt)


def test_work_goes_on_after_bad_summaries_and_a_later_one_is_used(deepcode, summaries):
    summaries += [BAD["a call"]] * 3
    run = deepcode.run(*talk(14))
    assert (run.ended.text, reasons(run)) == (DONE, ["compact: summary"])
    assert any("called a tool instead" in notice for notice in run.notices)
    assert "x" not in [result.text.split()[2] for result in run.results]


def test_a_summary_needs_no_tags(deepcode, summaries):
    deepcode.run()
    summaries.append(Say(GIST))
    assert reasons(deepcode.run(prompt="/compact", flags=AGAIN)) == ["compact: summary"]


@pytest.mark.parametrize("steps", [output, arguments, talk])
def test_one_overflow_teaches_the_real_window(deepcode, steps):
    deepcode.settings()
    deepcode.api.window = WINDOW
    runs = deepcode.run(*steps(14)), deepcode.run(*steps(10), flags=AGAIN)
    assert [run.ended.text for run in runs] == [DONE, DONE]
    assert sum(bool(exchange.refusal) for exchange in deepcode.api.log) == 1


def test_a_reserve_for_the_reply_and_a_huge_chinese_result(deepcode):
    script = deepcode.api.script

    def relay(exchange):
        if (size := exchange.prompt_tokens) + 4_000 <= 12_000:
            return script(exchange)
        text = f"This model's maximum context length is 12000 tokens. However, you requested {size + 4_000} tokens ({size} in the messages, 4000 in the completion)."  # noqa: E501
        return Say(text, status=400)

    deepcode.api.script = relay
    run = deepcode.run(*output(4), call("Emit", tag="big", tokens=30_000, chinese=True), *output(3))
    assert run.ended.text == DONE
    assert sum(exchange.status == 400 for exchange in run.exchanges) <= 3
    assert any("end of big" in e.news for e in run.exchanges if e.status == 200)


def test_an_overflow_with_no_figures_is_met_by_shrinking(deepcode):
    script = deepcode.api.script
    deepcode.settings()
    refusal = Say("Request Entity Too Large", status=413)
    deepcode.api.script = lambda e: refusal if e.prompt_tokens > 12_000 else script(e)
    assert deepcode.run(*talk(16)).ended.text == DONE


def test_a_service_that_refuses_everything_is_not_tried_for_ever(deepcode):
    deepcode.run(*talk(4))
    deepcode.api.script = lambda _: Say("context length exceeded", status=400)
    run = deepcode.run(flags=AGAIN)
    assert "nothing is lost" in run.ended.text and len(run.exchanges) <= 10


def test_a_message_beyond_the_window_is_given_as_its_ends_and_a_file(deepcode):
    deepcode.api.window = WINDOW
    run = deepcode.run(prompt=f"Why? {words(30_000, 'LOG')} Crashed.")
    assert run.ended.text == DONE and len(run.exchanges) == 2
    assert all(part in run.exchanges[1].prompt for part in ("Why?", "Crashed.", "/archive/"))
    assert any("does not fit the window" in notice for notice in run.notices)
    assert words(30_000, "LOG") in archived(deepcode)


def test_with_automatic_compaction_off_the_user_compacts(deepcode):
    deepcode.settings(autoCompactEnabled=False)
    deepcode.api.window = WINDOW
    run = deepcode.run(*talk(20))
    assert "Run /compact" in run.ended.text and reasons(run) == []
    assert reasons(deepcode.run(prompt="/compact", flags=AGAIN)) == ["compact: summary"]
    assert deepcode.run(flags=AGAIN).ended.text == DONE


@pytest.mark.parametrize(
    ("answer", "kept"),
    [("use", GIST), ((["edit"], "My own words."), "My own words."), ("cancel", "t0 the cat")],
)
def test_compact_shows_the_summary_first(deepcode, answer, kept):
    deepcode.run(*talk(3))
    deepcode.answers = [answer]
    run = deepcode.run(prompt="/compact the lexer", flags=AGAIN)
    assert "focus on: the lexer" in run.exchanges[0].news
    [asked] = run.of(Asked)
    assert asked.question.display.text == asked.question.draft == GIST
    prompt = deepcode.run(flags=AGAIN).exchanges[0].prompt
    assert [text for text in (GIST, "My own words.", "t0 the cat") if text in prompt] == [kept]


def test_there_is_nothing_to_compact_in_a_new_session(deepcode):
    run = deepcode.run(prompt="/compact")
    assert (run.ended.text, run.exchanges) == ("There is nothing to compact yet.", [])


async def test_an_interrupted_summary_changes_nothing(deepcode, summaries):
    deepcode.replies += talk(2)
    async with deepcode.session() as session:
        await session.run("Go.")
        loop, before = asyncio.get_running_loop(), session.ctx.log.messages
        summaries.append(
            Say(raw=[30], before=lambda: loop.call_soon_threadsafe(session.send, Cancel()))
        )
        assert (await session.run("/compact")).outcome == "cancelled"
        assert session.ctx.log.messages == before


@pytest.mark.parametrize(
    ("side", "left"),
    [
        ("from", ["one", "Answer one", "two", "three", "summary"]),
        ("before", ["one", "summary", "two", "Answer two", "three", "Answer three"]),
    ],
)
async def test_a_range_can_be_summarised(deepcode, side, left):
    async with deepcode.session() as session:
        for name in "one", "two", "three":
            deepcode.replies.append(Say(f"Answer {name}"))
            await session.run(name)
        place = [message.text for message in session.ctx.log.messages].index("two")
        bounds = (place, None) if side == "from" else (0, place)
        history = await session.ctx.get(Compactor).summarise(*bounds)
        assert history == session.ctx.log.messages
    assert [m.source or m.text for m in history if not m.source.startswith("section")] == left
    assert re.search(f"{side} this message( on)?: 'two'", deepcode.api.log[-1].news)


def test_watchers_add_instructions_and_hear_the_summary_before_the_next_step(deepcode):
    heard = []

    async def before(ctx, trigger, focus):
        heard.append((trigger, focus))
        return "Mention the ticket."

    async def after(ctx, trigger, summary):
        heard.append((trigger, summary))
        ctx.log.append(Message("user", "Welcome back.", source="hook"))

    deepcode.plugins["w"] = plugin(contributions=lambda: [CompactionWatcher("w", before, after)])
    run = deepcode.run(*talk(13))
    [request] = asked_for_summary(run)
    assert "Mention the ticket." in request.news
    assert "Welcome back." in run.exchanges[run.exchanges.index(request) + 1].news
    deepcode.run(prompt="/compact tests", flags=AGAIN)
    assert heard == [("auto", ""), ("auto", GIST), ("manual", "tests"), ("manual", GIST)]


def test_a_watcher_can_block_a_summary(deepcode):
    async def before(ctx, trigger, focus):
        raise DeepCodeError("Not during the release.")

    deepcode.plugins["w"] = plugin(contributions=lambda: [CompactionWatcher("w", before)])
    run = deepcode.run(*talk(13))
    assert (run.ended.text, reasons(run), asked_for_summary(run)) == (DONE, [], [])
    assert run.notices[0].endswith("Not during the release.")


def test_a_broken_watcher_costs_a_warning(deepcode):
    async def broken(ctx, trigger, text):
        raise KeyError("oops")

    deepcode.plugins["w"] = plugin(contributions=lambda: [CompactionWatcher("w", broken, broken)])
    run = deepcode.run(*talk(13))
    assert (run.ended.text, reasons(run)) == (DONE, ["compact: summary"])
    assert "The compaction watcher w failed: KeyError('oops')" in run.notices


def test_compact_works_in_the_real_command(deepcode):
    deepcode.run(*talk(2))
    process = deepcode.cli("-c", "-p", "/compact", "--output-format", "stream-json", "--verbose")
    lines = [json.loads(line) for line in process.stdout.splitlines()]
    assert process.code == 0
    assert "compact_boundary" in [line.get("subtype") for line in lines]
