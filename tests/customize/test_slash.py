import pytest


@pytest.mark.parametrize(
    "text", ["/* Sums. */ int f();", "/** Doc */", "/health?full=1 is slow", "/tmp is full", "/"]
)
def test_text_that_starts_with_a_slash_is_no_command(deepcode, text):
    assert text in deepcode.run(prompt=text).exchanges[0].prompt


@pytest.mark.parametrize(
    ("text", "advice"),
    [("/COST", "mean /cost?"), ("/setings", "mean /settings?"), ("/zzz now", "/help lists them.")],
)
def test_an_unknown_command_gets_advice_and_costs_no_request(deepcode, text, advice):
    run = deepcode.run(prompt=text)
    assert run.ended.text.endswith(advice) and not run.exchanges


def test_the_advice_is_in_the_users_language(deepcode):
    run = deepcode.run(prompt="/halp", flags=["--settings", '{"language": "中文"}'])
    assert run.ended.text == "没有 /halp 这个命令。是想用 /help 吗？"


def test_help_works_without_the_terminal(deepcode):
    done = deepcode.cli("-p", "/help")
    assert done.code == 0 and "/rewind" in done.stdout
