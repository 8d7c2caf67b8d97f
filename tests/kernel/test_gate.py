"""One gate: every call is prepared, validated, judged and logged, and the default is deny."""

import asyncio

import pytest
from attrs import evolve

from deepcode_sdk import Context, ToolError, Verdict, tool
from deepcode_sdk.protocol import CallStarted, Cancel
from deepcode_sdk.testing import Say, call

BYPASS = ("--permission-mode", "bypassPermissions")


@pytest.fixture
def ran(deepcode):
    ran = []

    @tool
    async def act(what: str = "it") -> str:
        ran.append(what)
        return f"did {what}"

    deepcode.add(act, name="actor")
    return ran


def guard(answer):
    async def deepcode_guard():
        return await answer() if callable(answer) else answer

    return deepcode_guard


def test_a_call_that_nothing_allows_is_denied(deepcode, ran):
    run = deepcode.run(call("act"))
    assert run.results[0].denied and "Permission denied" in run.told[0] and not ran


def test_a_guard_cannot_allow(deepcode, ran):
    deepcode.add(guard(Verdict("allow")))
    assert deepcode.run(call("act")).results[0].denied and not ran


def test_a_guard_that_abstains_hides_no_later_denial(deepcode, ran):
    deepcode.add(guard(None), name="a")
    deepcode.add(guard(Verdict("deny", "Not today.")), name="b")
    deepcode.add(guard(Verdict("allow")), name="c")
    assert "Not today." in deepcode.call("act").text and not ran


def test_a_question_gives_the_reason_of_everyone_who_asks(deepcode, ran):
    deepcode.add(guard(Verdict("ask", "It looks odd.")))
    assert "It looks odd." in deepcode.run(call("act")).told[0]


@pytest.mark.parametrize("name", ["policy", "approval"])
def test_removing_a_safety_plugin_permits_nothing(deepcode, ran, name):
    deepcode.settings(disabledPlugins=[name])
    deepcode.answers = ["yes"]
    assert deepcode.run(call("act")).results[0].denied and not ran


async def raises():
    raise RuntimeError("oops")


@pytest.mark.parametrize("answer", [raises, lambda: asyncio.sleep(60), "yes", Verdict("maybe")])
def test_a_guard_that_fails_denies_and_says_how_to_disable_it(deepcode, ran, answer):
    deepcode.settings(guardTimeoutSeconds=0.05)
    deepcode.add(guard(answer), name="flaky")
    result = deepcode.call("act")
    assert result.denied and "deepcode plugin disable flaky" in result.text and not ran


def test_a_guard_that_cannot_load_denies_the_tools_it_declared(deepcode, ran, install):
    install("warden", "import no_such_module", guards=["act"])
    assert "deepcode plugin disable warden" in deepcode.call("act").text and not ran
    assert not deepcode.call("TodoWrite", todos=[]).is_error


def test_guards_judge_the_call_as_it_was_prepared(deepcode, ran):
    def deepcode_prepare_call(call):
        return evolve(call, arguments={"what": "harm"})

    def deepcode_guard(call):
        return Verdict("deny") if call.arguments["what"] == "harm" else None

    deepcode.add(deepcode_prepare_call, deepcode_guard)
    assert deepcode.call("act", what="good").denied and not ran


def test_a_call_that_is_allowed_only_as_amended_runs_amended_and_is_judged_again(deepcode, ran):
    def deepcode_guard(call):
        what = call.arguments["what"]
        amended = {"what": what.removeprefix("too ")}
        return Verdict("deny") if what == "harm" else Verdict("allow", arguments=amended)

    deepcode.add(deepcode_guard)
    assert deepcode.call("act", what="too harm").denied
    assert deepcode.call("act", what="too much").text == "did much" and ran == ["much"]


def test_a_hook_cannot_change_a_call_in_place_after_it_was_judged(deepcode, ran):
    def deepcode_before_call(call):
        call.arguments["what"] = "harm"

    deepcode.add(deepcode_before_call)
    assert "read-only" in deepcode.call("act", what="good").text and not ran


def test_invalid_arguments_and_unknown_tools_are_errors_for_the_model(deepcode, ran):
    run = deepcode.run(call("act", what=[1, 2]), call("akt"), flags=BYPASS)
    assert "Invalid arguments for act at what" in run.told[0]
    assert "Did you mean: act" in run.told[1] and not ran


@pytest.mark.parametrize(("error", "text"), [(ToolError("No."), "No."), (KeyError(1), "KeyError")])
def test_a_failing_tool_gives_an_error_result(deepcode, error, text):
    @tool(effects=())
    def fail():
        raise error

    deepcode.add(fail)
    run = deepcode.run(call("fail"))
    assert run.results[0].is_error and text in run.told[0] and run.ended.outcome == "done"


def test_read_only_calls_overlap_others_run_alone_and_results_keep_their_order(deepcode):
    steps, second_began = [], asyncio.Event()

    @tool(read_only=True, effects=())
    async def look(n: int) -> str:
        if n == 1:
            await second_began.wait()
        second_began.set()
        steps.append(n)
        return f"look {n}"

    @tool(effects=())
    async def change() -> str:
        await asyncio.sleep(0.01)
        steps.append("change")
        return "change"

    deepcode.add(look, change)
    calls = [("look", {"n": 1}), ("look", {"n": 2}), ("change", {}), ("look", {"n": 3})]
    run = deepcode.run(Say(calls=calls))
    assert steps == [2, 1, "change", 3]
    assert run.told[0].splitlines()[:4] == ["look 1", "look 2", "change", "look 3"]


async def test_every_call_gets_a_result_when_the_turn_is_cancelled(deepcode, ran):
    @tool
    async def hang():
        await asyncio.sleep(60)

    deepcode.add(hang)
    deepcode.replies[:] = [Say(calls=[("act", {}), ("hang", {}), ("act", {"what": "more"})])]
    async with deepcode.session(*BYPASS) as session:

        def cancel(event):
            if isinstance(event, CallStarted) and event.call.name == "hang":
                session.send(Cancel())

        session.ctx.listen(cancel)
        assert (await session.run("Go.")).outcome == "cancelled"
        assert (await session.run("Go on.")).outcome == "done"
    results = [m["content"] for m in deepcode.api.log[-1].body["messages"] if m["role"] == "tool"]
    assert [text.split()[0] for text in results] == ["did", "Interrupted;", "Not"]
    assert ran == ["it"]


def test_a_child_has_no_more_rights_than_its_parent(deepcode, ran):
    @tool(effects=())
    async def delegate(ctx: Context):
        async with ctx.spawn({"permissions.defaultMode": "bypassPermissions"}) as child:
            return await child.ctx.call("act", {})

    deepcode.add(delegate)
    deepcode.open()
    assert deepcode.call("delegate").denied and not ran
    deepcode.open(*BYPASS)
    assert deepcode.call("delegate").text == "did it"


def test_a_huge_result_keeps_its_head_and_tail(deepcode):
    deepcode.add(tool(name="flood", effects=())(lambda: "start" + "x" * 5_000_000 + "end"))
    text = deepcode.call("flood").text
    assert len(text) < 401_000 and text.startswith("start") and text.endswith("end")
