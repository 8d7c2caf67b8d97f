"""The `auto` mode: a fast model answers for the user where the rules leave a call open."""

from deepcode_sdk import Call, Context, Mode, Setting, Verdict, hookimpl
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions, Reviewer

_ = translator(__file__)


@hookimpl
def deepcode_modes() -> list[Mode]:
    return [Mode("auto", _("Let a fast model decide what needs your approval."), "review")]


@hookimpl
def deepcode_settings() -> list[Setting]:
    def notes(name: str, description: str) -> Setting:
        return Setting(f"autoMode.{name}", list, [], description, accumulate=True, claude=True)

    return [
        notes("allow", "What auto mode should allow, in plain words."),
        notes("soft_deny", "What auto mode should ask about, in plain words."),
        notes("hard_deny", "What auto mode should deny, in plain words."),
        notes("environment", "Facts for auto mode, such as which hosts are yours."),
        Setting("autoMode.model", str, "haiku", "The model that judges; by default the fastest."),
        Setting(
            "autoMode.fallback", str, "ask", "What a failed review means.", choices=("ask", "deny")
        ),
        Setting("autoMode.timeoutSeconds", float, 20, "A review that takes longer has failed."),
    ]


@hookimpl
def deepcode_contributions() -> list[Reviewer]:
    return [Reviewer("auto", _review, rank=90)]


async def _review(ctx: Context, call: Call, verdict: Verdict) -> Verdict | None:
    if ctx.get(Permissions).mode.otherwise != "review":
        return None
    from deepcode_builtin.auto.classifier import classify

    return await classify(ctx, call, verdict)
