"""An optional second model that reviews risky calls in every mode. It can only tighten."""

from deepcode_sdk import Call, Context, Setting, Verdict, hookimpl


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting("guardian.enabled", bool, False, "Have a second model review risky calls."),
        Setting("guardian.model", str, "haiku", "The guardian's model; by default the fastest."),
        Setting(
            "guardian.timeoutSeconds", float, 60, "After this long, the user is asked instead."
        ),
    ]


@hookimpl
async def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    # The top session judges its children's calls too.
    if ctx.parent or not ctx.settings["guardian.enabled"]:
        return None
    from deepcode_builtin.guardian.review import review

    return await review(ctx, call)


@hookimpl
def deepcode_user_input(ctx: Context) -> None:
    if ctx.log.recall("guardianRefusals"):
        ctx.log.remember("guardianRefusals", 0)
