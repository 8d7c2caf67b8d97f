"""Chooses the model and its effort."""

from deepcode_sdk import Option, Service, Setting, hookimpl, lazy
from deepcode_sdk.models import EFFORTS, Models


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
            ("DEEPSEEK_MODEL",),
            sticky=True,
        ),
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
    ]
