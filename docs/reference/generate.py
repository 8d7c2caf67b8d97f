"""Writes the pages of this folder from the source: `python docs/reference/generate.py`."""

import ast
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import deepcode_sdk
from deepcode_builtin.config import reference
from deepcode_builtin.worker import border
from deepcode_kernel.settings import KERNEL_SETTINGS
from deepcode_sdk.hosting import hookspecs

NOTE = "Generated from the code by `python docs/reference/generate.py`. Edit the docstrings."
RULES = {
    "declare": "Lists, joined; the first of a name counts",
    "all": "Every plugin is called",
    "collect": "The answers are joined",
    "chain": "Each answer is the next plugin's `{}`",
    "first": "The first answer counts",
    "strictest": "The strictest answer counts",
    "observe": "Nobody waits for it",
}
OF_HOOKS = {"declarations": "Declarations", "values": "Values", "protocol": "Commands and events"}
Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


class Entry(NamedTuple):
    """A class or function that `module` exports and `home` defines."""

    module: str
    home: str
    node: Definition


@cache
def tree(module: str) -> ast.Module:
    return ast.parse(inspect.getsource(import_module(module)))


def modules() -> list[str]:
    inner = (info.name for info in pkgutil.iter_modules(deepcode_sdk.__path__, "deepcode_sdk."))
    return ["deepcode_sdk", *sorted(name for name in inner if "._" not in name)]


def entries() -> Iterator[Entry]:
    """Each exported class and function, once."""
    seen = set()
    for name in modules():
        module = import_module(name)
        for label in getattr(module, "__all__", ()):
            home = getattr(getattr(module, label), "__module__", None) or ""
            if home.startswith("deepcode_") and (home, label) not in seen:
                seen.add((home, label))
                nodes = [node for node in definitions(tree(home)) if node.name == label]
                yield from (Entry(name, home, node) for node in nodes[-1:])  # after its overloads
    for home, label in ("deepcode_kernel.log", "Log"), ("deepcode_kernel.registry", "Registry"):
        nodes = [node for node in definitions(tree(home)) if node.name == label]
        yield Entry("deepcode_sdk", home, nodes[0])  # not exported, but reached through `ctx`


def definitions(parent: ast.Module | Definition) -> list[Definition]:
    found = (node for node in parent.body if isinstance(node, Definition))
    return [node for node in found if not node.name.startswith("_")]


def is_service(node: Definition) -> bool:
    return isinstance(node, ast.ClassDef) and "Protocol" in map(ast.unparse, node.bases)


def undocumented() -> list[str]:
    """The hooks, modules, exports and methods of services that have no docstring."""
    named = {f"hook {node.name}": node for node in definitions(tree(hookspecs.__name__))}
    for entry in entries():
        label = f"{entry.home}.{entry.node.name}"
        members = definitions(entry.node) if is_service(entry.node) else ()
        named |= {label: entry.node, **{f"{label}.{node.name}": node for node in members}}
    lacking = [name for name in modules() if not ast.get_docstring(tree(name))]
    return lacking + [label for label, node in named.items() if not ast.get_docstring(node)]


def signature(node: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    start = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{start} {node.name}({ast.unparse(node.args)}){returns}"


def outline(node: Definition) -> Iterator[str]:
    """A definition without its code. The docstrings of its members stay with them."""
    if not isinstance(node, ast.ClassDef):
        yield signature(node)
        return
    bases = ", ".join(map(ast.unparse, node.bases))
    yield f"class {node.name}({bases}):" if bases else f"class {node.name}:"
    for index, item in enumerate(node.body):
        text = None
        if isinstance(item, ast.AnnAssign) and not ast.unparse(item.target).startswith("_"):
            yield f"    {field(item)}"
        elif index and isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant):
            text = inspect.cleandoc(str(item.value.value))
        elif isinstance(item, ast.FunctionDef) and item.name == "__init__":
            yield f"    {signature(item)}"
            if names := ", ".join(dict.fromkeys(attributes(item))):
                yield f"        # Attributes: {names}"
        elif isinstance(item, ast.FunctionDef | ast.AsyncFunctionDef) and item.name[0] != "_":
            yield from (f"    @{ast.unparse(mark)}" for mark in item.decorator_list)
            yield f"    {signature(item)}"
            text = ast.get_docstring(item)
        if text:
            yield textwrap.indent(f'"""{text}"""', " " * 8)


def attributes(initialiser: ast.FunctionDef) -> Iterator[str]:
    for node in ast.walk(initialiser):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from [node.attr] if node.attr[0] != "_" else []


def field(node: ast.AnnAssign) -> str:
    default = node.value
    if isinstance(default, ast.Call) and ast.unparse(default.func) == "field":
        given = (word.value for word in default.keywords if word.arg in ("default", "factory"))
        default = next(given, None)
    start = f"{ast.unparse(node.target)}: {ast.unparse(node.annotation)}"
    return f"{start} = {ast.unparse(default)}" if default else start


def section(node: Definition, note: str = "") -> str:
    code = "\n".join(outline(node))
    parts = f"### `{node.name}`", f"```python\n{code}\n```", prose(node), note
    return "\n\n".join(filter(None, parts))


def prose(node: ast.Module | Definition) -> str:
    return ast.get_docstring(node) or ""


def in_a_worker(name: str) -> str:
    """For a hook, or for a kind of declaration."""
    if crossing := border.HOOKS.get(name) or border.KINDS.get(name):
        return f"needs `{crossing.capability}`" if crossing.capability else "yes"
    return "yes" if name in (*border.DECLARING, *border.FIXED) else "only with `--trusted`"


def hooks_page() -> Iterator[str]:
    yield from ("# Hooks", NOTE, prose(tree(hookspecs.__name__)))
    yield (
        "Mark each with `@hookimpl`. Plugins are called by phase (`tryfirst=True`, the rest,"
        " `trylast=True`), then built-in ones first, then by name. If a *vital* hook fails, so does"
        " what called it; any other failure costs one warning. [Workers](../plugin-workers.md)"
        " explains the last column."
    )
    nodes = [node for node in definitions(tree(hookspecs.__name__)) if node.name in hookspecs.RULES]
    rows = ["| Hook | Answers | In a worker |", "|---|---|---|"]
    for node in nodes:
        rule = hookspecs.RULES[node.name]
        how = RULES[rule.combine].format(rule.carries) + ". Vital" * rule.vital
        rows.append(f"| [`{node.name}`](#{node.name}) | {how} | {in_a_worker(node.name)} |")
    yield from ("\n".join(rows), "## Each hook", "`d.` and `v.` mark names of `deepcode_sdk`.")
    yield from map(section, nodes)
    for home, title in OF_HOOKS.items():
        yield from (f"## {title}", prose(tree(f"deepcode_kernel.{home}")))
        for entry in (entry for entry in entries() if entry.home == f"deepcode_kernel.{home}"):
            note = f"From `{entry.module}`."
            if home == "declarations" and isinstance(entry.node, ast.ClassDef):
                note += f" In a worker: {in_a_worker(entry.node.name)}."
            yield section(entry.node, note)


def services_page() -> Iterator[str]:
    elsewhere = {f"deepcode_kernel.{home}" for home in OF_HOOKS}
    rest = [entry for entry in entries() if entry.home not in elsewhere]
    yield from ("# Services and helpers", NOTE)
    yield (
        "A service is a `Protocol` that one plugin provides and others get with `ctx.get(Name)`, or"
        " `ctx.find(Name)` if it may be absent. Some protocols below are only what a service"
        " returns. A plugin in a [worker](../plugin-workers.md) has no services but its own."
    )
    rows = ["| Protocol | Module | For |", "|---|---|---|"]
    for entry in (entry for entry in rest if is_service(entry.node)):
        summary = " ".join(prose(entry.node).split("\n\n")[0].split()).replace("|", "\\|")
        link = f"[`{entry.module}`](#{entry.module.replace('.', '')})"
        rows.append(f"| `{entry.node.name}` | {link} | {summary} |")
    yield "\n".join(rows)
    for name in modules():
        if own := [entry.node for entry in rest if entry.module == name]:
            yield from (f"## `{name}`", prose(tree(name)), *map(section, own))


def settings_page() -> Iterator[str]:
    app = deepcode_sdk.App()
    own = [
        s for name, s in app.hooks.declared("deepcode_settings") if app.plugins.info[name].builtin
    ]
    yield from ("# Settings", NOTE.replace("docstrings", "declarations"))
    yield "[Settings](../settings.md) explains the files and their layers."
    yield reference.markdown([*KERNEL_SETTINGS, *own]).strip()


def pages() -> dict[Path, str]:
    made = {"hooks.md": hooks_page(), "services.md": services_page()}
    made["settings.md"] = settings_page()
    return {Path(__file__).with_name(name): "\n\n".join(p) + "\n" for name, p in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
