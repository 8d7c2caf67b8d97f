"""Puts the model's questions to the user, one after another."""

from collections.abc import Mapping, Sequence
from typing import Any

from deepcode_sdk import Call, Choice, Context, Display, Question, ToolError, ToolResult, Verdict
from deepcode_sdk.automation import Delegate, delegate
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_QUESTIONS = 10
MAX_OPTIONS = 20
_DECIDE = "Decide for yourself, go on, and say in your answer what you assumed."


async def run(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    questions = arguments["questions"]
    if not 0 < len(questions) <= MAX_QUESTIONS:
        raise ToolError("Ask from 1 to 4 questions.")
    if any(not q["question"].strip() or q.get("options", ())[MAX_OPTIONS:] for q in questions):
        raise ToolError("Give each question its text, and from 2 to 4 options.")
    if not (ctx.interactive or delegate(ctx)):
        return ToolResult(f"Nobody is there to answer. {_DECIDE}", summary=_("nobody to ask"))
    program = delegate(ctx)
    answers = await (_relayed(ctx, program, arguments) if program else _in_turn(ctx, questions))
    answered = list(answers.items())
    lines = [f"Q: {question}\nA: {answer}" for question, answer in answered]
    if skipped := [asked["question"] for asked in questions if asked["question"] not in answers]:
        names = " ".join(skipped)
        lines.append(f"The user chose not to answer: {names}\nDo not ask again. {_DECIDE}")
    shown = "\n".join(f"{question} {answer}" for question, answer in answered)
    return ToolResult(
        "\n".join(lines),
        summary=_("{n} of {total} answered").format(n=len(answered), total=len(questions)),
        display=Display("text", shown) if shown else None,
        data={"questions": questions, "answers": answers},
    )


async def _in_turn(ctx: Context, questions: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    answers = {}
    for number, asked in enumerate(questions, 1):
        count = f"({number}/{len(questions)})" if questions[1:] else ""
        if not (answer := await _ask(ctx, asked, f"{asked.get('header', '')} {count}".strip())):
            break
        answers[asked["question"]] = answer
    return answers


async def _relayed(ctx: Context, program: Delegate, arguments: Mapping[str, Any]) -> dict[str, str]:
    call = Call(ctx.call_id, "AskUserQuestion", arguments)
    verdict = await program.decide(ctx, call, Verdict("ask"))
    if verdict.decision != "allow":
        raise ToolError(f"{verdict.reason} {_DECIDE}".strip())
    given = (verdict.arguments or {}).get("answers")
    pairs = given.items() if isinstance(given, Mapping) else ()
    return {q: ", ".join(map(str, a)) if isinstance(a, list) else str(a) for q, a in pairs if a}


async def _ask(ctx: Context, asked: Mapping[str, Any], title: str) -> str:
    """The labels that the user chose, and then their own words; empty if they gave neither."""
    offered = [
        Choice(str(number), option["label"], option.get("description", ""))
        for number, option in enumerate(asked.get("options", ()), 1)
    ]
    other = Choice("other", _("Other"), _("Type your own answer."), takes_text=True)
    choices = (*offered, other) if offered else ()
    multiple = asked.get("multiSelect", False)
    answer = await ctx.ask(Question(asked["question"], choices, title, multiple=multiple))
    if answer is None:
        return ""
    labels = [choice.label for choice in offered if choice.id in answer.choices]
    return ", ".join(filter(None, [*labels, answer.text.strip()]))
