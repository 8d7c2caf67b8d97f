"""The service through which plugins find, read and change the user's files.

    files = ctx.get(Files)
    document = files.known(files.resolve("notes.md"))
    files.save(files.revise(document, [Change(0, 0, "# Notes\\n")]))

It asks no permission: a tool declares its effects, and the gate judges them.
"""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from deepcode_kernel.context import Context
from deepcode_kernel.errors import ToolError
from deepcode_kernel.values import Effect

__all__ = [
    "VERSION_CONTROL",
    "BinaryFile",
    "Change",
    "Document",
    "Files",
    "Revision",
    "gathered",
    "numbered",
    "path_effect",
    "real_name_note",
    "shared_ends",
    "visible",
]

T = TypeVar("T")

VERSION_CONTROL = (".git", ".hg", ".jj", ".svn")  # never listed or searched


class Document(NamedTuple):
    """A text file. `text` has no byte order mark, and `\\n` for every line ending.

    `data` is what is on disk, or `None` for a file that does not exist yet.
    """

    path: Path
    data: bytes | None = None
    text: str = ""
    encoding: str = "utf-8"


class Change(NamedTuple):
    """Puts `text` in the place of `document.text[start:end]`."""

    start: int
    end: int
    text: str


class Revision(NamedTuple):
    """A change that is ready to save. `diff` is unified, and `patch` has its hunks as data."""

    before: Document
    after: Document
    changes: Sequence[Change]
    diff: str
    patch: Sequence[Mapping[str, Any]]
    added: int
    removed: int


class BinaryFile(ToolError):
    """The file is not text. The message gives its type and size."""

    def __init__(self, message: str, data: bytes) -> None:
        super().__init__(message)
        self.data = data


class Files(Protocol):
    """The files as one session knows them. What goes wrong is raised as a `ToolError`."""

    def resolve(self, name: str) -> Path:
        """The absolute path for a name, which may be relative or begin with `~`. A name that does
        not exist stands for the only one that looks the same. Symbolic links are not followed."""

    def label(self, path: Path) -> str:
        """The short name to show: relative, if the path is in the working directory."""

    def read(self, path: Path) -> Document:
        """Decode a file. This alone does not count as the model having read it."""

    def decode(self, path: Path, data: bytes) -> Document:
        """Like `read`, for what a file once held."""

    def overlay(self, path: Path, text: str | None) -> bool:
        """Have `text`, which an editor holds, read in the place of a file's own; `None` ends that,
        as does any change on disk. Returns whether the two differ. While they do, `save` fails."""

    def show(self, document: Document, start: int = 0, end: int | None = None) -> str:
        """Record that the model is shown `document.text[start:end]`; return the snippet's id."""

    def known(self, path: Path) -> Document:
        """A file that may be changed: it is as the model last saw it, or empty, or missing."""

    def forget(self, path: Path) -> None:
        """Record that the model must read a file again before it changes it."""

    def snippet(self, document: Document, snippet_id: str) -> tuple[int, int]:
        """Where a snippet lies in a `known` document, after the changes saved since."""

    def revise(self, document: Document, changes: Sequence[Change]) -> Revision:
        """Work out changes, given in order, without saving them. Every other byte stays. New lines
        end as their neighbours do, except in a text that spells out `\\r\\n`."""

    def save(self, revision: Revision, seen: bool = True) -> None:
        """Write a revision, unless the file has changed since it was read. One that the model has
        not `seen`, as the user's own, is to it a change from outside."""

    def walk(self, folder: Path, depth: int | None = None) -> Iterator[str]:
        """The files that are not ignored, as relative names, at most `depth` folders down.

        It blocks: see `gathered`. Permission rules are not applied: see `visible`.
        """

    def matcher(self, pattern: str) -> Callable[[str], bool]:
        """Tests relative names against a glob. One with no `/` matches at any depth."""


def path_effect(
    kind: Literal["read", "write"], argument: str = "file_path"
) -> Callable[[Context, Mapping[str, Any]], list[Effect]]:
    """The `effects` of a tool that opens the path in one argument, or else the working folder."""
    return lambda ctx, arguments: [
        Effect(kind, str(ctx.get(Files).resolve(arguments.get(argument) or ".")))
    ]


def visible(ctx: Context, folder: Path, names: Iterable[str]) -> Iterator[str]:
    """The names in a folder that read rules and `.deepcodeignore` let the model see."""
    from deepcode_sdk.permissions import Permissions

    rules = ctx.find(Permissions)
    return (name for name in names if rules is None or rules.readable(folder / name))


async def gathered(items: Iterable[T | None]) -> list[T]:
    """Run a blocking iterator, such as a walk, in a thread that stops when it is cancelled.
    `None` is left out: yield it to give a chance to stop."""
    stopped = threading.Event()
    until_stopped = takewhile(lambda _: not stopped.is_set(), items)
    try:
        return await asyncio.to_thread(lambda: [i for i in until_stopped if i is not None])
    finally:
        stopped.set()


def numbered(lines: Sequence[str], first: int = 1) -> str:
    """Lines as the model sees them. An arrow, unlike a tab, cannot be taken for indentation."""
    return "\n".join(f"{number}→{line}" for number, line in enumerate(lines, first))


def real_name_note(name: str, path: Path) -> list[str]:
    """A line for the model, if `resolve` took `name` for one that looks the same."""
    respelt = set(Path(name).parts[1 if name.startswith("~") else 0 :]) - {*path.parts, ".."}
    return [f"[The real name is {str(path)!r}.]"] if respelt and ".." not in name else []


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many lines or characters are the same at the start, and how many more at the end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    return head, next((n for n in range(most - head) if old[~n] != new[~n]), most - head)
