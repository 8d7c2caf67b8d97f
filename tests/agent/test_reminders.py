"""Each reminder comes when it is due, and once."""

from deepcode_builtin import reminders
from deepcode_builtin.reminders import watch
from deepcode_sdk.testing import call

FREE = ("--permission-mode", "bypassPermissions", "--settings", '{"sandbox": {"enabled": false}}')


def looks(count, before=None):
    replies = [call("Glob", pattern=f"{n}*") for n in range(count)]
    replies[0].before = before
    return replies


def steps_with(text, run):
    return [number for number, told in enumerate(run.told) if text in told]


def test_an_ordinary_run_gets_none(deepcode):
    deepcode.write("a.txt", "one\n")
    edit = call("Edit", file_path="a.txt", old_string="one", new_string="two")
    todo = call("TodoWrite", todos=[{"content": "Work", "status": "in_progress"}])
    replies = [todo, call("Read", file_path="a.txt"), edit, call("Bash", command="echo 3 >> a.txt")]
    run = deepcode.run(*replies, *looks(12, deepcode.path("a.txt").touch), flags=FREE)
    assert steps_with("system-reminder", run) == []


def test_a_stale_todo_list(deepcode, monkeypatch):
    monkeypatch.setattr(watch, "TODO_SECONDS", 0)
    todo = call("TodoWrite", todos=[{"content": "Work", "status": "in_progress"}])
    assert steps_with("todo list has not changed", deepcode.run(todo, *looks(22))) == [10]


def test_files_that_somebody_else_changes(deepcode):
    names = ["a.txt", "b.txt", "c.txt"]
    for name in names:
        deepcode.write(name, "one\n")

    def meddle():
        deepcode.write("a.txt", "one\n二\n")
        deepcode.path("b.txt").unlink()
        deepcode.write("c.txt", "long\n" * 1000)

    command = call("Bash", command="true")
    command.before = meddle
    again = looks(1, lambda: deepcode.write("a.txt", "more\n"))
    run = deepcode.run(*[call("Read", file_path=n) for n in names], command, *again, flags=FREE)
    assert steps_with("These files changed", run) == [3]
    assert "a.txt:\n@@ -1 +1,2 @@\n one\n+二\nb.txt (removed)\nc.txt\n" in run.told[3]


def test_a_file_that_became_a_link_is_not_shown(deepcode):
    path, secret = deepcode.write("sub/a.txt", "one\n"), deepcode.write("~/out/a.txt", "swordfish")

    def swap():
        path.parent.rename(deepcode.path("old"))
        path.parent.symlink_to(secret.parent)

    run = deepcode.run(call("Read", file_path="sub/a.txt"), *looks(1, swap))
    assert "sub/a.txt" in run.told[1] and "swordfish" not in run.told[1]


def test_a_filling_context(deepcode):
    deepcode.settings(autoCompactWindow=15_000, toolResultSnipRatio=0.9, compactRatio=0.9)
    deepcode.write("big.txt", "some filler words in a line\n" * 1000)
    run = deepcode.run(*looks(1), call("Read", file_path="big.txt"), *looks(2))
    assert steps_with("% full. Keep tool output short", run) == [2]


def test_the_same_error_from_different_calls(deepcode):
    varied = [call("Bash", command=f"echo broken; exit 2 # {n}") for n in range(5)]
    assert steps_with("with the same error", deepcode.run(*varied, flags=FREE)) == [2]
    identical = deepcode.run(*[varied[0]] * 4, flags=FREE)
    assert (
        steps_with("system-reminder", identical) == steps_with("same arguments", identical) == [2]
    )


def test_a_user_who_comes_back(deepcode, monkeypatch):
    deepcode.run()
    assert "is back" not in deepcode.run(flags=["-c"]).exchanges[0].news
    now = reminders.time.time
    monkeypatch.setattr(reminders.time, "time", lambda: now() + 45.5 * 60)
    run = deepcode.run(*looks(1), flags=["-c"])
    assert "The user is back after 45 minutes" in run.exchanges[0].news
    assert steps_with("is back", run) == []


def test_plan_mode_is_announced_once(deepcode):
    run = deepcode.run(*looks(2), flags=["--mode", "plan"])
    assert run.exchanges[-1].prompt.count("Plan mode is on") == 1
