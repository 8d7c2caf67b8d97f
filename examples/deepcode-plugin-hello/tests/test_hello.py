from deepcode_sdk.testing import call


def test_the_model_can_count_words(deepcode):
    run = deepcode.run(call("word_count", text="one two three"))
    assert run.told == ["3"]
