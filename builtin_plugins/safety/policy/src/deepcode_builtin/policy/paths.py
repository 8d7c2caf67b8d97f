"""Matches paths against gitignore patterns, and knows the ones that need special care."""

import glob
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from deepcode_builtin.policy.rules import Rule

IGNORE_FILE = ".deepcodeignore"
MAX_WALKED_FILES = 50_000
MAX_ALTERNATIVES = 200
# They hold programs, or settings that make some program run one.
_PROTECTED = {
    *(".git", ".deepcode", ".claude", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer"),
    *(".yarn", ".mvn", ".ssh", ".mcp.json", ".claude.json", IGNORE_FILE, ".gitconfig"),
    *(".gitmodules", ".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".bash_logout"),
    *(".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".profile", ".envrc", ".npmrc"),
    *(".yarnrc", ".yarnrc.yml", ".pnp.cjs", ".pnpmfile.cjs", "bunfig.toml", ".pypirc"),
    *(".ripgreprc", ".pre-commit-config.yaml", "lefthook.yml", ".devcontainer.json"),
    *(".config/git", ".config/fish"),
}
_KEYS = (".ssh", ".aws", ".gnupg", ".kube", ".netrc", ".git-credentials", ".claude", ".config")
_fold: Callable[[str], str] = str.lower if sys.platform == "darwin" else str


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def ends(path: str, follow: bool = True) -> tuple[str, str]:
    """A path as it is written, and where it leads. `rm` does not `follow` a link that it names."""
    folder, name = os.path.split(path)
    if follow or name in ("", ".", ".."):
        return os.path.normpath(path), os.path.realpath(path)
    return os.path.normpath(path), os.path.join(os.path.realpath(folder), name)


class Patterns:
    """Gitignore patterns that start from one folder. `rule` is where they were written."""

    def __init__(self, folder: str, lines: Sequence[str], rule: Rule) -> None:
        self.folder, self.lines, self.rule = folder, tuple(lines), rule
        self._starts = {_fold(f"{p.rstrip('/')}/") for p in (folder, os.path.realpath(folder))}
        self._match = _compiled(tuple(map(_fold, lines)))

    def cover(self, path: str) -> bool:
        """A folder's `path` ends with a slash."""
        path = _fold(path)
        return any(path.startswith(s) and self._match(path[len(s) :] or "./") for s in self._starts)

    def globs(self) -> Iterator[str]:
        for line in self.lines:
            anywhere = "" if "/" in line.rstrip("/") else "**/"
            yield os.path.join(glob.escape(self.folder), anywhere + line.strip("/"))


@lru_cache(maxsize=1024)
def _compiled(lines: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    def valid(line: str) -> bool:
        try:
            return GitIgnoreSpec.from_lines([line]) is not None
        except Exception:  # git, too, lets such a line match nothing
            return False

    return GitIgnoreSpec.from_lines(filter(valid, lines)).match_file


def rule_patterns(rule: Rule, folders: Sequence[str], strict: bool) -> list[Patterns]:
    """A `strict` rule is one that denies or asks, and is read widely."""
    texts = [re.sub(r"^\$(HOME|\{HOME\})(?=/)", "~", rule.specifier)]
    for text in texts:  # gitignore has no `*.{pem,key}`, but people write it
        if len(texts) < MAX_ALTERNATIVES and (braces := re.search(r"\{([^{}]*,[^{}]*)\}", text)):
            texts += [text.replace(braces[0], choice, 1) for choice in braces[1].split(",")]
    return [p for text in texts if text for p in _patterns(text, rule, folders, strict)]


def _patterns(text: str, rule: Rule, folders: Sequence[str], strict: bool) -> list[Patterns]:
    for start, folder in (
        ("//", "/"),
        ("~/", os.path.expanduser("~")),
        ("/", rule.root or folders[0]),
    ):
        if f"{text}/".startswith(start):
            found = [_anchored(folder, text[len(start) :], rule)]
            # `/etc/x` starts at the settings' folder, but whoever denies it means the real one too.
            return [*found, _anchored("/", text[1:], rule)] if strict and start == "/" else found
    if text.partition("/")[0] in (".", ".."):
        return [_anchored(folders[0], text, rule)]
    if strict and text.count("/") == 1 and text.endswith("/**"):
        text = f"**/{text}"
    text = text.replace("#", "\\#", 1) if text[0] == "#" else text
    return [Patterns(folder, [text], rule) for folder in (folders if strict else folders[:1])]


def _anchored(folder: str, text: str, rule: Rule) -> Patterns:
    """The plain folders at the start move to the anchor, so that links among them are followed."""
    *parents, last = [name for name in text.split("/") if name not in ("", ".")] or ["**"]
    if last == "..":
        parents, last = [*parents, last], "**"
    while parents and not set(parents[0]) & set("*?[\\"):
        folder = os.path.normpath(os.path.join(folder, parents.pop(0)))
    return Patterns(folder, ["/" + "/".join([*parents, last])], rule)


def ignore_patterns(folders: Sequence[str]) -> list[Patterns]:
    from pathlib import Path

    from deepcode_sdk.storage import read_text

    files = [os.path.join(folder, IGNORE_FILE) for folder in folders]
    texts = {file: read_text(Path(file)) for file in files if os.path.isfile(file)}
    return [
        Patterns(os.path.dirname(file), text.splitlines(), Rule(IGNORE_FILE, "Read", "", file))
        for file, text in texts.items()
        if text
    ]


def git_ignores(folder: str) -> Callable[[str], bool]:
    """Whether a repository's top `.gitignore` lists a path, given relative to it."""
    try:
        with open(os.path.join(folder, ".gitignore"), encoding="utf-8", errors="replace") as file:
            lines = file.read().splitlines() if os.path.exists(f"{folder}/.git") else []
    except OSError:
        lines = []
    return _compiled(tuple(lines))


def files_below(folder: str, accepts: Callable[[str], bool]) -> Iterator[str]:
    """The first `MAX_WALKED_FILES` files, nearest first."""
    waiting, count = [""], 0
    for parent in waiting:
        try:
            entries = list(os.scandir(os.path.join(folder, parent)))
        except OSError:
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name != ".git" and os.path.normpath(entry.path) not in ("/proc", "/sys"):
                    waiting.append(f"{parent}{entry.name}/")
            elif accepts(parent + entry.name):
                yield entry.path
        if (count := count + len(entries)) > MAX_WALKED_FILES:
            return


def is_protected(path: str, folders: Sequence[str], own: Sequence[str]) -> bool:
    """`own` are DeepCode's home and settings files. A working folder may lie in a protected one."""
    base = max((folder for folder in folders if within(path, folder)), key=len, default="")
    if any(within(path, place) and len(place) >= len(base) for place in own):
        return True
    rest = path[len(base) :].lower()
    for holder in ".claude", ".deepcode":
        rest = rest.replace(f"/{holder}/worktrees/", "/")
    return any(f"/{name}/" in f"{rest}/" for name in _PROTECTED)


def is_vital(path: str, folders: Sequence[str]) -> bool:
    """The root, a folder in it, the home, a working folder, or one that holds those."""
    places = (os.path.realpath(os.path.expanduser("~")), *folders)
    at_top = os.path.dirname(path) == "/" and not os.path.isfile(path)
    return at_top or any(within(_fold(place), _fold(path)) for place in places)


def key_folders(home: str) -> list[str]:
    """They count as outside even when the project is the user's home folder."""
    user = os.path.realpath(os.path.expanduser("~"))
    return [home, *(os.path.join(user, name) for name in _KEYS)]
