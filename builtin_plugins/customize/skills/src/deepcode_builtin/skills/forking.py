"""Runs a skill in a sub-agent, where it may have a model of its own at no cost to the cache."""

from collections.abc import Callable, Mapping
from typing import Any

from deepcode_sdk import Agent, Context, DeepCodeError, Provider
from deepcode_sdk.frontmatter import Document
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import EFFORTS, Models
from deepcode_sdk.protocol import CallStarted, Event

_ = translator(__file__)


def child_settings(ctx: Context, document: Document) -> dict[str, Any] | None:
    """`None` for a skill that runs inline: it does not fork, and its model is the session's."""
    forks = document.text("context").lower() == "fork"
    agent = ctx.registry.find(Agent, document.text("agent")) if forks else None
    model = document.text("model") or (agent.model if agent else "")
    values = _other_model(ctx, "" if model == "inherit" else model, document.text("effort").lower())
    if agent:
        values["systemPrompt"] = agent.prompt(ctx)
        values |= {} if agent.tools is None else {"availableTools": list(agent.tools)}
    return values if forks or values else None


async def run(
    ctx: Context, settings: Mapping[str, Any], text: str, prepare: Callable[[Context], object]
) -> str:
    def show(event: Event) -> None:
        if isinstance(event, CallStarted):
            ctx.progress(f"{event.call.name} {event.subject}\n")

    async with ctx.spawn(settings) as child:
        prepare(child.ctx)
        child.ctx.listen(show)
        ended = await child.run(text)
    if ended.outcome != "done":
        raise DeepCodeError(ended.text, "error" if ended.outcome == "cancelled" else ended.outcome)
    return ended.text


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
