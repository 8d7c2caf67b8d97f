"""What all providers share on the way to a model: retries, the stall deadline, certificates."""

from deepcode_sdk import Context, ModelError, Retry, Setting, hookimpl, lazy
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator

_ = translator(__file__)


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting(
            "maxRetries",
            int,
            8,
            "How often a request is repeated after a busy service or a broken connection.",
            ("DEEPCODE_MAX_RETRIES",),
        ),
        Setting(
            "stallTimeoutSeconds",
            float,
            300,
            "A reply that makes no progress for this long is tried again. 0 waits for ever.",
            ("DEEPCODE_STALL_TIMEOUT_SECONDS",),
        ),
        Setting("caFile", str, "", "A PEM file of more certificate authorities to trust."),
    ]


@hookimpl
def deepcode_contributions() -> list[Check]:
    return [Check("network", _("Network"), lazy("deepcode_builtin.transport.check:run"))]


@hookimpl
def deepcode_request_failed(ctx: Context, error: ModelError, attempt: int) -> Retry | None:
    from deepcode_builtin.transport.retries import advise

    return advise(error, attempt, ctx.settings["maxRetries"])
