"""The first phase of `/init`: a sub-agent explores, so that what it reads stays out of the chat."""

from deepcode_sdk import Context
from deepcode_sdk.agents import Agents, Assignment
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
MAX_STEPS = 25


async def briefing(ctx: Context, arguments: str) -> str:
    """Without a survey, the skill explores by itself."""
    if (agents := ctx.find(Agents)) is None:
        return ""
    ctx.notify(_("Exploring the project…"))
    wishes = f"\n\nThe user adds: {arguments}" if arguments else ""
    prompt = prompt_file(__file__, "survey.md") + wishes
    report = await agents.run(Assignment(prompt, "explore", max_turns=MAX_STEPS, read_only=True))
    return (
        f"A sub-agent's survey of the project:\n{report.text}" if report.outcome == "done" else ""
    )
