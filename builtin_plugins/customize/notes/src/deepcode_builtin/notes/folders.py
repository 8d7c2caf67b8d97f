"""Where a project's notes are. A repository's sub-folders and worktrees share them."""

import os
from contextlib import suppress
from pathlib import Path

from deepcode_sdk import DeepCodeError, Settings
from deepcode_sdk.storage import project_folder, read_text

OURS, CLAUDES = "", "claude/"


def folders(settings: Settings) -> dict[str, Path]:
    """By the prefix of their files' names."""
    root = _repository(Path(os.path.realpath(settings.project)))
    found = {OURS: project_folder(settings.home, root) / "memory"}
    if settings["compat.claude"]:
        slug = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(root))
        found[CLAUDES] = Path.home() / ".claude/projects" / slug / "memory"
    for value, layer in settings.sources("autoMemoryDirectory"):
        # Notes are written without approval, so a file that came with a project cannot aim them.
        if value and layer.scope != "project":
            found[CLAUDES if layer.claude else OURS] = root / os.path.expanduser(value)
    return found


def _repository(project: Path) -> Path:
    home = Path.home()  # may be a repository of dot files, which makes no project of all in it
    above = (f for f in (project, *project.parents) if f != home and os.path.exists(f"{f}/.git"))
    root = next(above, project)
    with suppress(DeepCodeError, ValueError):
        if os.path.isfile(link := root / ".git"):
            record = (root / (read_text(link) or "").removeprefix("gitdir:").strip()).resolve()
            # The repository must name this worktree too, or any folder could claim its notes.
            named = os.path.isfile(back := record / "gitdir") and (read_text(back) or "").strip()
            if named and (record / named).resolve() == link and record.parent.name == "worktrees":
                common = record.parent.parent
                return common.parent if common.name == ".git" else common
    return root
