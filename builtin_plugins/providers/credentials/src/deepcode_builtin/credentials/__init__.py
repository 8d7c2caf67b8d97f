"""Finds the API key, saves secrets, and keeps them out of what the model and the log see."""

from deepcode_sdk import (
    Call,
    Context,
    Prompt,
    Service,
    Setting,
    Subcommand,
    ToolResult,
    hookimpl,
    lazy,
)
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Credentials, lazy("deepcode_builtin.credentials.keeper:for_session"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    variables = ("DEEPSEEK_AUTH_TOKEN", "DEEPSEEK_API_KEY")
    return [
        Setting("apiKey", str, "", "The DeepSeek API key.", variables, secret=True),
        Setting(
            "longToken",
            str,
            "",
            "A token from `deepcode setup-token`, in place of the key.",
            ("DEEPCODE_LONG_TOKEN",),
            secret=True,
        ),
        Setting("apiKeyHelper", str, "", "A shell command that prints the DeepSeek API key."),
        Setting(
            "apiKeyHelperTtlMs",
            int,
            300_000,
            "For how many milliseconds the key from apiKeyHelper is used.",
            ("DEEPCODE_API_KEY_HELPER_TTL_MS",),
        ),
        Setting(
            "credentialStore",
            str,
            "auto",
            "Where secrets are saved: auto prefers the system's keyring to a private file.",
            ("DEEPCODE_CREDENTIAL_STORE",),
            ("auto", "file"),
        ),
    ]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy("deepcode_builtin.credentials.setup_token:command")
    return [Subcommand("setup-token", "Print a token for CI, to use as DEEPCODE_LONG_TOKEN.", load)]


@hookimpl
def deepcode_contributions() -> list[Check]:
    return [Check("key", _("API key"), lazy("deepcode_builtin.credentials.check:run"))]


@hookimpl(trylast=True)
def deepcode_user_input(ctx: Context, prompt: Prompt) -> Prompt:
    from deepcode_builtin.credentials.masking import masked

    return masked(prompt, ctx.get(Credentials).mask)


@hookimpl
def deepcode_prepare_call(ctx: Context, call: Call) -> None:
    from deepcode_builtin.credentials.masking import refuse_masks

    refuse_masks(ctx, call)


@hookimpl(trylast=True)
def deepcode_after_call(ctx: Context, result: ToolResult) -> ToolResult:
    from deepcode_builtin.credentials.masking import masked

    return masked(result, ctx.get(Credentials).mask)
