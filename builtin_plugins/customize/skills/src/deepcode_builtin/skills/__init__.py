"""Lists skills for the model, loads one when it is used, and makes each a slash command."""

from typing import TYPE_CHECKING, cast

from deepcode_sdk import (
    Call,
    Context,
    Option,
    Prompt,
    Section,
    Service,
    Setting,
    SlashCommand,
    Tool,
    ToolSpec,
    Verdict,
    hookimpl,
    lazy,
)
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.skills import Skills
from deepcode_sdk.trust import ProjectFiles

if TYPE_CHECKING:
    from deepcode_builtin.skills.library import Library

_ = translator(__file__)
_HERE = "deepcode_builtin.skills"
_PARAMETERS = {
    "type": "object",
    "properties": {"skill": {"type": "string"}, "args": {"type": "string"}},
    "required": ["skill"],
}


def skills_of(ctx: Context) -> "Library":
    return cast("Library", ctx.get(Skills))


@hookimpl
def deepcode_tools() -> list[Tool]:
    spec = ToolSpec("Skill", "Load a listed skill's instructions, then follow them.", _PARAMETERS)
    run = lazy(f"{_HERE}.using:by_model")
    return [Tool(spec, run, effects=lambda ctx, arguments: (), subject="skill")]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Skills, lazy(f"{_HERE}.library:Library"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    states = "For each skill or command: on, name-only, user-invocable-only or off."
    budget = "Tokens for each list of skills; past that, descriptions are shortened."
    match = "Ask the cheapest model which skills fit each message, and load them."
    return [
        Setting("skillOverrides", dict, {}, states, claude=True),
        Setting("skills.listingTokens", int, 10_000, budget),
        Setting("skills.autoMatch", bool, False, match),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    about = 'The only skills that the model may use; "" for none.'
    return [Option(("--skills",), about, metavar="A,B")]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("List skills and custom commands, or turn one on or off.")
    return [SlashCommand("skills", about, lazy(f"{_HERE}.report:command"), "[NAME [on|off]]")]


@hookimpl
def deepcode_contributions() -> list[Check | ProjectFiles]:
    items = lazy("deepcode_sdk.components:trust_items")
    return [
        Check("skills", _("Skills"), lazy(f"{_HERE}.report:check")),
        ProjectFiles("skills", lambda settings: items(settings, "skills")),
    ]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    if not ctx.parent:
        skills_of(ctx).start()


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    from deepcode_builtin.skills.listing import sections

    return sections(ctx, skills_of(ctx)) if "Skill" in ctx.tools else []


@hookimpl(trylast=True)
async def deepcode_user_input(ctx: Context, prompt: Prompt) -> Prompt | None:
    if not ctx.settings["skills.autoMatch"] or ctx.parent or prompt.handled:
        return None
    from deepcode_builtin.skills.matching import with_matches

    return await with_matches(ctx, prompt)


@hookimpl
def deepcode_prepare_call(ctx: Context, call: Call) -> Call | None:
    return skills_of(ctx).by_full_name(call) if call.name == "Skill" else None


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    return skills_of(ctx).judge(call)


@hookimpl
def deepcode_after_call(ctx: Context, call: Call) -> None:
    skills_of(ctx).notice_files(call)
