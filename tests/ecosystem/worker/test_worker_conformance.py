# ruff: noqa: E501
"""The same plugins, with the same outcomes, in DeepCode's own process and in a worker."""

import asyncio
import json
from functools import partial

import pytest

from deepcode_sdk import Agent, App, Display, Effect, HookHandler, Skill, StatusLine
from deepcode_sdk import protocol as p
from deepcode_sdk.composer import Candidate, Trigger
from deepcode_sdk.context_window import CompactionWatcher
from deepcode_sdk.doctor import Check, Finding
from deepcode_sdk.testing import DONE, Say, call


@pytest.fixture(params=["in-process", "worker"])
def plugin(request, put):
    return partial(put, trusted=request.param == "in-process")


def test_tools(deepcode, plugin):
    source = """
        @tool(read_only=True, effects=(), aliases=("hi",))
        async def greet(ctx: Context, name: str) -> ToolResult:
            '''Greet somebody.'''
            ctx.progress("working")
            ctx.notify("greeted")
            table, picture = Display("table", rows=(("a", "b"),)), Image("image/png", "AAAA")
            return ToolResult(f"你好 {name}", False, (picture,), "said", table, {"n": [1]})

        @tool(effects=())
        def where(ctx: Context) -> str:
            print("noise on stdout")
            return f"{ctx.project} {ctx.cwd} {ctx.session_id} {ctx.interactive} {ctx.parent}"

        @tool(effects=())
        def fail(expected: bool) -> str:
            raise ToolError("No such city.") if expected else KeyError("oops")

        @tool(effects=())
        async def relay(ctx: Context) -> str:
            answer = await ctx.ask(Question("Which?", (Choice("a.txt", "A"),)))
            return (await ctx.call("Read", {"file_path": answer.choices[0]})).text

        @tool(
            effects=lambda ctx, given: [Effect("write", str(ctx.project / given["path"]))],
            preview=lambda ctx, given: Display("diff", "+" + given["path"]),
        )
        def touch(path: str) -> None: ...
    """
    plugin("kit", source, "tools")
    deepcode.write("a.txt", "inside a")
    asked = []
    deepcode.answers = ["a.txt", lambda question: asked.append(question) or question.choices[0].id]
    ctx = deepcode.open()

    assert ctx.tools["greet"].spec.description == "Greet somebody."
    result = deepcode.call("hi", name="Li")
    assert (result.text, result.summary, result.data) == ("你好 Li", "said", {"n": [1]})
    assert result.display.rows == (("a", "b"),) and result.images[0].data == "AAAA"
    started = next(event for event in deepcode.events if isinstance(event, p.CallStarted))
    assert p.CallOutput(started.call.id, "working") in deepcode.events
    assert p.Notice("greeted") in deepcode.events
    assert deepcode.call("where").text == f"{ctx.project} {ctx.cwd} {ctx.session_id} True None"
    assert deepcode.call("fail", expected=True).text == "No such city."
    assert deepcode.call("fail", expected=False).text == "fail failed: KeyError: 'oops'"
    assert "inside a" in deepcode.call("relay").text
    assert deepcode.call("touch", path="b.txt").text == "Done."
    assert asked[0].call.effects == (Effect("write", str(ctx.project / "b.txt")),)
    assert asked[0].display == Display("diff", "+b.txt")


async def test_the_other_declarations(deepcode, plugin):
    source = """
        from deepcode_sdk.composer import Candidate, Trigger
        from deepcode_sdk.context_window import CompactionWatcher
        from deepcode_sdk.doctor import Check, Finding

        class Counter:
            count = 0

        async def handle(ctx, config, event):
            return {"systemMessage": config["say"] + event["tool_name"]}

        async def render(ctx):
            ctx.get(Counter).count += 1
            return f"drawn {ctx.get(Counter).count}"

        async def show(ctx, arguments):
            ctx.log.remember("last", [arguments])
            return {"table": Display("markdown", "# Hi"), "ask": Prompt("Expanded.")}.get(arguments, "plain")

        async def check(ctx):
            return [Finding("warning", "low", "top up")]

        async def complete(ctx, word):
            return [Candidate(f"%{word}x", partial=True)]

        async def before(ctx, trigger, focus):
            return f"{trigger} {focus}"

        deepcode_services = hookimpl(lambda: [Service(Counter, lambda ctx: Counter())])
        deepcode_modes = hookimpl(lambda: [Mode("calm", "No writes.", deny=("write-in-cwd",))])
        deepcode_hook_handlers = hookimpl(lambda: [HookHandler("echo", handle)])
        deepcode_statuslines = hookimpl(lambda: [StatusLine("count", render)])
        deepcode_commands = hookimpl(lambda: [SlashCommand("show", "Show.", show, aliases=("s",))])
        deepcode_agents = hookimpl(lambda: [Agent("critic", "Critic.", lambda ctx: "Be hard.", ("Read",))])

        @hookimpl
        def deepcode_skills():
            return [Skill("notes", "Notes.", lambda ctx: f"Last: {ctx.log.recall('last', 'none')}")]

        @hookimpl
        def deepcode_contributions():
            return [Check("fuel", "Fuel", check), Trigger("%", "Tags", complete), CompactionWatcher("w", before)]
    """
    plugin("kit", source, "conversation", "calls")
    async with deepcode.session("--permission-mode", "calm") as session:
        ctx = session.ctx
        find = ctx.registry.find
        assert find(Skill, "notes").load(ctx) == "Last: none"
        assert (await ctx.call("Write", {"file_path": "a", "content": ""})).denied
        output = await find(HookHandler, "echo").run(ctx, {"say": "saw "}, {"tool_name": "Bash"})
        assert output == {"systemMessage": "saw Bash"}
        assert [await find(StatusLine, "count").render(ctx) for _ in "12"] == ["drawn 1", "drawn 2"]
        for text in "/s", "/show table", "/show ask":
            await session.run(text)
        shown = [event.display for event in deepcode.events if isinstance(event, p.Shown)]
        assert shown == [Display("text", "plain"), Display("markdown", "# Hi")]
        assert "Expanded." in deepcode.api.log[0].news
        assert find(Skill, "notes").load(ctx) == "Last: ['ask']"
        critic = find(Agent, "critic")
        assert (critic.prompt(ctx), critic.tools) == ("Be hard.", ("Read",))
        assert [*await find(Check, "fuel").run(ctx)] == [Finding("warning", "low", "top up")]
        assert [*await find(Trigger, "%").complete(ctx, "a")] == [Candidate("%ax", "", True)]
        watcher = find(CompactionWatcher, "w")
        assert (await watcher.before(ctx, "manual", "api"), watcher.after) == ("manual api", None)


def test_settings_and_flags(deepcode, plugin, monkeypatch):
    source = """
        @hookimpl
        def deepcode_settings():
            return [
                Setting("kit.city", str, "Paris", "Where."),
                Setting("kit.token", str, "", "Its key.", ("KIT_TOKEN",), secret=True),
            ]

        @hookimpl
        def deepcode_cli():
            return [Option(("--kit-city",), "Where.", setting="kit.city"), Option(("--kit-loud",), "Shout.", "flag")]

        @hookimpl
        def deepcode_tools(settings):
            @tool(effects=(), description=f"Weather in {settings['kit.city']}.")
            def weather(ctx: Context, move: str = "") -> str:
                if move:
                    ctx.configure("kit.city", move)
                given = ctx.settings
                return f"{given['kit.city']} {given['kit.token']} {given.options.get('kit_loud')}"

            return [weather]
    """
    plugin("kit", source, "env:KIT_TOKEN")
    monkeypatch.setenv("KIT_TOKEN", "t0ken")
    assert "kit.city" in App().settings().declared
    ctx = deepcode.open("--kit-city", "Wuhan", "--kit-loud")
    assert ctx.tools["weather"].spec.description == "Weather in Wuhan."
    assert deepcode.call("weather").text == "Wuhan t0ken True"
    assert deepcode.call("weather", move="Paris").text == "Paris t0ken True"
    assert ctx.tools["weather"].spec.description == "Weather in Paris."


def test_a_provider_streams_and_is_retried(deepcode, plugin):
    source = """
        class Parrot:
            attempts = 0

            def __init__(self, ctx):
                self.ctx = ctx

            async def check(self): ...

            def encode(self, message, epoch):
                return message.text.upper().encode()

            async def complete(self, request, on_delta):
                self.attempts += 1
                if self.attempts == 1:
                    raise ModelError("Busy.", "busy", 429, 0.01)
                for word in request.encoded[-1].decode().split():
                    on_delta(Delta("text", word))
                return Reply(f"{request.epoch.model} said it", usage=Usage(1, 2, 3))

            async def aclose(self):
                self.ctx.notify("closed")

        deepcode_providers = hookimpl(lambda: [Provider("zoo", (Model("parrot", 900_000, 1000, aliases=("polly",)),), Parrot)])
    """
    plugin("kit", source, "conversation")
    run = deepcode.run(prompt="one two", flags=["--model", "polly"])
    assert run.ended.text == "parrot said it"
    assert "".join(delta.text for delta in run.of(p.Delta)) == "ONETWO"
    assert [retry.status for retry in run.of(p.Retrying)] == [429]
    assert run.of(p.Requested)[0].usage.output == 3
    assert "closed" in run.notices


def test_every_run_time_hook(deepcode, plugin):
    source = """
        import json
        seen, events = [], []

        @hookimpl
        def deepcode_session_start(ctx):
            seen.append("start")

        @hookimpl
        def deepcode_session_end(ctx):
            ctx.notify(json.dumps([seen, events, ctx.log.messages[-1].text]))

        @hookimpl
        def deepcode_prompt_sections():
            yield Section("house", "House rule.")

        @hookimpl
        def deepcode_sections_collected(sections):
            return tuple(evolve(s, text=s.text.replace("House", "Home")) for s in sections)

        @hookimpl
        async def deepcode_user_input(prompt):
            return evolve(prompt, context=("Ticket 7.",))

        @hookimpl
        def deepcode_before_step():
            return ["Mind the gap."]

        @hookimpl
        def deepcode_before_request(epoch, purpose):
            seen.append(f"{purpose} {epoch.model}")

        @hookimpl
        def deepcode_request_failed(error, attempt):
            seen.append(f"{error.kind} {error.status} {attempt}")
            return Retry(0, 2)

        @hookimpl
        def deepcode_reply_received(reply):
            return evolve(reply, text=reply.text.replace("done", "over"))

        @hookimpl(trylast=True, specname="deepcode_prepare_call")
        def second(call):
            return evolve(call, arguments={"file_path": call.arguments["file_path"] + "t"})

        @hookimpl
        def deepcode_prepare_call(call):
            return evolve(call, arguments={"file_path": call.arguments["file_path"] + ".tx"})

        @hookimpl
        def deepcode_guard(call):
            return Verdict("deny", "Not that one.") if "b.txt" in call.effects[0].target else None

        @hookimpl
        def deepcode_before_call(call):
            seen.append(call.name)

        @hookimpl
        def deepcode_after_call(result):
            return evolve(result, text=result.text.upper())

        @hookimpl
        def deepcode_turn_stopping(continued):
            return None if continued else "Check again."

        @hookimpl
        def deepcode_event(event):
            if isinstance(event, TurnStarted | CallFinished | TurnEnded):
                events.append(type(event).__name__)
            if isinstance(event, TurnEnded):
                raise ValueError("seen enough")
    """
    plugin("kit", source, "conversation", "calls")
    deepcode.write("a.txt", "apple")
    run = deepcode.run(
        Say("No.", status=400), call("Read", file_path="a"), call("Read", file_path="b")
    )

    first = run.exchanges[0]
    assert "Home rule." in first.body["messages"][0]["content"]
    assert "Ticket 7." in first.news and "Mind the gap." in first.news
    assert "APPLE" in run.results[0].text and "Not that one." in run.results[1].text
    assert "Check again." in run.told[-1] and run.ended.text == "All over."
    step = "step deepseek-flash"
    assert json.loads(run.notices[-1]) == [
        ["start", step, "request 400 1", step, "Read", step, step, step],
        ["TurnStarted", "CallFinished", "CallFinished", "TurnEnded"],
        "All over.",
    ]
    assert "Plugin kit failed in deepcode_event: ValueError: seen enough" in run.notices[0]


async def test_hooks_that_refuse_or_fail(deepcode, plugin):
    source = """
        @hookimpl
        def deepcode_user_input(prompt):
            if "secret" in prompt.text:
                raise DeepCodeError("Not sent.", "denied")

        @hookimpl
        def deepcode_before_step():
            return 1 / 0

        @hookimpl
        def deepcode_guard(call):
            raise OSError("no list")
    """
    plugin("kit", source, "conversation", "calls", guards=("Read",))
    async with deepcode.session() as session:
        assert await session.run("A secret.") == p.TurnEnded("denied", "Not sent.")
        assert (await session.run("Hello.")).text == DONE
        (notice,) = [event.text for event in deepcode.events if isinstance(event, p.Notice)]
        assert "kit failed in deepcode_before_step: ZeroDivisionError: division by zero" in notice
        read = await session.ctx.call("Read", {"file_path": "a"})
        assert read.denied and "kit failed to judge the call: OSError: no list" in read.text
        assert not (await session.ctx.call("Glob", {"pattern": "*"})).is_error


async def test_cancellation_children_and_side_requests(deepcode, plugin):
    source = """
        stopped = asyncio.Event()

        @tool(effects=())
        async def wait(ctx: Context) -> None:
            try:
                ctx.progress("waiting")
                await asyncio.sleep(600)
            finally:
                stopped.set()

        @tool(effects=())
        async def report(ctx: Context) -> str:
            await stopped.wait()
            epoch = Epoch("deepseek", "deepseek-flash", "none", "Be brief.")
            reply = await ctx.complete("aside", [Message("user", "Well?")], epoch)
            return f"{len(ctx.lineage)} {reply.text}"
    """
    plugin("kit", source, "model")
    deepcode.replies = [call("wait"), Say("Fine.")]
    async with deepcode.session() as session:
        session.ctx.listen(lambda e: isinstance(e, p.CallOutput) and session.send(p.Cancel()))
        assert (await session.run("Wait.")).outcome == "cancelled"
        async with session.ctx.spawn() as child:
            result = await asyncio.wait_for(child.ctx.call("report", {}), 60)
        assert result.text == "2 Fine."


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("@hookimpl\ndef deepcode_tool(): ...", "did you mean deepcode_tools?"),
    ],
)
def test_a_guard_that_cannot_load_denies_and_deepcode_starts(deepcode, plugin, source, problem):
    plugin("kit", source, guards=("Read",))
    run = deepcode.run(call("Read", file_path="a"), call("Glob", pattern="*"))
    assert problem in run.notices[0] and "deepcode plugin disable kit" in run.notices[0]
    assert [result.denied for result in run.results] == [True, False]
    assert run.ended.outcome == "done"


def test_a_plugin_that_hangs_at_import_is_given_up(deepcode, plugin):
    plugin("kit", "time.sleep(600)")
    deepcode.settings(pluginWorker={"hookSeconds": 0.5})
    run = deepcode.run()
    assert "kit was not loaded: its import took more than 0.5 s" in run.notices[0]
    assert run.ended.outcome == "done"


def test_a_projects_plugin_comes_with_trust(deepcode, plugin):
    source = """
        @hookimpl
        def deepcode_session_start(ctx):
            ctx.notify("here")

        @tool(effects=())
        def greet() -> str:
            return "hello"
    """
    plugin("kit", source, lock=".deepcode/plugins.lock")
    run = deepcode.run()
    assert "greet" not in run.exchanges[0].tools and "here" not in run.notices
    run = deepcode.run(call("greet"), flags=["--trust"])
    assert run.told == ["hello"] and run.notices == ["here"]
