from deepcode_sdk import Message, Rebase
from deepcode_sdk.protocol import Shown
from deepcode_sdk.testing import call

TODOS = [{"content": "Read", "status": "completed"}, {"content": "修复", "status": "in_progress"}]
ROWS = (("completed", "Read"), ("in_progress", "修复"))


def rebase_after_a_call(reason):
    def deepcode_before_step(ctx):
        if any(message.role == "tool" for message in ctx.log.messages):
            return [Rebase(reason, (Message("user", "Go on."),))]

    return deepcode_before_step


def test_the_list_needs_no_approval_and_outlives_the_process(deepcode):
    (result,) = deepcode.run(call("UpdatePlan", todos=TODOS)).results
    assert result.display.rows == ROWS and result.summary == "1 of 2 done"
    assert deepcode.run(prompt="/todos", flags=["-c"]).of(Shown)[0].display.rows == ROWS


def test_open_todos_are_carried_over_a_compaction(deepcode):
    deepcode.add(rebase_after_a_call("compact: summary"))
    assert "- [in_progress] 修复" in deepcode.run(call("TodoWrite", todos=TODOS)).told[0]


def test_the_list_goes_with_the_history_in_a_rewind(deepcode):
    deepcode.add(rebase_after_a_call("rewind"))
    assert "修复" not in deepcode.run(call("TodoWrite", todos=TODOS)).told[0]
    assert not deepcode.run(prompt="/todos", flags=["-c"]).of(Shown)[0].display.rows
