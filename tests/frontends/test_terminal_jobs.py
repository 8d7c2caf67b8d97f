"""Parallel agents and Ctrl+B, as the real terminal shows them."""

from deepcode_sdk.testing import DONE, Say, call

from .terminal_driver import ctrl, sit

__all__ = ["sit"]


def test_each_agent_has_a_live_line_and_ctrl_b_moves_them_all(deepcode, sit):
    tasks = [("Task", {"description": f"Part {n}", "prompt": "Dig."}) for n in range(6)]
    replies = iter([Say(calls=tasks)])

    def script(exchange):
        if "You are a sub-agent" not in exchange.prompt:
            return next(replies, Say(DONE))
        return call("Glob", pattern="*.py") if exchange.news.endswith("Dig.") else Say("…", pace=60)

    deepcode.api.script = script
    user = sit()
    user.press("G.", ctrl("b"), "o")
    user.drafted("Go.")
    user.say("")
    for n in range(6):
        user.see(f"▸ Task Part {n} ∙ general-purpose ∙ 1 call ∙ Glob *.py")
    user.press(ctrl("b"))
    user.answered()
    user.see("6 in the background")
    user.press(ctrl("x"), ctrl("k"))
    user.see("Stopped job1, job2, job3, job4, job5, job6.")
    user.lose("6 in the background")


def test_a_job_that_ends_wakes_the_model_and_rings_but_leaves_the_draft(deepcode, sit):
    deepcode.settings(notifyAfterSeconds=0, preferredNotifChannel="terminal_bell")
    wait = "until [ -e go ]; do sleep 0.05; done"
    replies = [call("Bash", command=wait, run_in_background=True), Say(DONE), Say("It has ended.")]
    user = sit("--permission-mode", "bypassPermissions", "Start it.", replies=replies)
    user.answered()
    user.until(lambda: user.raw.count(b"\a") == 1, "the first bell")
    user.press("half a thought")
    deepcode.write("go", "")
    user.answered("It has ended.")
    user.until(lambda: user.raw.count(b"\a") == 2, "the second bell")
    assert "job1 is done" in user.text
    user.drafted("half a thought")
