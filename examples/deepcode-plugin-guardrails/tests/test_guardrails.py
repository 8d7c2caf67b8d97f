from deepcode_sdk.testing import call

ALLOW = ["--allowedTools", "Write"]


def write(path, content=""):
    return call("Write", file_path=path, content=content)


def test_the_mode_locks_the_tests(deepcode):
    flags = [*ALLOW, "--permission-mode", "keepTests"]
    run = deepcode.run(write("tests/a.py"), write("src/b.test.ts"), write("src/b.ts"), flags=flags)
    assert [result.denied for result in run.results] == [True, True, False]


def test_the_hook_type_blocks_text(deepcode):
    hook = {"type": "forbid", "pattern": r"type: *ignore", "reason": "Mend the type."}
    deepcode.settings(hooks={"PreToolUse": [{"matcher": "Write|Edit", "hooks": [hook]}]})
    run = deepcode.run(write("a.py", "x = y  # type: ignore"), write("a.py", "x = 1"), flags=ALLOW)
    assert "Mend the type." in run.told[0]
    assert deepcode.path("a.py").read_text().strip() == "x = 1"
