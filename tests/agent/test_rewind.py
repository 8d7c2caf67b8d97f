"""`/rewind`, by its questions and by its arguments. Each turn is a new start of the session."""

import pytest

from deepcode_sdk.protocol import Asked, Draft, Shown
from deepcode_sdk.testing import Say, call
from deepcode_sdk.text import plain_text

FLAGS = "--permission-mode", "bypassPermissions", "-c"
GIST = "The colour of a.txt was changed, as the user asked."


@pytest.fixture(autouse=True)
def two_turns(deepcode):
    deepcode.settings(sandbox={"enabled": False})
    deepcode.write("a.txt", "red\n")
    edit = call("Edit", file_path="a.txt", old_string="red", new_string="green")
    deepcode.run(call("Read", file_path="a.txt"), edit, prompt="Make it green.", flags=FLAGS[:2])
    shell = call("Bash", command="echo blue > a.txt; echo new > b.txt")
    deepcode.run(shell, call("Read", file_path="a.txt"), prompt="Now blue.", flags=FLAGS)


def say(deepcode, prompt, *replies, answers=None):
    deepcode.answers = answers
    run = deepcode.run(*replies, prompt=prompt, flags=FLAGS)
    run.shown = "\n".join(plain_text(event.display) for event in run.of(Shown)) or run.ended.text
    run.questions = [event.question for event in run.of(Asked)]
    return run


def files(deepcode):
    return {path.name: path.read_text().strip() for path in deepcode.project.iterdir()}


def history(deepcode):
    session = deepcode.session("-c")

    async def read():
        async with session:
            return session.ctx.log.messages

    return deepcode._runner.run(read())


def said(deepcode):
    return [m.text for m in history(deepcode) if m.role == "user" and not m.source]


def first(question):
    return question.choices[0].id


def test_the_questions_lead_to_a_rewind_of_both_that_can_be_undone(deepcode):
    before = history(deepcode)
    run = say(deepcode, "/rewind", answers=[first, "both", "restore"])
    turn, action, preview = run.questions
    assert [(c.label, c.description) for c in turn.choices] == [
        ("Now blue.", "a.txt, b.txt"),
        ("Make it green.", "a.txt"),
    ]
    assert len(action.choices) == 5 and "-blue\n+green\n" in preview.display.text
    assert files(deepcode) == {"a.txt": "green"} and said(deepcode) == ["Make it green."]
    assert run.of(Draft) == [Draft("Now blue.")] and "/rewind undo" in run.shown
    say(deepcode, "/rewind", answers=["undo", "restore"])
    assert files(deepcode) == {"a.txt": "blue", "b.txt": "new"}
    assert history(deepcode)[: len(before)] == before


@pytest.mark.parametrize("answers", [[((), "")], [first, ((), "")], [first, "both", "cancel"]])
def test_backing_out_changes_nothing(deepcode, answers):
    before = files(deepcode), history(deepcode)
    say(deepcode, "/rewind", answers=answers)
    assert (files(deepcode), history(deepcode)) == before


@pytest.mark.parametrize(
    ("what", "told", "text"), [("code", "a.txt: restored", "red"), ("conversation", "keep", "blue")]
)
def test_the_model_is_told_and_must_read_again(deepcode, what, told, text):
    say(deepcode, f"/rewind 1 {what}")
    assert len(said(deepcode)) == (2 if what == "code" else 0)
    assert told in history(deepcode)[-1].text
    run = say(deepcode, "Go on.", call("Write", file_path="a.txt", content="blind"))
    assert "Read it again" in run.results[0].text and files(deepcode)["a.txt"] == text


@pytest.mark.parametrize(
    ("prompt", "answers", "expected"),
    [
        ("/rewind -1 code", None, {"a.txt": "mine", "b.txt": "mine"}),
        ("/rewind -1 code --force", None, {"a.txt": "green"}),
        ("/rewind 2", ["code", "overwrite"], {"a.txt": "green"}),
        ("/rewind 2", ["code", "choose", "1"], {"a.txt": "mine"}),
    ],
)
def test_files_that_the_user_changed_need_consent(deepcode, prompt, answers, expected):
    for name in "a.txt", "b.txt", "c.txt":
        deepcode.write(name, "mine")
    run = say(deepcode, prompt, answers=answers)
    assert files(deepcode) == {**expected, "c.txt": "mine"}
    assert "a.txt, b.txt" in say(deepcode, "/rewind list").shown
    assert ("also changed by you" in run.shown) == ("mine" in expected.values())


def test_changes_of_turns_that_were_left_behind_are_restored_too(deepcode):
    say(deepcode, "/rewind 2 conversation")
    say(deepcode, "Add c.", call("Write", file_path="c.txt", content="c"))
    say(deepcode, "/rewind 2 code")
    assert files(deepcode) == {"a.txt": "blue", "b.txt": "new"}
    say(deepcode, "/rewind 1 both")
    assert files(deepcode) == {"a.txt": "red"}
    assert say(deepcode, "Anew.").ended.outcome == "done" and said(deepcode) == ["Anew."]


@pytest.mark.parametrize(("what", "kept"), [("summarise-from", "Edit"), ("summarize-to", "Bash")])
def test_a_part_can_be_summarised_and_brought_back(deepcode, what, kept):
    before = history(deepcode)
    say(deepcode, f"/rewind 2 {what}", Say(GIST))
    calls = {call.name for message in history(deepcode) for call in message.calls}
    assert calls == {"Read", kept} and any(GIST in m.text for m in history(deepcode))
    say(deepcode, "/rewind undo")
    assert history(deepcode) == before


def test_a_rewind_goes_back_past_a_compaction(deepcode):
    before = history(deepcode)
    say(deepcode, "/compact", Say(GIST))
    say(deepcode, "/rewind 2 both")
    place = next(n for n, message in enumerate(before) if message.text == "Now blue.")
    assert history(deepcode)[:-1] == before[:place]


def test_a_fork_can_restore_what_its_parent_did(deepcode):
    deepcode.run(prompt="/rewind 1 code", flags=[*FLAGS, "--fork-session"])
    assert files(deepcode) == {"a.txt": "red"}


def test_looking_and_bad_arguments_change_nothing(deepcode):
    for prompt, expected in {
        "/rewind": "2     Now blue.       a.txt, b.txt",
        "/rewind 1 preview": "-blue\n+red",
        "/diff": "-red\n+blue",
        "/diff b.txt": "b.txt\n--- /dev/null\n+++ b.txt",
        "/diff c.txt": "has not changed c.txt",
        "/rewind undo": "no rewind to undo",
        "/rewind 3 both": "There is no turn 3: give 1 to 2",
        "/rewind 0 code": "There is no turn 0",
        "/rewind 1": "Usage",
        "/rewind 1 everything": "Usage",
    }.items():
        assert expected in say(deepcode, prompt).shown
    assert files(deepcode) == {"a.txt": "blue", "b.txt": "new"} and len(said(deepcode)) == 2


def test_the_conversation_rewinds_without_checkpoints(deepcode):
    deepcode.cli("plugin", "disable", "checkpoints")
    assert "checkpoints plugin is disabled" in say(deepcode, "/rewind 2 both").shown
    say(deepcode, "/rewind", answers=[first, "conversation"])
    assert said(deepcode) == ["Make it green."] and files(deepcode)["a.txt"] == "blue"
