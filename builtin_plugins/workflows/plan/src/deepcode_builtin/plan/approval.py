"""Enters plan mode, puts the plan to the user, and leaves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deepcode_builtin.plan import APPROVED, PLAN, planner_of
from deepcode_sdk import (
    Call,
    Choice,
    Context,
    Display,
    Message,
    Mode,
    Prompt,
    Question,
    ToolError,
    ToolResult,
    Verdict,
)
from deepcode_sdk.automation import Delegate, delegate
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE, mode_before
from deepcode_sdk.storage import read_text, write_atomically
from deepcode_sdk.text import prompt_file, reminder

_ = translator(__file__)
_ACCEPT_EDITS = "acceptEdits"


def guidance(ctx: Context) -> str:
    planner = planner_of(ctx)
    if not planner.leads(ctx):
        return ""
    can_leave = ctx.interactive or delegate(ctx) or planner.volunteered
    return prompt_file(__file__, "planning.md" if can_leave else "planning-alone.md")


def recall(ctx: Context) -> None:
    text = f"The plan that was last approved is in {_path(ctx)}. Read it if you are not done."
    ctx.log.append(Message("user", reminder(text), source="plan"))


async def enter(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    if ctx.parent:
        raise ToolError("A sub-agent cannot change the mode. Put your plan in your report.")
    if ctx.settings[MODE] == PLAN:
        return ToolResult("Plan mode is on already.")
    ctx.configure(MODE, PLAN)
    (planner := planner_of(ctx)).volunteered = True
    text = await planner.stand_in() if planner.is_wanted() else "Plan mode is on."
    return ToolResult(text)


async def leave(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    root, planner = ctx.lineage[-1], planner_of(ctx)
    if not planner.leads(ctx):
        raise ToolError("A sub-agent cannot end plan mode. Put your plan in your report.")
    if root.settings[MODE] != PLAN:
        raise ToolError("Plan mode is not on. Go on with the work.")
    # Claude Code's tool has no argument, so a model may write the plan beside the call.
    beside = [message.text for message in ctx.log.messages if message.role == "assistant"][-1:]
    if not (plan := (arguments.get("plan") or "".join(beside)).strip()):
        raise ToolError("There is no plan. Give all of it as `plan`.")
    write_atomically(_path(root), plan.encode())
    if program := delegate(ctx):
        return await _relayed(ctx, program, plan)
    if not ctx.interactive and not planner.volunteered:
        text = "Nobody is here to approve, so plan mode stays on. Give the plan as your answer."
        return ToolResult(text, summary=_("not approved"))
    if not ctx.interactive:  # the model only gets back the rights that it gave up
        return _approved(ctx, plan, "Nobody is here to review the plan.", mode_before(root))
    shown = plan
    while (answer := await ctx.ask(_question(root, shown))) and "edit" in answer.choices:
        shown = answer.text.strip() or shown
        write_atomically(_path(root), shown.encode())
    edited = f"\nThey edited it. It now reads:\n\n{shown}\n" if shown != plan else ""
    if answer and (chosen := {"approve", _ACCEPT_EDITS} & {*answer.choices}):
        mode = _ACCEPT_EDITS if _ACCEPT_EDITS in chosen else mode_before(root)
        return _approved(ctx, shown, f"The user approved the plan.{edited}", mode)
    text, wish = (
        f"The user did not approve the plan.{edited}",
        answer.text.strip() if answer else "",
    )
    if wish:
        text += f" Revise it. They said: {wish}"
        return ToolResult(text, summary=_("to be revised"), display=Display("text", wish))
    text += " Wait for what they say."
    return ToolResult(text, True, display=Display("markdown", shown), denied=True, ends_turn=True)


async def command(ctx: Context, arguments: str) -> Display | Prompt | str:
    task, planning = arguments.strip(), ctx.settings[MODE] == PLAN
    if task == "show" or (planning and not task):
        plan = read_text(_path(ctx))
        return Display("markdown", plan) if plan else _("There is no plan yet.")
    if task == "off":
        if planning:
            ctx.configure(MODE, mode_before(ctx))
        return _("Plan mode is off.")
    ctx.configure(MODE, PLAN)
    return Prompt(task) if task else _("Plan mode is on. Say what you want planned.")


async def _relayed(ctx: Context, program: Delegate, plan: str) -> ToolResult:
    root = ctx.lineage[-1]
    call = Call(ctx.call_id, "ExitPlanMode", {"plan": plan})
    verdict = await program.decide(ctx, call, Verdict("ask"))
    if verdict.decision != "allow":
        text = f"The user did not approve the plan. {verdict.reason}".strip()
        return ToolResult(text, True, denied=True, ends_turn=verdict.ends_turn)
    said = "The user approved the plan."
    if (edited := str((verdict.arguments or {}).get("plan") or plan)) != plan:
        write_atomically(_path(root), edited.encode())
        said += f"\nThey edited it. It now reads:\n\n{edited}\n"
    mode = root.settings[MODE]  # the program may have chosen one with its answer
    return _approved(ctx, edited, said, mode_before(root) if mode == PLAN else mode)


def _approved(ctx: Context, plan: str, verdict: str, mode: str) -> ToolResult:
    root = ctx.lineage[-1]
    root.configure(MODE, mode)
    root.log.remember(APPROVED, True)
    planner_of(ctx).approved = plan
    return ToolResult(
        f"{verdict} Plan mode is off: carry it out.",
        summary=_("approved"),
        display=Display("markdown", plan),
        data={"plan": plan, "filePath": str(_path(root))},
        ends_turn=ctx is not root,  # a planner's work ends here
    )


def _question(root: Context, plan: str) -> Question:
    before = mode_before(root)
    choices = [Choice("approve", _("Approve"), _("Go on in {mode} mode.").format(mode=before))]
    if before == "default" and _ACCEPT_EDITS in root.registry.all(Mode):
        about = _("Edits to the project's files need no approval.")
        choices.append(Choice(_ACCEPT_EDITS, _("Approve, and accept edits"), about))
    choices.append(Choice("edit", _("Edit the plan")))
    choices.append(Choice("reject", _("Keep planning"), _("Say what to change."), takes_text=True))
    shown = Display("markdown", plan)
    return Question(_("Carry out this plan?"), tuple(choices), _("Plan"), shown, draft=plan)


def _path(root: Context) -> Path:
    return root.scratch / "plan.md"
