"""The first word of the command line is a sub-command or a prompt."""

import click
import pytest

from deepcode_sdk import App, DeepCodeError


@pytest.mark.parametrize(("word", "meant"), [("doctr", "doctor"), ("plugins", "plugin")])
def test_a_misspelt_command_is_not_sent_to_the_model(deepcode, word, meant):
    with pytest.raises(DeepCodeError, match=f"Did you mean {meant}"):
        App().main([word, "list"])
    assert App().parse(["--", word]).options["prompt"] == word


@pytest.mark.parametrize("words", ["help me with this", "configure the linter"])
def test_other_words_are_a_prompt(deepcode, words):
    assert deepcode.cli(*words.split()).code == 0
    assert deepcode.api.log[0].news.endswith(words)


def test_help_is_a_command(deepcode, capsys):
    with pytest.raises(click.exceptions.Exit):
        App().main(["help"])
    assert App().main(["help", "config", "set"]) == 0
    said = capsys.readouterr().out
    assert "Usage: deepcode [OPTIONS]" in said and "Usage: deepcode config set" in said
