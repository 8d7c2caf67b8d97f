"""What the user is told about checkpoints and their limits."""

from collections.abc import Callable, Sequence
from pathlib import Path

from deepcode_sdk import Context
from deepcode_sdk.checkpoints import FileChange
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import printable

_ = translator(__file__)
MAX_LISTED = 20


def labeller(ctx: Context) -> Callable[[Path], str]:
    """Names a path briefly, if it is in the project."""
    project = f"{ctx.project.resolve()}/"
    return lambda path: printable(str(path).removeprefix(project)).replace("\n", "␊")


def gap(kind: str, path: str) -> str:
    texts = {
        "off": _("Checkpoints are off, so changes to files are not recorded."),
        "failed": _("A checkpoint could not be taken, so some changes are not recorded."),
        "background": _(
            "A command ran in the background, and what it changed may not be restored."
        ),
        "git": _("Git's commits, branches and index are not rewound."),
        "ignored": _("Something changed in the ignored folder {path}, which is not covered."),
        "outside": _("What commands did inside {path} is not covered: it is no working folder."),
        "unscanned": _(
            "In {path}, only files that a command names are covered: "
            "it is a home or root folder, or checkpoints.commands is off."
        ),
        "many": _(
            "In {path}, checkpoints cover only files that a command names: it has too many. "
            "Add folders to .gitignore, or raise checkpoints.maxFiles."
        ),
        "slow": _(
            "In {path}, checkpoints cover only files that a command names: it is too slow to scan. "
            "Add folders to .gitignore."
        ),
    }
    return texts[kind].format(path=path)


def conflict(kind: str) -> str:
    return {
        "user": _("also changed by you or another program"),
        "unsure": _("changed during or after a call that never finished"),
        "final": _("no copy of it can be kept, so this could not be undone"),
    }[kind]


def obstacle(kind: str) -> str:
    return {
        "large": _("it was too large to copy (checkpoints.maxFileMB)"),
        "full": _("there was no room to copy it (checkpoints.maxStoreMB)"),
        "time": _("there had been no time to copy it yet"),
        "private": _("your rules hide it from the model, so it was not copied"),
        "unreadable": _("it could not be read"),
        "special": _("it was a device, pipe or socket"),
        "expired": _("its copy has expired or is damaged"),
        "occupied": _("it holds other files"),
    }[kind]


def behind_link(link: str) -> str:
    return _("{link} is a symbolic link now").format(link=link)


def cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def newer_store(version: int) -> str:
    return _("a newer DeepCode wrote format {version}").format(version=version)


def store_failure(place: Path, error: Exception) -> str:
    text = _(
        "Checkpoints in {place} cannot be used ({cause}), so /rewind may not restore files. "
        "If they are damaged, delete that folder."
    )
    return text.format(place=place, cause=cause(error))


def listed(lines: Sequence[str]) -> list[str]:
    more = _("and {n:,} more").format(n=len(lines) - MAX_LISTED)
    return [*lines[:MAX_LISTED], more] if lines[MAX_LISTED:] else list(lines)


def section(heading: str, lines: Sequence[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in listed(lines))] if lines else []


def troubles(
    changes: Sequence[FileChange], gaps: Sequence[str], label: Callable[[Path], str], heading: str
) -> list[str]:
    """The conflicts under `heading`, then what cannot be restored, then the gaps."""
    flagged = [f"{label(c.path)}: {c.conflict}" for c in changes if c.conflict and not c.obstacle]
    lost = [f"{label(c.path)}: {c.obstacle}" for c in changes if c.obstacle]
    return [*section(heading, flagged), *section(_("Cannot be restored:"), lost), *listed(gaps)]


def report(
    done: Sequence[FileChange],
    left: Sequence[FileChange],
    gaps: Sequence[str],
    label: Callable[[Path], str],
) -> str:
    shown = [change for change in done if not change.folder] or done
    lines = [
        *section(_("Restored:"), [label(c.path) for c in shown if c.kind != "added"]),
        *section(_("Removed:"), [label(c.path) for c in shown if c.kind == "added"]),
    ]
    lines = lines or [_("No file was restored.")]
    return "\n".join([*lines, *troubles(left, gaps, label, _("Left as it is:"))])
