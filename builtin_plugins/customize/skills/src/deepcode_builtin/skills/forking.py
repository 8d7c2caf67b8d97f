"""Runs a skill in a sub-agent, where it may have a model of its own at no cost to the cache."""

from typing import Any

from deepcode_sdk import Context, DeepCodeError, Provider
from deepcode_sdk.agents import Agents, Assignment
from deepcode_sdk.frontmatter import Document
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import EFFORTS, Models

_ = translator(__file__)


def assignment(ctx: Context, document: Document) -> Assignment | None:
    """`None` for a skill that runs inline: it does not fork, and its model is the session's."""
    forks, model = document.text("context").lower() == "fork", document.text("model")
    values = _other_model(ctx, "" if model == "inherit" else model, document.text("effort").lower())
    if not (forks or values) or not (agents := ctx.find(Agents)):
        return None
    work = Assignment(settings=values, model="" if values else model and "inherit")
    name = agents.find(document.text("agent")) if forks else ""
    return work._replace(agent=name) if name else work


async def run(ctx: Context, work: Assignment) -> str:
    report = await ctx.get(Agents).run(work)
    if report.outcome != "done":
        outcome = "error" if report.outcome == "cancelled" else report.outcome
        raise DeepCodeError(report.text, outcome)
    return "\n\n".join([report.text, report.left.text]) if report.left else report.text


def _other_model(ctx: Context, model: str, effort: str) -> dict[str, Any]:
    if not model and not effort:
        return {}
    models = ctx.get(Models)
    try:
        if effort and effort not in EFFORTS:
            raise DeepCodeError(_("There is no effort level {effort}.").format(effort=effort))
        wanted = models.choose(model, effort)
        served = ctx.registry.all(Provider)[wanted.provider].models
        if wanted.model.id not in (each.id for each in (*served, models.choose().model)):
            raise DeepCodeError(_("There is no model {model}.").format(model=model))
    except DeepCodeError as error:
        text = _("{error} The skill runs on the session's model.")
        ctx.notify(text.format(error=error), "warning")
        return {}
    values = {"model": f"{wanted.provider}:{wanted.model.id}", "effortLevel": wanted.effort}
    return {} if wanted == models.choose() else values
