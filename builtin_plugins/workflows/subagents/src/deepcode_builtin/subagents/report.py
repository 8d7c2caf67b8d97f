"""`/agents`, and what `deepcode doctor` says of agents."""

from deepcode_builtin.subagents import team_of
from deepcode_builtin.subagents.catalogue import Kind
from deepcode_sdk import Context, Display, Prompt, components
from deepcode_sdk.components import Component
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
_DESCRIPTION_CHARS = 80


async def command(ctx: Context, arguments: str) -> Display | Prompt:
    catalogue, (word, _space, wish) = team_of(ctx).look_again(), arguments.strip().partition(" ")
    if word == "new" and (wish or not catalogue.find(word)):
        return Prompt(f"{prompt_file(__file__, 'new.md')}\n\n{wish or '(Ask me.)'}")
    if word:
        return _detail(ctx, catalogue.get(arguments.strip()))
    header = (_("Agent"), _("From"), _("Model"), _("Description"))
    rows = [
        (name, kind.scope, kind.head.text("model") or "inherit", _short(kind.description))
        for name, kind in catalogue.kinds.items()
    ]
    for skipped in (each for each in catalogue.found.skipped if each.fault):
        ctx.notify(f"{skipped.path}: {skipped.reason}")
    return Display("table", rows=(header, *rows))


async def check(ctx: Context) -> list[Finding]:
    return components.findings(team_of(ctx).look_again().found)


def _short(text: str) -> str:
    return text[:_DESCRIPTION_CHARS] + "…" * bool(text[_DESCRIPTION_CHARS:])


def _detail(ctx: Context, kind: Kind) -> Display:
    document = kind.read(ctx)
    where = kind.source.path if isinstance(kind.source, Component) else kind.scope
    keys = (key for key in document.fields if key not in ("name", "prompt") and document.text(key))
    fields = "\n".join(f"{key}: {document.text(key)}" for key in keys)
    return Display("text", f"{fields}\n\n{document.body}".strip(), f"{kind.name} ({where})")
