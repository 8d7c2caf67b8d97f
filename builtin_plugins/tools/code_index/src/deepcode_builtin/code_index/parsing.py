"""Finds the definitions, names and calls in one file, with tree-sitter.

In `queries/`, `@name` is a definition's name and `@owner` the type that it belongs to, if it is
written outside that type. The match's other capture spans the definition, and gives its kind.
Below the line `; Uses`, `@use` is any name, and `@call` one that is called.
"""

import time
from collections import defaultdict
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from deepcode_sdk.text import gist

MAX_SIGNATURE_CHARS = 200
MAX_NAME_CHARS = 500
MAX_DEPTH = 2_000  # queries slow down with the square of a tree's depth
MAX_SECONDS = 3  # for one file's queries, which a long run of stray brackets would stall
LANGUAGES = "Python, JavaScript, TypeScript, Go, Rust, Java, C and C++"
_TYPES = ("class", "struct", "interface", "trait", "impl", "enum")
_DECLARATORS = ("function_declarator", "pointer_declarator", "reference_declarator")


class Grammar(NamedTuple):
    module: str
    queries: tuple[str, ...]
    function: str = "language"


class Symbol(NamedTuple):
    """`line` has the name. `first` and `last` bound the whole definition."""

    name: str
    qualified: str
    kind: str
    line: int
    first: int
    last: int
    signature: str


class Parsed(NamedTuple):
    """`uses` and `calls` give the lines of each name. A `broken` file has syntax errors."""

    symbols: list[Symbol]
    uses: dict[str, list[int]]
    calls: dict[str, list[int]]
    broken: bool


_SCRIPT = ("script", "typescript")
GRAMMARS = {
    extension: grammar
    for extensions, grammar in {
        ".py .pyi .pyw": Grammar("python", ("python",)),
        ".js .jsx .mjs .cjs": Grammar("javascript", ("script", "javascript", "jsx")),
        ".ts .mts .cts": Grammar("typescript", _SCRIPT, "language_typescript"),
        ".tsx": Grammar("typescript", (*_SCRIPT, "jsx"), "language_tsx"),
        ".go": Grammar("go", ("go",)),
        ".rs": Grammar("rust", ("rust",)),
        ".java": Grammar("java", ("java",)),
        ".c": Grammar("c", ("c",)),
        ".h .cc .cpp .cxx .hh .hpp .hxx": Grammar("cpp", ("c", "cpp")),
    }.items()
    for extension in extensions.split()
}


def grammar_of(path: str) -> Grammar | None:
    return GRAMMARS.get(path[path.rfind(".") :].lower())


@cache
def load(grammar: Grammar) -> tuple[Language, Query, Query]:
    """The language, and its queries for definitions and for uses."""
    language = Language(getattr(import_module(f"tree_sitter_{grammar.module}"), grammar.function)())
    files = (Path(__file__).with_name("queries") / f"{name}.scm" for name in grammar.queries)
    halves = [file.read_text("utf-8").partition("; Uses")[::2] for file in files]
    definitions, uses = (Query(language, "".join(half)) for half in zip(*halves, strict=True))
    return language, definitions, uses


def parse(grammar: Grammar, text: str) -> Parsed:
    language, *queries = load(grammar)
    source = text.encode()
    root = Parser(language).parse(source).root_node
    defining, using = cursors = [QueryCursor(query) for query in queries]
    for cursor in cursors:
        cursor.set_max_start_depth(MAX_DEPTH)
    deadline = time.thread_time() + MAX_SECONDS

    def late(_offset: int) -> bool:
        return time.thread_time() > deadline

    definitions: dict[int, dict[str, list[Node]]] = {}
    for _pattern, captures in defining.matches(root, progress_callback=late):
        # Of two patterns for one name, the one for the variable says less.
        known = definitions.get(start := captures["name"][0].start_byte)
        if known is None or "variable" in known:
            definitions[start] = captures
    symbols = _symbols(source, [definitions[start] for start in sorted(definitions)])
    names = using.captures(root, progress_callback=late)
    uses, calls = (_lines(source, names.get(role, [])) for role in ("use", "call"))
    return Parsed(symbols, uses, calls, root.has_error)


def _lines(source: bytes, nodes: list[Node]) -> dict[str, list[int]]:
    lines: dict[bytes, set[int]] = defaultdict(set)
    for node in nodes:
        lines[source[node.start_byte : node.end_byte]].add(node.start_point[0] + 1)
    return {name.decode(errors="replace"): sorted(found) for name, found in lines.items() if name}


def _symbols(source: bytes, definitions: list[dict[str, list[Node]]]) -> list[Symbol]:
    def text(start: int, end: int) -> str:
        return source[start : min(end, start + 4 * MAX_NAME_CHARS)].decode(errors="replace")

    symbols: list[Symbol] = []
    around: list[tuple[Node, Symbol]] = []
    for captures in definitions:
        named, owner = captures.pop("name")[0], captures.pop("owner", None)
        ((kind, (node, *_)),) = captures.items()
        node = _with_body(node)
        while around and (around[-1][0].end_byte <= named.start_byte or around[-1][0] == node):
            around.pop()
        parent = around[-1][1] if around else None
        if kind == "function" and (owner or (parent and parent.kind in _TYPES)):
            kind = "method"
        scopes = [parent.qualified] if parent else []
        scopes += [text(*each.byte_range) for each in owner or ()]
        # C++ writes the owner into the name: `Cart<T>::total`.
        parts = [part.partition("<")[0] for part in text(*named.byte_range).split("::")]
        body = node.child_by_field_name("body")
        end = body and body.prev_sibling
        while end and end.is_extra and end.prev_sibling:  # a comment
            end = end.prev_sibling
        head = text(node.start_byte, (end or node).end_byte)
        signature = gist(head if body else head.partition("\n")[0], MAX_SIGNATURE_CHARS)
        # A node that takes in its line break, as a macro does, ends in column 0 of the next line.
        first, last = node.start_point[0] + 1, node.end_point[0] + bool(node.end_point[1])
        qualified = ".".join([*scopes, *parts])[-MAX_NAME_CHARS:]
        line = named.start_point[0] + 1
        symbols.append(Symbol(parts[-1], qualified, kind, line, first, last, signature))
        around.append((node, symbols[-1]))
    return symbols


def _with_body(node: Node) -> Node:
    """In C, any number of `*` and `&` lie between a function's declarator and its definition."""
    while node.type in _DECLARATORS and node.parent:
        node = node.parent
    return node
