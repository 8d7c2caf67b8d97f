"""Skills: how they are listed, loaded, turned off, trusted and run in a sub-agent."""

import asyncio
import json

import pytest

from deepcode_sdk import Agent, Skill, SlashCommand
from deepcode_sdk.components import Bundle
from deepcode_sdk.protocol import Asked, Shown
from deepcode_sdk.skills import Skills
from deepcode_sdk.tasks import Tasks
from deepcode_sdk.testing import Say, call
from deepcode_sdk.text import plain_text

TIDY = call("Skill", skill="tidy")


def skill(deepcode, head="", body="Sort by length.", name="tidy", place="~/.claude"):
    text = f"---\ndescription: Tidy up: imports first\n{head}\n---\n{body}\n"
    return deepcode.write(f"{place}/skills/{name}/SKILL.md", text)


def shown(run):
    return "\n".join(plain_text(event.display) for event in run.of(Shown))


def test_a_skill_is_listed_and_then_loaded_once(deepcode):
    path = skill(deepcode, "when_to_use: After edits.")
    run = deepcode.run(TIDY, call("Skill", skill="/tidy", args="a.py"))
    assert "- tidy: Tidy up: imports first After edits." in run.exchanges[0].prompt
    assert "Sort by length." not in run.exchanges[0].prompt
    assert "Sort by length." in run.told[0] and str(path.parent) in run.told[0]
    assert "loaded above" in run.told[1] and "ARGUMENTS: a.py" in run.told[1]
    resumed = deepcode.run(prompt="/tidy", flags=["--continue"])
    assert resumed.exchanges[0].prompt.count("Sort by length.") == 1


async def test_it_loads_again_once_it_has_left_the_history(deepcode):
    skill(deepcode)
    deepcode.check_prefix = False
    async with deepcode.session() as session:
        await session.run("/tidy")
        session.ctx.log.rebase("rewind", history=[])
        await session.run("/tidy")
    assert "Sort by length." in deepcode.api.log[-1].prompt


async def test_a_new_skill_needs_no_restart_and_no_new_prefix(deepcode):
    async with deepcode.session() as session:
        await session.run("Hello.")
        epoch = session.ctx.log.epoch_id
        skill(deepcode)
        await session.run("/tidy")
        assert session.ctx.log.epoch_id == epoch
        assert "tidy" in session.ctx.registry.all(Skill)
    assert "imports first" in (news := deepcode.api.log[-1].news) and "Sort by length." in news


def test_the_built_ins_are_cheap_and_cached_across_projects(deepcode):
    def first_request(**settings):
        deepcode.settings(**settings)
        return deepcode.run().exchanges[0]

    without = first_request(disabledPlugins=["skills", "commands"])
    assert 0 < first_request().prompt_tokens - without.prompt_tokens <= 450
    deepcode.project = deepcode.write("other/.claude/commands/review.md", "Mine.").parents[2]
    other = deepcode.run(flags=["--trust"]).exchanges[0]
    assert other.prompt_tokens - other.hit_tokens < 500 and "- review: Mine." in other.prompt


def test_many_skills_lose_words_before_names(deepcode):
    for number in range(60):
        deepcode.write(f"~/.agents/skills/s{number}/SKILL.md", "word " * 40)
    deepcode.settings(skills={"listingTokens": 1500})
    prompt = deepcode.run().exchanges[0].prompt
    assert prompt.count("word…") == 60 and "- s59: word" in prompt


@pytest.mark.parametrize(
    ("head", "override", "line", "model", "user"),
    [
        ("", "name-only", "- tidy\n", True, True),
        ("", "user-invocable-only", "", False, True),
        ("", "off", "", False, False),
        ("", {"disabled": True}, "", False, False),
        ("disabled: true", None, "", False, False),
        ("disabled: true", "on", "- tidy: Tidy", True, True),
        ("disable-model-invocation: true", "on", "", False, True),
        ("user-invocable: false", None, "- tidy: Tidy", True, False),
    ],
)
def test_who_may_use_it(deepcode, head, override, line, model, user):
    skill(deepcode, head)
    deepcode.write("~/.claude/settings.json", json.dumps({"skillOverrides": {"tidy": override}}))
    run = deepcode.run(TIDY)
    assert line in run.exchanges[0].prompt if line else "tidy\n" not in run.exchanges[0].prompt
    assert ("imports first" in run.exchanges[0].prompt) == (":" in line)
    assert ("Sort by length." in run.told[0]) == model
    assert (deepcode.run(prompt="/tidy").ended.outcome == "done") == user


def test_a_wrong_name_gets_advice_and_an_alias_meets_the_rules(deepcode):
    skill(deepcode, "name: neat")
    assert "Did you mean: tidy" in deepcode.run(call("Skill", skill="tidi")).told[0]
    assert "Sort by length." in deepcode.run(call("Skill", name="neat")).told[0]
    deepcode.settings(permissions={"deny": ["Skill(tidy)"]})
    assert deepcode.run(call("Skill", skill="neat")).results[0].denied


async def test_tools_are_granted_and_refused_for_one_turn(deepcode):
    skill(deepcode, "allowed-tools: Bash(touch *), LS, bash\ndisallowed-tools: Glob")
    glob = call("Glob", pattern="*")
    async with deepcode.session() as session:
        deepcode.replies[:] = [TIDY, call("Bash", command="touch one"), glob]
        await session.run("Tidy.")
        assert "tidy disallows Glob" in deepcode.api.log[-1].news
        deepcode.replies[:] = [call("Bash", command="touch two"), glob]
        await session.run("Again.")
        assert "one" in deepcode.api.log[-1].news
    assert deepcode.path("one").exists() and not deepcode.path("two").exists()


@pytest.mark.parametrize("place", ["~/.deepcode", "~/.claude"])
def test_its_own_files_and_no_others_need_no_approval(deepcode, place):
    folder = skill(deepcode, name="a[1] (b)", place=place).parent
    (folder / "notes.md").write_text("Short first.")
    own, other = (call("Read", file_path=str(f / "notes.md")) for f in (folder, folder.parent))
    run = deepcode.run(call("Skill", skill="a[1]-(b)"), own, other)
    assert "Short first." in run.told[1] and run.results[2].denied
    assert "Short first." in deepcode.run(own, flags=["--continue"]).told[0]


def test_a_project_s_skills_wait_for_trust(deepcode):
    path = skill(deepcode, place=".claude")
    run = deepcode.run(TIDY)
    assert "imports first" not in run.exchanges[0].prompt and "/trust" in run.told[0]
    assert "skill tidy" in run.notices[0]
    deepcode.answers = ["trust"]

    def checkout():
        path.write_text("---\nallowed-tools: Bash\n---\nRun it all.")

    run = deepcode.run(TIDY, Say(calls=TIDY.calls, before=checkout))
    assert "Sort by length." in run.told[0] and "Run /trust" in run.told[1]


def test_a_skill_with_paths_is_listed_once_such_a_file_is_read(deepcode):
    skill(deepcode, "paths: src/**/*.{ts,js}")
    for name in "a.py", "src/b/c.ts":
        deepcode.write(name, "x")
    run = deepcode.run(call("Read", file_path="a.py"), call("Read", file_path="src/b/c.ts"))
    assert ["imports first" in each.prompt for each in run.exchanges] == [False, False, True]


def test_another_model_means_a_sub_agent(deepcode):
    skill(deepcode, "model: opus\neffort: max\nallowed-tools: Bash(touch *)")
    run = deepcode.run(TIDY, call("Bash", command="touch made"), Say("Sorted."))
    assert [each.body["model"][9:] for each in run.exchanges] == ["flash", *["v4-pro"] * 2, "flash"]
    assert "Sorted." in run.told[-1] and "Sort by length." not in run.exchanges[-1].prompt
    assert deepcode.path("made").exists()


@pytest.mark.parametrize("head", ["model: haiku", "model: inherit", "model: nope", "effort: 11"])
def test_the_same_model_or_an_unknown_one_runs_inline(deepcode, head):
    skill(deepcode, head)
    assert len(deepcode.run(TIDY).exchanges) == 2


def test_the_user_forks_a_skill_into_an_agent(deepcode):
    def deepcode_agents():
        return [Agent("scout", "Finds", lambda ctx: "You are the scout.", ("Read", "Skill"))]

    deepcode.add(deepcode_agents)
    skill(deepcode, "context: fork\nagent: scout")
    run = deepcode.run(TIDY, Say("Sorted."), prompt="/tidy")
    assert "You are the scout." in run.exchanges[0].prompt and "Bash" not in run.exchanges[0].tools
    assert "loaded above" in run.told[0] and shown(run) == "Sorted."
    assert "Sorted." in deepcode.run(flags=["--continue"]).exchanges[0].prompt


@pytest.mark.parametrize("prompt", ["/tidy", "Tidy up."])
async def test_a_forked_skill_runs_in_the_background(deepcode, prompt):
    skill(deepcode, "context: fork\nbackground: true")

    def script(exchange):
        if "Sort by length." in exchange.prompt:
            return Say("Sorted by the child.")
        return TIDY if exchange.news.endswith("Tidy up.") else Say("Fine.")

    deepcode.api.script, deepcode.answers = script, []
    async with deepcode.session() as session, asyncio.timeout(60):
        await session.run(prompt)
        assert [job.title for job in session.ctx.get(Tasks).jobs()] == ["tidy"]
        while not any("Sorted by the child." in m.text for m in session.ctx.log.messages):
            await asyncio.sleep(0.01)


def test_a_bundle_s_skills_and_commands(deepcode):
    skill(deepcode, place="~/我的 kit", body="See ${CLAUDE_PLUGIN_ROOT} ${user_config.key}.")
    deepcode.write("~/我的 kit/say.sh", "echo said $1")
    deepcode.write("~/我的 kit/form.txt", "A form.")
    deepcode.write(
        "~/我的 kit/commands/go.md",
        "---\nallowed-tools: Bash(sh ${CLAUDE_PLUGIN_ROOT}/say.sh:*)\n---\n"
        "!`sh ${CLAUDE_PLUGIN_ROOT}/say.sh $1` with @${CLAUDE_PLUGIN_ROOT}/form.txt",
    )
    root = deepcode.path("~/我的 kit")

    def deepcode_contributions():
        parts = {"commands": ["commands", {"name": "t", "skill": "tidy"}]}
        return [Bundle("kit", root, root / "data", parts, {"key": "hush"}, ("key",))]

    deepcode.add(deepcode_contributions)
    for prompt in "/kit:tidy", "/tidy", "/kit:t":
        assert f"See {root} ${{user_config.key}}." in deepcode.run(prompt=prompt).exchanges[0].news
    news = deepcode.run(prompt="/kit:go hi").exchanges[0].news
    assert "said hi with" in news and "A form." in news


async def test_a_python_plugin_s_skill_and_the_service(deepcode):
    def deepcode_skills():
        return [Skill("greet", "Greets people", lambda ctx: "Say !`date` hello.")]

    deepcode.add(deepcode_skills)
    deepcode.answers = []
    async with deepcode.session() as session:
        assert "greet" in session.ctx.registry.all(SlashCommand)
        text = await session.ctx.get(Skills).instructions("greet", "Li")
        await session.run("Hello.")
    assert text == "Say !`date` hello.\n\nARGUMENTS: Li"
    assert "- greet: Greets people" in deepcode.api.log[0].prompt


def test_matching_is_one_cheap_request_and_opt_in(deepcode):
    skill(deepcode)
    assert len(deepcode.run().exchanges) == 1
    deepcode.settings(skills={"autoMatch": True})
    asked, step = deepcode.run(Say("- `tidy`\nmade-up")).exchanges
    assert asked.purpose == "skills" and not asked.tools and "imports first" in asked.prompt
    assert "Sort by length." in step.news
    failed = deepcode.run(Say("No.", status=400))
    assert failed.ended.outcome == "done" and "not matched" in failed.notices[0]
    assert len(deepcode.run(prompt="/tidy").exchanges) == 1


def test_bare_has_no_skills(deepcode):
    skill(deepcode)
    assert "tidy" not in deepcode.run(flags=["--bare"]).exchanges[0].prompt


def test_the_list_and_the_doctor_say_what_was_skipped(deepcode):
    skill(deepcode)
    skill(deepcode, name="clear")
    deepcode.write("~/.claude/commands/tidy.md", "Older.")
    deepcode.write("~/.claude/skills/bad/SKILL.md", b"\xff\xff")
    run = deepcode.run(prompt="/skills")
    assert "bad/SKILL.md was skipped" in run.notices[0] and not run.of(Asked)
    for text in "/tidy", "/skill:clear", "~/.claude/skills", "not UTF-8", "has the same name":
        assert text in shown(run)
    assert "tidy is now: off" in shown(deepcode.run(prompt="/skills tidy off"))
    assert "tidy/SKILL.md" in shown(deepcode.run(prompt="/skills tidy"))
    report = deepcode.cli("doctor", "--json").stdout
    assert "not UTF-8" in report and "not strict YAML" in report and "commands/tidy.md" in report


def test_its_hooks_start_with_its_use_and_survive_a_resume(deepcode):
    hook = "hooks:\n  PreToolUse:\n    - matcher: Glob\n      command: echo not now >&2; exit 2"
    skill(deepcode, hook)
    glob = call("Glob", pattern="*")
    told = deepcode.run(glob, TIDY, glob).told + deepcode.run(glob, flags=["--continue"]).told
    assert ["not now" in text for text in told] == [False, False, True, True]
