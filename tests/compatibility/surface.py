"""Lists all that programs and scripts may rely on: `python tests/compatibility/surface.py`.

A line may be added to `surface.txt`. One that has been released may change only in a way that
keeps its callers working, as by a new argument with a default.
"""

import ast
import runpy
from importlib import import_module
from pathlib import Path

import click

import deepcode
from deepcode_sdk import App, Subcommand
from deepcode_sdk.hosting import hookspecs

SNAPSHOT = Path(__file__).with_name("surface.txt")
REFERENCE = runpy.run_path(str(Path(__file__).parents[2] / "docs/reference/generate.py"))


def python():
    yield from (f"deepcode.{name}" for name in deepcode.__all__)
    for module in REFERENCE["modules"]():
        yield from (f"{module}.{name}" for name in import_module(module).__all__)
    for entry in REFERENCE["entries"]():
        head, *members = REFERENCE["outline"](entry.node)
        yield f"{entry.module}: {head}"
        members = (line.strip() for line in members if not line.lstrip().startswith('"""'))
        yield from (f"{entry.module}: {entry.node.name} > {line}" for line in members)
    for node in REFERENCE["tree"](hookspecs.__name__).body:
        if (
            isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and node.name in hookspecs.RULES
        ):
            yield f"hook: {REFERENCE['signature'](node)}"


def flags(name, command):
    options = (option for option in command.params if isinstance(option, click.Option))
    yield f"command: {name}"
    yield from (f"command: {name} {flag}" for o in options for flag in o.opts + o.secondary_opts)
    if isinstance(command, click.Group):
        context = click.Context(command, obj=App())
        for inner in command.list_commands(context):
            yield from flags(f"{name} {inner}", command.get_command(context, inner))


def surface():
    app = App()
    lines = [*python(), *flags("deepcode", app.command())]
    for _, item in app.hooks.declared("deepcode_cli"):
        lines += flags(f"deepcode {item.name}", item.load()) if isinstance(item, Subcommand) else ()
    lines += sorted(f"setting: {key}" for key in app.settings().declared)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    SNAPSHOT.write_text(surface())
