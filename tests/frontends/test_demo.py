def test_the_demo_really_fixes_its_bug_with_no_key_and_says_that_it_is_a_replay(
    deepcode, monkeypatch
):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    done = deepcode.cli("demo")
    assert done.code == 0 and "Both tests pass" in done.stdout, done.stderr
    assert "This is a replay" in done.stderr and "! Bash" in done.stderr
    assert not done.exchanges and not [path for path in deepcode.home.rglob("*") if path.is_file()]
