"""Chooses the model and its effort."""

import re

from deepcode_sdk import (
    Context,
    ModelError,
    Option,
    Rebase,
    Retry,
    Service,
    Setting,
    SlashCommand,
    hookimpl,
    lazy,
)
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import EFFORTS, Models

_ = translator(__file__)
MODEL_VARIABLE = "DEEPSEEK_MODEL"
_THINKING = ("adaptive", "enabled", "disabled")


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Models, lazy("deepcode_builtin.models.chooser:Chooser"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting(
            "model",
            str,
            "",
            "The model: an id, an alias or provider:id. By default, deepseek-flash.",
            (MODEL_VARIABLE,),
            sticky=True,
        ),
        Setting("fallbackModel", str, "", "The model to switch to when the service stays busy."),
        Setting("default_model", str, "", "Used in place of model, where that is not set."),
        Setting(
            "effortLevel",
            str,
            "high",
            "How hard the model thinks.",
            ("DEEPCODE_EFFORT_LEVEL",),
            tuple(EFFORTS),
            claude=True,
            sticky=True,
        ),
        Setting(
            "alwaysThinkingEnabled",
            bool,
            None,
            "true keeps thinking on unless this run turns it off; false makes off the default.",
            claude=True,
        ),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [
        Option(("--model",), "The model: flash, pro, or an id.", setting="model", metavar="NAME"),
        Option(
            ("--effort",),
            "How hard it thinks: off, low, medium, high, xhigh or max.",
            setting="effortLevel",
            metavar="LEVEL",
        ),
        Option(
            ("--fallback-model",),
            "Switch to this model when the service stays busy.",
            setting="fallbackModel",
            metavar="NAME",
        ),
        Option(("--thinking",), "Turn thinking on or off.", choices=_THINKING),
        Option(("--max-thinking-tokens",), "0 turns thinking off; more turns it on.", metavar="N"),
        Option(("--betas",), "Ignored: they are Anthropic's.", metavar="LIST"),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    model = lazy("deepcode_builtin.models.switching:model")
    effort = lazy("deepcode_builtin.models.switching:effort")
    return [
        SlashCommand("model", _("Choose the model"), model, _("[NAME]"), rank=12),
        SlashCommand(
            "effort", _("Choose how hard the model thinks"), effort, _("[LEVEL]"), rank=20
        ),
    ]


@hookimpl
def deepcode_contributions() -> list[Check]:
    return [Check("model", _("Model"), lazy("deepcode_builtin.models.check:run"))]


@hookimpl(trylast=True)
def deepcode_session_start(ctx: Context) -> None:
    if ctx.log.epoch and not ctx.parent:
        from deepcode_builtin.models.switching import warn_of_resumed_switch

        warn_of_resumed_switch(ctx)


@hookimpl
def deepcode_before_step(ctx: Context) -> list[Rebase]:
    if not any(message.images for message in ctx.log.messages):
        return []
    from deepcode_builtin.models.pictures import thin_out

    return thin_out(ctx)


@hookimpl
def deepcode_request_failed(
    ctx: Context, error: ModelError, attempt: int, purpose: str
) -> Retry | None:
    if purpose == "step" and error.kind == "busy" and ctx.settings["fallbackModel"]:
        from deepcode_builtin.models.switching import fall_back

        return fall_back(ctx, attempt)
    about_images = re.search(r"\bimages?\b|image_url|multimodal", str(error), re.IGNORECASE)
    if not (purpose == "step" and error.kind == "request" and about_images):
        return None
    from deepcode_builtin.models.pictures import drop_refused

    return drop_refused(ctx)
