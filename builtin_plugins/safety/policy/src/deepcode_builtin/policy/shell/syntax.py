"""Finds every simple command in a command line, with the folder that it would run in.

The grammar is not bash's own. Wherever the two are known to differ, the line is `Unclear`.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from deepcode_builtin.policy.shell.words import Unknown, Word, destination, expand, quoted

MAX_COMMANDS = 2_000
MAX_FOLDERS = 8
MAX_LOOP_VALUES = 200
_GAP = re.compile(rb"(?:\\\n)*[ \t](?:[ \t]|\\\n)*")
_HIDDEN = re.compile(r"`|\$[({\[]")
_PLAIN_EXPANSION = re.compile(r"\$\{#?\w+(?:(?::?[-+?]|[#%/^,])[^`]*|:\d+(?::\d+)?)?\}")
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_GROUPS = (
    *("program", "pipeline", "compound_statement", "do_group", "negated_command", "subshell"),
    *("if_statement", "elif_clause", "else_clause", "case_statement", "case_item"),
    *("while_statement", "variable_assignments", "command_substitution", "process_substitution"),
)
Folders = frozenset[str]
"""Where the shell may be. An empty string stands for a place that cannot be known."""


class Command(NamedTuple):
    """`feeder` is the command whose output it reads. One that is `odd` is syntax that can run code
    or give a secret away, such as arithmetic on variables; its only word is that syntax."""

    words: tuple[Word, ...]
    cwd: str
    assignments: tuple[Word, ...] = ()
    redirects: tuple[tuple[str, Word], ...] = ()
    feeder: "Command | None" = None
    odd: bool = False


class Unclear(Exception):
    """The shell might read the line in another way."""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


class Walk:
    def __init__(self, line: str) -> None:
        self.source, self.clear = line.encode(errors="replace"), True
        self.commands: list[Command] = []
        self._variables = {"HOME": os.path.expanduser("~")}
        self._feeder: Command | None = None
        self._steps = 0

    def parse(self, cwd: str) -> tuple[list[Command], bool]:
        """The commands that were found, and whether they are surely all."""
        root = _parser().parse(self.source).root_node
        try:
            self.statement(root, frozenset([cwd]))
        except (Unclear, RecursionError):
            return self.commands, False
        return self.commands, self.clear and not root.has_error and not self.misreads(root)

    def misreads(self, root: Node) -> bool:
        """The grammar skips some characters that are part of a word to the shell."""
        for match in re.finditer(rb"[\0\r\v\f]|\\[ \t]|(?<=[^\s|&;])\\\n(?=\S)", self.source):
            node = root.descendant_for_byte_range(match.start(), match.end())
            kinds = ("raw_string", "string", "string_content", "word", "comment", "heredoc_body")
            if node is None or node.type not in (*kinds, "heredoc_content", "regex"):
                return True
        # It also starts a comment in the middle of a word.
        for match in re.finditer(rb"(?<=[^\s;&|(])#|(?<=\\.)#", self.source, re.DOTALL):
            node = root.descendant_for_byte_range(match.start(), match.end())
            if node and node.type == "comment" and node.start_byte == match.start():
                return True
        return False

    def statement(
        self, node: Node, here: Folders, redirects: Sequence[Node] = ()
    ) -> tuple[Folders, Folders]:
        """Returns where the shell is if the statement succeeds, and where in any case."""
        self._steps += 1
        if max(self._steps // 4, len(self.commands)) > MAX_COMMANDS:
            raise Unclear
        here = here if len(here) <= MAX_FOLDERS else frozenset([""])
        children = [child for child in node.named_children if child.type != "comment"]
        if node.type == "redirected_statement":
            own = [child for child in children if child.type in _REDIRECTS]
            if children[0].type not in _REDIRECTS:
                self.clear &= len(own) == len(children) - 1
                return self.statement(children[0], here, [*own, *redirects])
            return self._simple([*children, *redirects], here)
        if node.type == "command":
            return self._simple([*node.children, *redirects], here)
        # The grammar hangs a redirect on the whole chain, and the shell on its last command.
        if node.type == "list" and len(children) == 2:
            passed, left = self.statement(children[0], here)
            both = any(child.type == "&&" for child in node.children)
            done, right = self.statement(children[1], passed if both else left, redirects)
            return done if both else done | passed, left | right
        if node.type == "pipeline":
            for child in children:
                count = len(self.commands)
                here |= self.statement(child, here, redirects if child == children[-1] else ())[1]
                plain = child.type in ("command", "redirected_statement") and self.commands[count:]
                self._feeder = self.commands[-1] if plain else None
            self._feeder = None
            return here, here
        self._feeder = None
        if redirects:
            self.clear &= not any(item.type not in _REDIRECTS for item in self._spread(redirects))
            here |= self._simple(redirects, here)[1]
        after = self._compound(node, children, here)
        return after, after

    def _compound(self, node: Node, children: list[Node], here: Folders) -> Folders:
        if node.type in ("for_statement", "while_statement", "c_style_for_statement"):
            return self._loop(node, children, here)
        if node.type in ("variable_assignment", "declaration_command", "unset_command"):
            exports = node.children[0].type == "export" and all(
                child.type == "variable_assignment" for child in children
            )
            if node.type == "variable_assignment" or exports:
                self._simple(children if exports else [node], here)
                if not exports and _always_runs(node):
                    self._learn(self.commands[-1].assignments[0])
            else:
                self._variables.clear()
                self._odd(node, here)
        elif node.type == "test_command":
            self._test(node, here)
        elif node.type in _GROUPS and not self._text(node).startswith("(("):
            after = here
            for child in children:
                after |= self.statement(child, after)[1]
            apart = node.type in ("subshell", "command_substitution", "process_substitution")
            return here if apart else after
        elif node.type in ("function_definition", "ERROR"):
            self._odd(node, here)
            for child in children:
                self.statement(child, here | {""})
        elif node.type == "compound_statement":
            self._odd(node, here)
        else:
            self._word(node, here)
        return here

    def _learn(self, assignment: Word) -> None:
        """A value is certain if nothing else in the line could be setting the variable."""
        name, _, value = assignment.text.partition("=")
        if assignment.known and re.fullmatch(r"[A-Za-z]\w*", name) and "~" not in value:
            mentions = re.findall(rf"(?<![\w$/.-])(?<!\$\{{){name}\b".encode(), self.source)
            if len(mentions) == 1:
                self._variables[name] = value

    def _loop(self, node: Node, children: list[Node], here: Folders) -> Folders:
        """A loop over known values is unrolled, so that `cat "$f"` names real files."""
        name, values, body = "", list[str](), children
        if node.type == "for_statement":
            name, body = self._text(children[0]), children[-1:]
            words = [self._word(child, here) for child in children[1:-1]]
            values = [value for word in words for cwd in here for value in expand(word, cwd)]
            self.commands.append(Command((), "", (Word(f"{name}=", f"{name}="),)))
        else:
            self._variables = {k: v for k, v in self._variables.items() if k == "HOME"}
            if node.type == "c_style_for_statement":
                self._odd(node, here)
                body = children[-1:]
        if len(values) > MAX_LOOP_VALUES or not values or "" in here:
            values = [Unknown()]
        start = here
        for value in values:
            self._variables.pop(name, None)
            if not isinstance(value, Unknown):
                self._variables[name] = value
            for child in body:
                here |= self.statement(child, here)[1]
        self._variables.pop(name, None)
        if here != start and "" not in here:  # each round may take the shell further
            return self._loop(node, children, here | {""})
        return here

    def _simple(self, nodes: Sequence[Node], here: Folders) -> tuple[Folders, Folders]:
        feeder, self._feeder = self._feeder, None
        words, assignments, redirects, later = [], [], [], []
        pieces = sorted(self._spread(nodes), key=lambda node: node.start_byte)
        for before, node in pairwise(pieces):
            gap = self.source[before.end_byte : node.start_byte]
            if before.type not in _REDIRECTS and (gap or node.type not in _REDIRECTS):
                self.clear &= bool(_GAP.fullmatch(gap))
            elif before.type == "file_redirect":
                self.clear &= b"\n" not in gap.replace(b"\\\n", b"")
        for node in pieces:
            if node.type == "variable_assignment":
                assignments.append(self._word(node, here))
            elif node.type == "file_redirect":
                operator = next(child.type for child in node.children if not child.is_named)
                for target in node.children_by_field_name("destination")[:1]:
                    self.clear &= target.start_point.row == node.start_point.row
                    self.clear &= not operator.endswith("-")
                    redirects.append((operator, self._word(target, here)))
            elif node.type == "heredoc_redirect":
                later += self._heredoc(node, here)
            elif node.type == "herestring_redirect":
                self._word(node, here)
            else:
                words.append(self._word(node, here))
        fed = (
            None
            if any(n.type in _REDIRECTS and b"<" in (n.text or b"") for n in pieces)
            else feeder
        )
        for cwd in sorted(here):
            self.commands.append(
                Command(tuple(words), cwd, tuple(assignments), tuple(redirects), fed)
            )
        names = [word.text for word in words]
        for name in [word.text.partition("=")[0].rstrip("+") for word in assignments]:
            self._variables.pop(name, None)
        if {"read", "eval", "printf", "mapfile"} & set(names[:2]):
            self._variables = {k: v for k, v in self._variables.items() if k not in names}
        moved = frozenset(destination(words, cwd) for cwd in here)
        for node in later:
            moved |= self.statement(node, here | moved)[1]
        return moved | here if later else moved, moved | here

    def _spread(self, nodes: Sequence[Node]) -> Iterator[Node]:
        """The grammar files the words that follow a redirect under it."""
        for node in nodes:
            yield node
            if node.type == "file_redirect":
                yield from node.children_by_field_name("destination")[1:]
            elif node.type == "heredoc_redirect":
                yield from node.children_by_field_name("argument")
                yield from self._spread([c for c in node.children if c.type in _REDIRECTS])

    def _heredoc(self, node: Node, here: Folders) -> list[Node]:
        """Looks through the text, and returns the statements that go on after `<<END`."""
        named = {child.type: child for child in node.named_children}
        if not {"heredoc_start", "heredoc_end"} <= named.keys():
            raise Unclear
        start, end = self._text(named["heredoc_start"]), named["heredoc_end"]
        mark = re.sub(r"""['"\\]""", "", start)
        lines = self.source[node.start_byte : end.end_byte].decode(errors="replace").split("\n")[1:]
        lines = [line.lstrip("\t") for line in lines] if "<<-" in self._text(node)[:5] else lines
        self.clear &= lines[-1:] == [mark] and mark not in lines[:-1]
        self.clear &= bool(re.fullmatch(r"[\w.-]+", mark))
        self.clear &= self.source[end.end_byte : end.end_byte + 1] in (b"", b"\n", b")")
        if mark == start:
            rest = "\n".join(lines)
            for child in named["heredoc_body"].named_children if "heredoc_body" in named else ():
                if child.type != "heredoc_content":
                    self._word(child, here)
                    rest = rest.replace(self._text(child), "", 1)
            self._plain(rest)
        taken = list(self._spread([node]))
        return [c for c in node.named_children if c not in taken and "heredoc" not in c.type]

    def _test(self, node: Node, here: Folders) -> None:
        self._word(node, here)
        text = self._text(node)
        bare = re.sub(r""""[^"]*"|'[^']*'|\$\([^()]*\)""", "", text)
        if not text.startswith("[["):  # to the shell, `[` is a command like any other
            self.clear &= not re.search(r"[<>|&;\n]", bare)
        if re.search(r"-[vR]\b" + r"|-(eq|ne|[lg][te])\b" * text.startswith("[["), text):
            self._odd(node, here)

    def _odd(self, node: Node, here: Folders) -> None:
        text = self._text(node)
        self.commands.append(Command((Word(text, quoted(text)),), "", odd=True))
        for child in node.named_children if node.type != "function_definition" else ():
            self._word(child, here)

    def _word(self, node: Node, here: Folders, in_string: bool = False) -> Word:
        kind, raw = node.type, self._text(node)
        if kind == "raw_string" and not in_string:
            return Word(raw, quoted(raw[1:-1]))
        if kind == "ansi_c_string":
            self.clear &= "\\\\'" not in raw and not in_string
            return Word(raw, quoted(raw[2:-1]), not re.search(r"\\[^tnr]", raw))
        if kind in ("command_substitution", "process_substitution"):
            self.clear &= not (
                raw.lstrip().startswith("`") and re.search(r"[\\`]", raw.strip()[1:-1])
            )
            self._feeder = None
            self._compound(node, [c for c in node.named_children if c.type != "comment"], here)
            if kind == "process_substitution":
                return Word(raw, "/dev/stdin")
            if re.fullmatch(r"\$\(git merge-base( \w[\w./~^-]*)+\)", raw):
                return Word(raw, "COMMIT")
            return self._variable("PWD" if raw in ("$(pwd)", "`pwd`") else "", raw, here, in_string)
        if kind in ("simple_expansion", "expansion", "arithmetic_expansion"):
            self.clear &= kind != "expansion" or raw.count("}") <= raw.count("${")
            sum_only = re.fullmatch(r"\$\(\([\d\s()*/%+-]*\)\)", raw.strip())
            plain = (
                kind == "simple_expansion" or sum_only or _PLAIN_EXPANSION.fullmatch(raw.strip())
            )
            if not plain or _SECRET.search(raw):
                self._odd(node, here)
            else:
                for child in node.named_children:
                    self._word(child, here, in_string)
            return self._variable(raw.strip().strip("${}"), raw, here, in_string)
        if kind in ("file_redirect", "heredoc_redirect"):  # as in `$(<file)`
            self._simple([node], here)
            return Word(raw, quoted(raw), False)
        if kind in ("command", "list", "pipeline", "redirected_statement", "subshell", "do_group"):
            self.statement(node, here)
            return Word(raw, quoted(raw), False)
        return self._joined(node, here, in_string)

    def _joined(self, node: Node, here: Folders, in_string: bool) -> Word:
        string = node.type == "string"
        position, end = node.start_byte + string, node.end_byte - string
        pattern, known = "", node.type not in ("array", "translated_string", "extglob_pattern")
        children = [child for child in node.named_children if child.type != "string_content"]
        for child in [*children, None]:
            text = self.source[position : child.start_byte if child else end].decode(
                errors="replace"
            )
            known &= self._plain(text)
            if string:
                pattern += quoted(re.sub(r'\\([$`"\\])|\\\n', r"\1", text))
            else:
                pattern += text.replace("\\\n", "")
                self.clear &= not re.search(_breaks(node), re.sub(r"(?s)\\.", "", text))
            if child:
                word = self._word(child, here, in_string or string)
                pattern, known, position = (
                    pattern + word.pattern,
                    known and word.known,
                    child.end_byte,
                )
                known &= string or not text.endswith("$")
        if node.type == "subscript":
            self._odd(node, here)
        return Word(self._text(node), pattern, known)

    def _plain(self, text: str) -> bool:
        """Whether text that the grammar took literally is literal to the shell as well."""
        bare = re.sub(r"(?s)\\.", "", text)
        self.clear &= not _HIDDEN.search(bare)
        return not re.search(r"\$[\w@*#?!$-]", bare)

    def _variable(self, name: str, raw: str, here: Folders, in_string: bool) -> Word:
        value = min(here) if name == "PWD" and len(here) == 1 else self._variables.get(name)
        if not value or (not in_string and re.search(r"[\s*?[]", value)):
            return Word(raw, quoted(raw), False)
        return Word(raw, raw[: len(raw) - len(raw.lstrip())] + quoted(value))

    def _text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")


def _always_runs(node: Node) -> bool:
    """Whether a statement runs in the shell itself, whatever became of those before it."""
    while (up := node.parent) and up.type in ("list", "redirected_statement"):
        if up.children[0] != node:
            return False
        node = up
    detached = node.next_sibling is not None and node.next_sibling.type == "&"
    return up is not None and up.type == "program" and not detached


def _breaks(node: Node) -> str:
    """What the shell would not take as part of this node's unquoted text."""
    holder = node.parent.type if node.parent else ""
    if node.type not in ("word", "concatenation", "regex", "extglob_pattern"):
        return r"[<>]\("
    if node.type == "regex" and holder == "binary_expression":
        return r"[\n;&<>]|\s\]"
    return r"[\n;&|<>'\"]" if holder == "expansion" else r"[ \t\n;&|<>'\"]"
