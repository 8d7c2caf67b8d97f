"""Tells the model what the user's instruction files and rules say."""

from deepcode_builtin.memory import places
from deepcode_sdk import Call, Context, Section, Setting, SlashCommand, ToolResult, hookimpl, lazy
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator

_ = translator(__file__)


@hookimpl
def deepcode_settings() -> list[Setting]:
    cap = "The most kilobytes of instruction files and rules to load, in all."
    ours = "Glob patterns for instruction files and rules that are not loaded."
    theirs = "The same as deepcodeMdExcludes."
    return [
        Setting("memoryLoadCapKB", int, 100, cap),
        Setting("deepcodeMdExcludes", list, [], ours, accumulate=True),
        Setting("claudeMdExcludes", list, [], theirs, accumulate=True, claude=True),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Show and edit instruction files and the agent's notes.")
    run = lazy("deepcode_builtin.memory.command:run")
    return [SlashCommand("memory", about, run, "[list|allow]", rank=30)]


@hookimpl
def deepcode_contributions() -> list[Check]:
    return [Check("memory", _("Instruction files"), lazy("deepcode_builtin.memory.report:check"))]


@hookimpl
async def deepcode_prompt_sections(ctx: Context) -> list[Section] | None:
    if ctx.settings["bare"] or not places.any_instructions(ctx):
        return None
    from deepcode_builtin.memory.telling import sections

    return await sections(ctx)


@hookimpl
def deepcode_after_call(ctx: Context, call: Call, result: ToolResult) -> None:
    if call.effects and not ctx.settings["bare"]:
        from deepcode_builtin.memory.touching import notice

        notice(ctx, call)
