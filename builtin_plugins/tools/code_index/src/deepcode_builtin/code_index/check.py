"""What `deepcode doctor` says of the code index."""

from tree_sitter import QueryError

from deepcode_builtin.code_index.index import location
from deepcode_builtin.code_index.parsing import GRAMMARS, load
from deepcode_sdk import Context
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator

_ = translator(__file__)


async def run(ctx: Context) -> list[Finding]:
    findings = []
    for grammar in dict.fromkeys(GRAMMARS.values()):
        try:
            load(grammar)
        except (ImportError, ValueError, QueryError) as error:
            text = _("The grammar for {name} does not load: {error}")
            text = text.format(name=grammar.module, error=error)
            findings.append(Finding("error", text, _("Install DeepCode again.")))
    if not (path := location(ctx)).exists():
        return [*findings, Finding("ok", _("It is built when it is first used."))]
    text = _("{size} MB. It is safe to delete.").format(size=f"{path.stat().st_size / 1e6:.1f}")
    return [*findings, Finding("ok", text, source=str(path))]
