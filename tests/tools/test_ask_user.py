"""AskUserQuestion."""

import json

import pytest

from deepcode_sdk.protocol import Asked
from deepcode_sdk.testing import call
from deepcode_sdk.text import estimate_tokens

OPTIONS = [{"label": "Postgres", "description": "A server"}, {"label": "SQLite"}]
WHICH = {"question": "Which database?", "header": "Storage", "options": OPTIONS}


def ask(*questions):
    return call("AskUserQuestion", questions=list(questions))


@pytest.mark.parametrize(
    ("multiple", "answer", "told"),
    [
        (False, "2", "SQLite"),
        (False, (["other"], " 用 MySQL "), "用 MySQL"),
        (True, (["1", "2", "other"], "and Redis"), "Postgres, SQLite, and Redis"),
    ],
)
def test_the_model_is_told_the_answer(deepcode, multiple, answer, told):
    deepcode.answers = [answer]
    run = deepcode.run(ask(WHICH | {"multiSelect": multiple}))
    (question,) = (event.question for event in run.of(Asked))
    assert (question.title, question.multiple) == ("Storage", multiple)
    assert [choice.takes_text for choice in question.choices] == [False, False, True]
    assert run.results[0].text == f"Q: Which database?\nA: {told}"
    assert run.results[0].data["answers"] == {"Which database?": told}


def test_a_dismissal_ends_the_questions_and_keeps_earlier_answers(deepcode):
    deepcode.answers = [([], "Bob"), ([], "")]
    run = deepcode.run(ask({"question": "Name?"}, WHICH, {"question": "Port?"}))
    assert len(run.of(Asked)) == 2
    assert "A: Bob\nThe user chose not to answer: Which database? Port?" in run.told[0]


def test_with_nobody_there_the_model_decides_and_the_run_succeeds(deepcode):
    process = deepcode.cli("-p", "Go.", replies=[ask(WHICH)])
    assert process.code == 0
    assert "say in your answer what you assumed" in process.told[0]


def test_the_model_cannot_answer_for_the_user(deepcode):
    deepcode.answers = ["1"]
    run = deepcode.run(call("AskUserQuestion", questions=[WHICH], answers={"Which database?": "x"}))
    assert "A: Postgres" in run.told[0]


@pytest.mark.parametrize("questions", [[], [{"question": " "}], [WHICH] * 11])
def test_senseless_questions_are_an_error(deepcode, questions):
    assert deepcode.call("AskUserQuestion", questions=questions).is_error


def test_it_is_small_and_resident_with_or_without_a_user(deepcode):
    alone = deepcode.run().exchanges[0].body["tools"]
    deepcode.answers = []
    assert deepcode.run().exchanges[0].body["tools"] == alone
    (spec,) = (tool for tool in alone if tool["function"]["name"] == "AskUserQuestion")
    assert estimate_tokens(json.dumps(spec["function"], separators=",:")) < 180
