"""Reads the ways in which a user names a plugin or a marketplace."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
GITHUB = "https://github.com"
NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
FILES = (".whl", ".zip", ".tar.gz", ".tgz", ".json")
_REPOSITORY = r"[A-Za-z0-9][\w-]*/(?!\.\.?(?![\w.-]))[\w.-]+?"
_TAIL = r"(?:@(?P<ref>[^#\s]+))?(?:#(?P<subdir>.+))?"
_ON_GITHUB = (
    rf"(?:gh:|github:|(?:https://)?(?:www\.)?github\.com/)?(?P<at>{_REPOSITORY})(?:\.git)?/?"
)
_GIT = r"(?:git\+)?(?P<at>(?:(?:https?|ssh|git|file)://[^/\s]*/|\w[\w.-]*@\w[\w.-]*:)[^@#\s]+)"
_RANGE = r"(?P<ref>[=<>!~]=?[\w.*+!,=<>~]+)?"


class Source(NamedTuple):
    """`at` is a path, a URL, `owner/repo` or a name. `ref` is a git ref or a range of versions."""

    kind: Literal["path", "url", "github", "git", "index", "marketplace"]
    at: str
    ref: str = ""
    subdir: str = ""
    marketplace: str = ""

    def __str__(self) -> str:
        if self.kind in ("index", "marketplace"):
            return f"{self.at}{self.ref}{self.marketplace and '@'}{self.marketplace}"
        text = "gh:" * (self.kind == "github") + self.at
        return f"{text}{self.ref and '@'}{self.ref}{self.subdir and '#'}{self.subdir}"

    @property
    def origin(self) -> str:
        """The same for each version, and for each spelling of one repository."""
        on_github = re.fullmatch(
            r"(?:\w+://)?(?:[^@/]+@)?(?:www\.)?github\.com[:/]([^/]+/[^/]+).*", self.at, re.I
        )
        if self.kind == "github" or on_github:
            return f"gh:{on_github[1] if on_github else self.at}".lower().removesuffix(".git")
        return str(self._replace(ref="", subdir="")).rstrip("/").removesuffix(".git")

    @property
    def repository(self) -> str:
        """The address of its repository on GitHub, if it has one."""
        return f"{GITHUB}/{self.origin[3:]}" if self.origin.startswith("gh:") else ""


def parse(text: str, base: Path, typed: bool = False) -> Source:
    """Paths are relative to `base`. Only what the user has just `typed` can be a path without
    looking like one: otherwise a project's folder could stand in for a source of that name."""
    text = text.strip().replace("\0", "\ufffd")
    path = os.path.abspath(base / os.path.expanduser(text))
    if text.startswith(("/", ".", "~")):
        return Source("path", path)
    if re.match(r"(git\+)?https?://[^/]*@", text):
        problem = _("The address holds a password or a token, which would be saved in the lock.")
        raise DeepCodeError(f"{problem} {_('Use a git credential helper instead.')}")
    if re.fullmatch(r"https?://[\w.:\[\]-]+/\S+", text) and urlsplit(text).path.endswith(FILES):
        return Source("url", text)
    page = rf"https://github\.com/(?P<at>{_REPOSITORY})/tree/(?P<ref>[^/]+)/?(?P<subdir>.*)"
    local = typed and bool(text) and os.path.exists(path)
    if not local and (found := re.fullmatch(page, text) or re.fullmatch(_ON_GITHUB + _TAIL, text)):
        return _checked(Source("github", **found.groupdict("")))
    if found := re.fullmatch(_GIT + _TAIL, text):
        return _checked(Source("git", **found.groupdict("")))
    if found := re.fullmatch(rf"(?P<at>{NAME}){_RANGE}@(?P<marketplace>{NAME})", text):
        return Source("marketplace", **found.groupdict(""))
    found = re.fullmatch(rf"(?P<at>(?i:deepcode[-_.]plugin[-_.]){NAME}){_RANGE}", text)
    if local or text.endswith(FILES):
        return Source("path", path)
    if found:
        return Source("index", re.sub(r"[-_.]+", "-", found["at"]).lower(), found["ref"] or "")
    problem = _(
        "{text} is not a source. Give a folder, a wheel, gh:user/repo, a git URL,"
        " deepcode-plugin-NAME or NAME@MARKETPLACE."
    )
    raise DeepCodeError(problem.format(text=repr(text)))


def from_object(data: Mapping[str, Any], base: Path) -> Source:
    """A source as Claude Code's files write it: `{"source": "github", "repo": "a/b"}`."""
    kind = data.get("source")
    if kind in ("directory", "file"):
        return Source("path", os.path.abspath(base / os.path.expanduser(str(data.get("path")))))
    if kind not in ("github", "git", "url", "git-subdir", "archive"):
        raise DeepCodeError(_("Sources of the kind {kind} are not supported.").format(kind=kind))
    source = parse(f"gh:{data.get('repo')}" if kind == "github" else str(data.get("url")), base)
    if source.kind not in ("github", "git"):
        return source
    ref = data.get("sha") or data.get("ref") or source.ref
    return _checked(source._replace(ref=str(ref), subdir=str(data.get("path") or source.subdir)))


def _checked(source: Source) -> Source:
    subdir = os.path.normpath(source.subdir.removeprefix("subdirectory=").strip("/"))
    if subdir.split("/")[0] == ".." or re.search(r"^[-+]|[:\s\0]", source.ref):
        raise DeepCodeError(_("{source} has an unusable ref or folder.").format(source=source))
    return source._replace(subdir="" if subdir == "." else subdir)
