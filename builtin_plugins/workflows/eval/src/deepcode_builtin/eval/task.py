"""Finds task folders, and reads and checks what is in them."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import parse, read_text

_ = translator(__file__)
VERSION = 1
SUITE = Path(__file__).resolve().with_name("suite")
LEFT_OUT = ("__pycache__", ".git", ".DS_Store")  # a history could hold the solution
MAX_PROMPT_BYTES = 100_000  # Linux takes 128 kB in one argument
MAX_FILES = 200_000
MAX_SECONDS = 86_400
_DEFAULTS: dict[str, Any] = {
    "title": "",
    "check": "",
    "timeout": 900,
    "check_timeout": 120,
    "programs": [],
    "check_modules": [],
    "hosts": [],
}


class Task(NamedTuple):
    """`folder` holds `project`, `check` and perhaps `solution`. The rest is from its two files."""

    name: str
    folder: Path
    prompt: str
    title: str
    check: str
    timeout: float
    check_timeout: float
    programs: Sequence[str]
    check_modules: Sequence[str]
    hosts: Sequence[str]

    def missing(self) -> list[str]:
        """What it needs and this machine lacks."""
        programs = [name for name in self.programs if not shutil.which(name)]
        return programs + [name for name in self.check_modules if not find_spec(name)]

    def digest(self) -> str:
        """Changes with anything that could change a result."""
        total = hashlib.sha256(repr(self._replace(folder=Path(), title="")).encode())
        files = (path for part in ("project", "check") for path in _files(self.folder / part))
        for count, path in enumerate(files):
            if count == MAX_FILES:
                problem = _("{folder} has more than {limit:,} files.")
                raise DeepCodeError(problem.format(folder=self.folder, limit=MAX_FILES))
            total.update(os.fsencode(path.relative_to(self.folder)) + b"\0")
            if path.is_symlink():
                total.update(os.fsencode(path.readlink()))
            elif path.is_file():
                with path.open("rb") as file:
                    total.update(hashlib.file_digest(file, "sha256").digest())
        return total.hexdigest()[:16]


def find(folders: Sequence[Path]) -> list[Task]:
    """The tasks in these folders, each of which is a task or holds some."""
    found: dict[str, Task] = {}
    for folder in folders:
        inside = (path for path in sorted(folder.iterdir()) if _looks_like_task(path))
        places = [folder] if _looks_like_task(folder) else list(inside)
        if not places:
            problem = _("{folder} holds no task. A task is a folder with a task.toml.")
            raise DeepCodeError(problem.format(folder=folder))
        for task in map(read, places):
            if (other := found.setdefault(task.name, task)).folder != task.folder:
                problem = _("{one} and {other} have the same name. Rename one.")
                raise DeepCodeError(problem.format(one=task.folder, other=other.folder))
    return list(found.values())


def select(tasks: Sequence[Task], patterns: Sequence[str]) -> list[Task]:
    names = [task.name for task in tasks]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            similar = ", ".join(get_close_matches(pattern, names, 5, 0))
            problem = _("No task is called {name}. The nearest are: {similar}")
            raise DeepCodeError(problem.format(name=pattern, similar=similar))
    return [task for task in tasks if any(fnmatchcase(task.name, p) for p in patterns or "*")]


def read(folder: Path) -> Task:
    folder = folder.resolve()
    for part in "task.toml", "prompt.md", "project/", "check/":
        if not ((folder / part).is_dir() if part.endswith("/") else (folder / part).is_file()):
            raise DeepCodeError(
                _("The task {folder} has no {part}.").format(folder=folder, part=part)
            )
    file = folder / "task.toml"
    values = _checked(parse(read_text(file) or "", str(file)), file)
    prompt = re.sub(r"\r\n?", "\n", read_text(folder / "prompt.md") or "").strip()
    if not 0 < len(prompt.encode()) <= MAX_PROMPT_BYTES:
        problem = _("{file} must hold some text, and at most 100 kB.")
        raise DeepCodeError(problem.format(file=folder / "prompt.md"))
    if "\0" in prompt:
        problem = _("{file} has a NUL character. Save it as UTF-8 text.")
        raise DeepCodeError(problem.format(file=folder / "prompt.md"))
    return Task(folder.name, folder, prompt, **values)


def _checked(given: dict[str, Any], file: Path) -> dict[str, Any]:
    def demand(holds: object, key: str, what: str) -> None:
        if not holds:
            problem = _("{file}: {key} must be {what}.")
            raise DeepCodeError(problem.format(file=file, key=key, what=what))

    version = given.pop("version", None)
    if type(version) is int and version > VERSION:
        problem = _("{file} is of version {version}, which needs a newer DeepCode.")
        raise DeepCodeError(problem.format(file=file, version=version))
    demand(type(version) is int and version == VERSION, "version", _("1, without quotes"))
    if unknown := sorted(given.keys() - _DEFAULTS.keys()):
        problem = _("{file}: there is no key {key}. The keys are: {keys}")
        keys = ", ".join(["version", *_DEFAULTS])
        raise DeepCodeError(problem.format(file=file, key=unknown[0], keys=keys))
    values = _DEFAULTS | given
    demand(isinstance(values["title"], str), "title", _("text"))
    demand(_is_text(values["check"]), "check", _("a shell command"))
    for key in "timeout", "check_timeout":
        fits = type(values[key]) in (int, float) and 0 < values[key] <= MAX_SECONDS
        demand(fits, key, _("a number of seconds, above 0 and up to a day"))
    for key in "programs", "check_modules", "hosts":
        names = values[key]
        demand(isinstance(names, list) and all(map(_is_text, names)), key, _("a list of names"))
    plain = all(name.isidentifier() for name in values["check_modules"])
    demand(plain, "check_modules", _("names of top-level Python modules"))
    return values


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _looks_like_task(path: Path) -> bool:
    """Also one whose task.toml is missing, which must be an error and no silent gap."""
    return (path / "task.toml").exists() or (path / "prompt.md").exists()


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(set(folders) - set(LEFT_OUT))
        yield from (Path(folder, name) for name in sorted({*folders, *files} - set(LEFT_OUT)))
