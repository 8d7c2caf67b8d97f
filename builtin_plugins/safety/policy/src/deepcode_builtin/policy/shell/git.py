"""What a git command does: look at the history, change it, or reach the network."""

import os
from collections.abc import Sequence
from pathlib import Path

from deepcode_builtin.policy.parts import UNKNOWN, Act
from deepcode_builtin.policy.shell.words import Arguments, Unknown, on_file

_QUERIES = {
    *("status", "log", "diff", "show", "blame", "annotate", "shortlog", "describe", "grep"),
    *("rev-parse", "rev-list", "ls-files", "ls-tree", "cat-file", "merge-base", "name-rev"),
    *("show-ref", "for-each-ref", "diff-tree", "diff-index", "diff-files", "check-ignore"),
    *("check-attr", "count-objects", "cherry", "range-diff", "show-branch", "whatchanged"),
}
# The first operands with which a command only looks; "" stands for none.
_QUERY_FORMS = {
    "stash": ("list", "show"),
    "remote": ("", "get-url"),
    "worktree": ("list",),
    "submodule": ("", "status"),
    "reflog": ("", "show", "HEAD"),
    "notes": ("", "list", "show"),
}
_REF_FILTERS = "--contains --no-contains --merged --no-merged --points-at --sort --format"
_REF_FLAGS = f"{_REF_FILTERS} -a -r -v -l -n --all --remotes --verbose --list --show-current"
_CONFIG_READS = "--get --get-all --get-regexp --list -l --local --global --show-origin"
_TEXT = "-e -S -G -m --grep --author --format --pretty --since --until --message"
_RUNS = "--output --ext-diff --open-files-in-pager --upload-pack --receive-pack --exec --help"
_RECORDS = {"add", "commit", "branch", "tag", "notes", "init", "fetch", "push"}
_REWRITES = {
    *("checkout", "switch", "restore", "reset", "merge", "rebase", "cherry-pick", "revert"),
    *("stash", "pull", "rm", "mv", "clean"),
}
_REMOTE = {"fetch", "pull", "push", "clone", "ls-remote"}


def split(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """git's own options, and the sub-command with its arguments."""
    index = 0
    while index < len(words) and words[index].startswith("-"):
        index += 2 if words[index] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    return words[:index], words[index:]


def acts_of_git(words: Sequence[str], cwd: str) -> list[Act]:
    before, rest = split(words)
    if not rest:
        return [] if list(words) == ["--version"] else [UNKNOWN]
    options, name = Arguments(before, "-C -c"), rest[0]
    given = Arguments(rest[1:], _REF_FILTERS if name in ("branch", "tag") else "")
    for folder in options.values("-C"):
        cwd = "" if isinstance(folder, Unknown) or not cwd else os.path.join(cwd, folder)
    acts = on_file("list", ".", cwd)
    runs = given.has(_RUNS) or (name in ("grep", "rebase") and given.has("-O -x -s --strategy"))
    plain = options.only("-C -P --no-pager --no-optional-locks") and not _in_bare_repository(cwd)
    if runs or not plain or not (given.known or name == "commit"):
        acts.append(UNKNOWN)
    if _only_looks(name, given, rest[1:]):
        return [*acts, Act("query-git-log"), *_named_files(name, rest[1:], cwd)]
    if name in _REMOTE:
        acts.append(Act("network"))
    if name in _RECORDS or name in _REWRITES:
        acts.append(Act("mutate-git-log"))
    elif name != "ls-remote":
        acts.append(UNKNOWN)
    if name in _REWRITES:
        kind = "delete" if name in ("rm", "clean") else "write"
        acts += on_file(kind, "…", cwd)
        for path in given.operands if name in ("rm", "mv", "restore", "checkout") else ():
            if os.path.isfile(os.path.join(cwd, path)) and not given.has("--cached --staged"):
                acts += on_file(kind, path, cwd)
    return acts


def _only_looks(name: str, given: Arguments, words: Sequence[str]) -> bool:
    first = given.operands[0] if given.operands else ""
    if name in ("branch", "tag"):
        return given.only(f"{_REF_FLAGS} --no-color") and (not first or given.has("-l --list"))
    if name == "config":
        reads = given.has("--get --get-all --get-regexp") or (
            len(given.operands) < 2 and first != "edit"
        )
        return given.only(_CONFIG_READS) and reads
    return name in _QUERIES or (first in _QUERY_FORMS.get(name, ()) and first in ("", *words[:1]))


def _named_files(name: str, words: Sequence[str], cwd: str) -> list[Act]:
    given = Arguments(words, _TEXT if name in ("log", "grep") else "")
    names = given.operands[1:] if name == "grep" and not given.has("-e -f") else given.operands
    names = [*names, *given.values("--contents")]
    kind = "list" if name in ("status", "ls-files", "check-ignore", "ls-tree") else "read"
    paths = [path for word in names for path in {word, word.partition(":")[2] or word}]
    acts = [act for path in paths for act in on_file(kind, path, cwd)]
    # Outside a repository's own files, these read whole folders.
    return [*acts, UNKNOWN] if given.has("--no-index --untracked") and name != "status" else acts


def _in_bare_repository(cwd: str) -> bool:
    """A project can ship one, with a config that makes `git status` run any program."""
    for folder in (path := Path(os.path.realpath(cwd)), *path.parents):
        if os.path.exists(folder / ".git"):
            return False
        if os.path.isfile(folder / "HEAD") and os.path.exists(folder / "config"):
            return True
    return False
