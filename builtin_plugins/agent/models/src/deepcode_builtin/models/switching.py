"""`/model` and `/effort`, which say what a switch costs before they make it."""

from contextlib import suppress

from attrs import evolve

from deepcode_builtin.models.chooser import effort_of, unknown_model
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Provider, Question, Retry, Usage
from deepcode_sdk.context_window import ContextWindow, short
from deepcode_sdk.cost import Cost
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import ModelChoice, Models
from deepcode_sdk.text import estimate_tokens

_ = translator(__file__)
BUSY_TRIES = 3


async def model(ctx: Context, name: str) -> Display | str | None:
    models, served = ctx.get(Models), _served(ctx)
    if not (name := name.strip()):
        marked = ""
        with suppress(DeepCodeError):
            marked = _name(ctx, models.choose())
        choices = tuple(
            Choice(n, n + " ✓" * (n == marked), _about(ctx, c)) for n, c in served.items()
        )
        if not ctx.interactive:
            return _table(_("Model"), choices)
        if not (name := await _pick(ctx, _("Which model?"), _("Model"), choices)):
            return None
    new = models.choose(name)
    if _name(ctx, new) not in served and not name.startswith(f"{new.provider}:"):
        raise unknown_model(name, list(ctx.registry.all(Provider).values()))
    if not await _confirmed(ctx, new):
        return _("Nothing was changed.")
    # An alias that implies an effort is kept as it is, and so goes on implying it.
    ctx.configure("model", name if name.lower() in new.model.efforts else _name(ctx, new))
    return _now(ctx)


async def effort(ctx: Context, level: str) -> Display | str | None:
    now = ctx.get(Models).choose()
    if not (level := level.strip().lower()):
        levels = {
            "off": _("No thinking: the fastest and cheapest"),
            "low": _("Brief thinking, for simple tasks"),
            "high": _("The default; medium and xhigh mean the same"),
            "max": _("The longest thinking, for the hardest problems"),
        }
        choices = tuple(
            Choice(name, name + " ✓" * (effort_of(name) == now.effort), about)
            for name, about in levels.items()
        )
        if not ctx.interactive:
            return _table(_("Effort"), choices)
        if not (
            level := await _pick(ctx, _("How hard should the model think?"), _("Effort"), choices)
        ):
            return None
    if not await _confirmed(ctx, now._replace(effort=effort_of(level))):
        return _("Nothing was changed.")
    ctx.configure("effortLevel", level)
    return _now(ctx)


def fall_back(ctx: Context, attempt: int) -> Retry | None:
    """A switch loses the cache, so the usual model first gets a few tries."""
    old, new = ctx.log.epoch, ctx.get(Models).choose(ctx.settings["fallbackModel"])
    patient = attempt < BUSY_TRIES and attempt <= (ctx.settings["maxRetries"] or 0)
    if patient or old is None or (old.provider, old.model) == (new.provider, new.model.id):
        return None
    ctx.configure("model", _name(ctx, new))
    epoch = evolve(old, provider=new.provider, model=new.model.id, effort=new.effort)
    ctx.log.rebase("model", epoch)
    ctx.notify(_now(ctx), "warning")
    return Retry(0, attempt + 1)


def warn_of_resumed_switch(ctx: Context) -> None:
    with suppress(DeepCodeError):  # the session must open, or /model could not mend the name
        if loss := _cache_loss(ctx, ctx.get(Models).choose()):
            ctx.notify(loss)


def _cache_loss(ctx: Context, new: ModelChoice) -> str:
    """What it costs to go on with `new`, or nothing if no cache is lost."""
    old, messages = ctx.log.epoch, ctx.log.messages
    if old is None or not any(message.role == "assistant" for message in messages):
        return ""
    if (old.provider, old.model, old.effort) == (new.provider, new.model.id, new.effort):
        return ""
    models, window = ctx.get(Models), ctx.find(ContextWindow)
    tokens = window.fill().used if window else sum(estimate_tokens(m.text) for m in messages)
    was = ModelChoice(old.provider, new.model._replace(id=old.model), old.effort)
    cold = _amount(ctx, models.price(Usage(miss=tokens), new))
    warm = _amount(ctx, models.price(Usage(hit=tokens), was))
    text = _(
        "Switching to {model}, effort {effort}, loses the cache:"
        " about {tokens} tokens are read anew."
    )
    lines = [text.format(model=_name(ctx, new), effort=_level(new), tokens=short(tokens))]
    if cold and warm:
        lines.append(
            _("That costs about {cold} once, in place of {warm}.").format(cold=cold, warm=warm)
        )
    elif cold:
        lines.append(_("That costs about {cold} once.").format(cold=cold))
    if not new.model.images and any(message.images for message in messages):
        lines.append(_("That model cannot see the images in this conversation."))
    return " ".join(lines)


async def _confirmed(ctx: Context, new: ModelChoice) -> bool:
    if not (loss := _cache_loss(ctx, new)):
        return True
    if not ctx.interactive:
        ctx.notify(loss)
        return True
    choices = Choice("yes", _("Switch")), Choice("no", _("Keep things as they are"))
    return await _pick(ctx, loss, _("Switch?"), choices) == "yes"


async def _pick(ctx: Context, text: str, title: str, choices: tuple[Choice, ...]) -> str:
    answer = await ctx.ask(Question(text, choices, title))
    return next(iter(answer.choices), answer.text.strip().lower()) if answer else ""


def _table(title: str, choices: tuple[Choice, ...]) -> Display:
    return Display("table", rows=((title, ""), *((c.label, c.description) for c in choices)))


def _served(ctx: Context) -> dict[str, ModelChoice]:
    providers = ctx.registry.all(Provider).values()
    choices = (ModelChoice(p.name, model, "") for p in providers for model in p.models)
    return {_name(ctx, choice): choice for choice in choices}


def _name(ctx: Context, choice: ModelChoice) -> str:
    """The shortest name that means this model whichever is in use."""
    first = next(iter(ctx.registry.all(Provider).values()))
    plain = choice.provider == first.name and choice.model in first.models
    return choice.model.id if plain else f"{choice.provider}:{choice.model.id}"


def _about(ctx: Context, choice: ModelChoice) -> str:
    models = ctx.get(Models)
    facts = [_("{size} context").format(size=short(choice.model.context_window))]
    facts += [_("images")] if choice.model.images else []
    given, made = (
        _amount(ctx, models.price(u, choice)) for u in (Usage(miss=10**6), Usage(output=10**6))
    )
    if given:
        facts.append(_("now {given} in, {made} out per 1M tokens").format(given=given, made=made))
    return " · ".join(facts)


def _amount(ctx: Context, usage: Usage) -> str:
    if (cost := ctx.find(Cost)) and (usage.usd, usage.cny) != (None, None):
        return cost.format(usage)
    return "" if usage.usd is None else f"${usage.usd:.4f}"


def _level(choice: ModelChoice) -> str:
    return "off" if choice.effort == "none" else choice.effort


def _now(ctx: Context) -> str:
    choice = ctx.get(Models).choose()
    text = _("This session now uses {model}, effort {effort}.")
    return text.format(model=_name(ctx, choice), effort=_level(choice))
