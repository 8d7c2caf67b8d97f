"""Reads and changes the files of notes."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from deepcode_builtin.notes.folders import CLAUDES, OURS, folders
from deepcode_sdk import Context, DeepCodeError, ToolError
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import locked, write_atomically
from deepcode_sdk.text import clean

_ = translator(__file__)
INDEX = "MEMORY.md"
MAX_FILES = 500
MAX_FILE_BYTES = 250_000
_NAME = r"\w[\w .-]{0,60}"
# What `redacted` does not know: the tokens of common services, and secrets given in a sentence.
_SECRET = r"""(?x) \b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_)[\w-]{16,}
    | \b(?:AKIA|ASIA|LTAI|AIza)[\w-]{12,} | \beyJ[\w-]{10,}\.[\w-]{10,}
    | BEGIN\ [A-Z ]*PRIVATE\ KEY
    | (?i:(?:passw(?:or)?d|secret|token|api[ _-]?key)(?:\ is\ |\s*[:=：])
        |(?:密码|密钥|口令)\s*[是为:：=])
      \s*["'`]?(?=[!-~]{0,60}\d)[^\s$<./~\x80-\U0010ffff][!-~]{5,}"""


class Notebook:
    """The `Notes`. Changes are made under a lock, and the version before is kept in `previous/`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def files(self) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for prefix, folder in folders(self._ctx.settings).items():
            paths = sorted(filter(os.path.isfile, folder.glob("*.md")), key=_index_first)
            found |= {prefix + path.name: path for path in paths[:MAX_FILES]}
        return found

    def read(self, path: Path) -> str:
        if os.path.isfile(path) and path.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(_too_large(path))
        return self._ctx.get(Files).read(path).text

    def add(self, text: str, name: str = INDEX) -> bool:
        fact = " ".join(text.split()).removeprefix("- ")
        if not fact:
            raise ToolError("Give the fact as `text`.")

        def extended(old: str) -> str:
            known = _gist(fact) in map(_gist, old.splitlines())
            return old if known else f"{old.rstrip()}\n- {fact}".lstrip("\n")

        return self.change(name, extended)

    def remove(self, words: str) -> str:
        """Take out the one line that has these words, and return it."""
        own = {n: path for n, path in self.files().items() if not n.startswith(CLAUDES)}
        lines = [(n, line) for n, path in own.items() for line in self.read(path).splitlines()]
        found = [each for each in lines if _gist(words) and _gist(words) in _gist(each[1])]
        found = [each for each in found if _gist(words) == _gist(each[1])][:1] or found
        if not found:
            raise ToolError(_("None of DeepCode's notes has “{words}”.").format(words=words))
        if found[1:]:
            text = _("{n} lines have those words. Give more of the one to remove:")
            raise ToolError("\n".join([text.format(n=len(found)), *(x for _n, x in found[:10])]))
        name, line = found[0]
        self.change(name, lambda old: "\n".join(x for x in old.splitlines() if x != line))
        return line

    def change(self, name: str, revised: Callable[[str], str]) -> bool:
        """Whether the file changed. An empty one is deleted, and the index follows the topics."""
        path = self._own(name)
        with locked(path):
            old = self.read(path) if os.path.exists(path) else ""
            new = clean(revised(old)).replace("\0", "").strip()
            if new == old.strip():
                return False
            self._vet(path, old, new)
            if old:
                write_atomically(path.parent / "previous" / path.name, path.read_bytes())
            if new:
                write_atomically(path, f"{new}\n".encode())
            else:
                path.unlink()
        if path.name != INDEX and not (old and new):
            self.change(INDEX, lambda index: _linked(index, path, wanted=bool(new)))
        return True

    def _own(self, name: str) -> Path:
        if name.startswith(CLAUDES):
            raise ToolError("Claude Code's notes are read-only. Add a correction to MEMORY.md.")
        if not re.fullmatch(_NAME, stem := name.removesuffix(".md")):
            raise ToolError("`file` is a short plain name such as testing.md, with no folder.")
        name = INDEX if stem.upper() == "MEMORY" else f"{stem}.md"
        return folders(self._ctx.settings)[OURS] / name

    def _vet(self, path: Path, old: str, new: str) -> None:
        from deepcode_sdk.redaction import redacted

        if len(new.encode()) >= MAX_FILE_BYTES:
            raise ToolError(_too_large(path))
        if not old and len(list(path.parent.glob("*.md"))) >= MAX_FILES:
            raise ToolError(f"There are {MAX_FILES} files already. Merge some topics first.")
        credentials, before = self._ctx.find(Credentials), set(old.splitlines())
        added = "\n".join(line for line in new.splitlines() if line not in before)
        masked = redacted(credentials.mask(added) if credentials else added)
        if masked != added or re.search(_SECRET, added, re.ASCII):
            text = _("Not saved: it seems to hold a secret. Note where it is kept, not its value.")
            raise DeepCodeError(text)


def _linked(index: str, topic: Path, wanted: bool) -> str:
    link = f"]({topic.name})"
    if wanted:
        return index if link in index else f"{index.rstrip()}\n- [{topic.stem}{link}"
    return "\n".join(line for line in index.splitlines() if link not in line)


def _gist(line: str) -> str:
    return " ".join(line.casefold().split()).removeprefix("- ").rstrip(".。")


def _index_first(path: Path) -> tuple[bool, str]:
    return path.name != INDEX, path.name


def _too_large(path: Path) -> str:
    text = _("A file of notes holds up to {n} KB. Split {path} into topics.")
    return text.format(path=path, n=MAX_FILE_BYTES // 1000)
