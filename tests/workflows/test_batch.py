import re
import subprocess

import pytest

from deepcode_sdk.protocol import Asked
from deepcode_sdk.testing import Say, call

UNITS = [{"name": name, "prompt": f"Make {name}."} for name in ("one", "two", "idle", "broken")]


def git(deepcode, *arguments):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments]
    return subprocess.check_output(command, cwd=deepcode.project, text=True)


@pytest.fixture
def repo(deepcode):
    deepcode.write("a", "1")
    for arguments in ["init", "-q"], ["add", "a"], ["commit", "-qm", "First"]:
        git(deepcode, *arguments)


def model(exchange):
    if unit := re.search(r"Your unit, (\w+)", exchange.news):
        if unit[1] in ("one", "two"):
            files = unit[1], "both"
            return Say(calls=[("Write", {"file_path": name, "content": "x"}) for name in files])
        return Say("Nothing to do.") if unit[1] == "idle" else Say("No.", status=400)
    if "made in parallel" in exchange.news:
        return call("Batch", shared="Be brief.", units=UNITS)
    return Say("Finished.")


def test_each_unit_gets_a_branch_and_a_line_in_the_report(deepcode, repo):
    deepcode.api.script, deepcode.answers = model, ["yes"]
    run = deepcode.run(prompt="/batch add the files", flags=["--mode", "acceptEdits"])
    assert "Make two." in run.of(Asked)[0].question.display.text
    _header, *rows = run.results[-1].display.rows
    assert [row[1] for row in rows] == ["done", "done", "no changes", "failed"]
    assert rows[0][2].startswith("worktree-one-")
    assert len(git(deepcode, "worktree", "list").splitlines()) == 1
    assert "both: one, two" in run.results[-1].text
    assert git(deepcode, "status", "--porcelain") == ""
    git(deepcode, "merge", "--no-edit", rows[0][2], rows[1][2])
    assert git(deepcode, "ls-files").split() == ["a", "both", "one", "two"]


def test_it_is_refused_before_any_request_where_it_cannot_work(deepcode, repo):
    assert "Say what to change" in deepcode.run(prompt="/batch").ended.text
    deepcode.write("a", "2")
    assert "uncommitted changes to a" in deepcode.run(prompt="/batch rename it").ended.text
    assert not deepcode.api.log
    assert "Batch" not in deepcode.run().exchanges[0].prompt
