"""Makes slash commands of the Markdown files in `commands` folders. They run as skills do."""

from deepcode_sdk import Context, Needs, hookimpl, lazy
from deepcode_sdk.doctor import Check, Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.skills import SkillFiles, Skills
from deepcode_sdk.trust import ProjectFiles

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Skills)]


@hookimpl
def deepcode_contributions() -> list[SkillFiles | ProjectFiles | Check]:
    items = lazy("deepcode_sdk.components:trust_items")
    return [
        SkillFiles("commands"),
        ProjectFiles("commands", lambda settings: items(settings, "commands")),
        Check("commands", _("Custom commands"), _check),
    ]


async def _check(ctx: Context) -> list[Finding]:
    from deepcode_sdk.components import Bundle, find, findings

    return findings(find(ctx.settings, "commands", ctx.registry.all(Bundle).values()))
