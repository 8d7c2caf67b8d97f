"""Writes a release's notes and its part of the changelog, from the labels of its pull requests."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_builtin.updates import versions
from deepcode_builtin.updates.versions import Tag

from stamp import ROOT, tag_argument

LABEL = "release-notes:"
# Of several labels the first in this order counts, so a breaking change cannot be hidden.
HEADINGS = {
    "breaking": "Breaking changes",
    "feature": "Features",
    "fix": "Fixes",
    "": "Other changes",
    "internal": "Internal",
    "commit": "Commits without a pull request",
}
FOR_USERS = ("breaking", "feature", "fix", "")
MANDATORY = "**This release mends a security fault, and the update is mandatory.**"


class Change(NamedTuple):
    kind: str
    title: str
    reference: str


def git(root: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stderr.strip())
    return done.stdout


def previous(root: Path, tag: Tag) -> Tag | None:
    """What this channel's users have: a stable release tells of all that its betas brought."""
    tags = map(versions.parse, git(root, "tag", "--merged", tag.name).split())
    return max((t for t in tags if t and t < tag and t.within(tag.channel)), default=None)


def changes(root: Path, tag: Tag, pulls: Sequence[Mapping[str, Any]]) -> Iterator[Change]:
    merged = {pull["mergeCommit"]["oid"]: pull for pull in pulls if pull["mergeCommit"]}
    span = f"{last.name}..{tag.name}" if (last := previous(root, tag)) else tag.name
    log = git(root, "log", "-z", "--first-parent", "--reverse", "--format=%H %s", span, "--")
    for commit, _, subject in (entry.partition(" ") for entry in log.split("\0") if entry):
        if (pull := merged.get(commit)) is None:
            yield Change("commit", subject, commit[:8])
            continue
        labels = {re.sub(r"\s", "", label["name"]).lower() for label in pull["labels"]}
        kind = next((kind for kind in HEADINGS if LABEL + kind in labels), "")
        yield Change(kind, pull["title"], f"#{pull['number']}")


def text(tag: Tag, found: Sequence[Change], kinds: Sequence[str]) -> str:
    parts = []
    for kind in kinds:
        if lines := [f"- {_literal(c.title)} ({c.reference})" for c in found if c.kind == kind]:
            parts.append("\n".join([f"### {HEADINGS[kind]}", "", *lines]))
    parts = parts or ["No change is labelled for users. CHANGELOG.md lists them all."]
    return "\n\n".join([*[MANDATORY] * tag.mandatory, *parts]) + "\n"


def with_section(changelog: str, tag: Tag, day: str, body: str) -> str:
    """The new section comes first, and replaces that of an earlier run."""
    head, *sections = re.split(r"^(?=## )", changelog or "# Changelog\n", flags=re.MULTILINE)
    others = (each for each in sections if each.split()[1:2] != [str(tag.version)])
    parts = head, f"## {tag.version} ({day})\n\n{body}", *others
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _literal(title: str) -> str:
    """Anybody can title a pull request: `code` stays, but no link, picture, HTML or mention."""
    marks = r"(?<!`)(`[^`]+`)(?!`)|([\\`<\[\]*_@])"

    def escape(match: re.Match[str]) -> str:
        return match[1] or ("@\u200b" if match[2] == "@" else f"\\{match[2]}")

    return re.sub(marks, escape, " ".join(title.split()))


def main(arguments: list[str], root: Path = ROOT) -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} The notes go to standard output.")
    parser.add_argument("tag", type=tag_argument)
    about = "From: gh pr list --state merged --json number,title,labels,mergeCommit"
    parser.add_argument("pulls", type=Path, help=about)
    flags = parser.parse_args(arguments)
    try:
        found = list(changes(root, flags.tag, json.loads(flags.pulls.read_bytes())))
    except (OSError, ValueError, LookupError, TypeError) as error:
        sys.exit(f"{flags.pulls} is no list of pull requests ({error!r}). {about}")
    path, whole = root / "CHANGELOG.md", text(flags.tag, found, list(HEADINGS))
    old = path.read_text("utf-8") if path.exists() else ""
    path.write_text(with_section(old, flags.tag, date.today().isoformat(), whole), "utf-8")
    print(text(flags.tag, found, FOR_USERS), end="")


if __name__ == "__main__":
    main(sys.argv[1:])
