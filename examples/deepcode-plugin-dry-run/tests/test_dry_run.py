def test_it_lists_the_parts_and_sends_nothing(deepcode):
    run = deepcode.run(prompt="x" * 100, flags=["--model", "dry-run"])
    assert "- tool Read: " in run.ended.text and "- user: 30\n" in run.ended.text
    assert not run.exchanges
