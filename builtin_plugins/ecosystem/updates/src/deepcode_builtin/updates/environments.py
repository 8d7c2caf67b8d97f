"""Stages an upgrade of a virtual environment: its installer works on a copy."""

import asyncio
import filecmp
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from uv import find_uv_bin

from deepcode_builtin.updates import installation, trial
from deepcode_builtin.updates.installation import DISTRIBUTION, PIPX_RECORD, UV_RECEIPT, Packages
from deepcode_builtin.updates.stage import NAME, Stage
from deepcode_builtin.updates.versions import Tag
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_INDEX_OPTIONS = ("index", "index-url", "extra-index-url", "no-index", "find-links")
_STAGED = re.compile(rb"/%b(-source)?" % re.escape(NAME.encode()))


async def prepare(ctx: Context, stage: Stage, tag: Tag, source: Path) -> None:
    """`source` is the release's wheel, or the folder that a checkout is about to be like."""
    here, editable = stage.installation, source.is_dir()
    copy, before = stage.folder(here.prefix), installation.packages(here.site)
    site = copy / here.site.relative_to(here.prefix)
    _copy_programs(here.prefix, copy)
    await _copy_packages(here.site, site)
    ctx.notify(_("Installing {version}").format(version=tag.version))
    extras = ",".join(installation.extras(before))
    if editable:
        wanted = ["-e", f"{source}[{extras}]" if extras else str(source)]
    else:
        wanted = [installation.requirement(before, source.as_uri())]
    await trial.install(ctx, *_installer(here.prefix, copy, before), *wanted)
    _check_conflicts(before, installation.packages(site))
    ctx.notify(_("Trying it out"))
    await trial.try_out(ctx, copy / "bin/python", "" if editable else str(tag.version))
    if not editable:
        _update_records(here.prefix, copy, tag, source)
    _relocate(copy, site)
    stage.moves = [(site, here.site), *_other_changes(here.prefix, copy, site)]


def _copy_programs(prefix: Path, copy: Path) -> None:
    shutil.copy2(prefix / "pyvenv.cfg", copy)
    shutil.copytree(prefix / "bin", copy / "bin", symlinks=True)
    if (prefix / "lib64").is_symlink():
        (copy / "lib64").symlink_to("lib")


async def _copy_packages(old: Path, new: Path) -> None:
    """By hard links: pip and uv replace files, and never write into one."""

    def link(source: str | Path, target: str | Path) -> None:
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    new.mkdir(parents=True)
    shutil.copymode(old, new)
    for entry in old.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.copytree(entry, new / entry.name, symlinks=True, copy_function=link)
        else:
            shutil.copy2(entry, new, follow_symlinks=False)
        await asyncio.sleep(0)  # a thread would go on writing after a cancellation


def _installer(prefix: Path, copy: Path, present: Packages) -> list[str | Path]:
    """The one that made this installation, with the index that it was given then."""
    python, given = copy / "bin/python", []
    if (prefix / PIPX_RECORD).is_file():
        given = json.loads((prefix / PIPX_RECORD).read_bytes())["main_package"]["pip_args"]
        given = [word for word in given if word not in ("-e", "--editable")]
    by_pip = (present[DISTRIBUTION].read_text("INSTALLER") or "").strip() == "pip"
    if by_pip and ("pip" in present or (prefix / PIPX_RECORD).is_file()):
        return [python, "-I", "-m", "pip", "install", "--quiet", "--no-input", *given]
    if (prefix / UV_RECEIPT).is_file():
        options = _receipt(prefix).unwrap()["tool"].get("options", {})
        if indexes := {key: options[key] for key in _INDEX_OPTIONS if key in options}:
            (copy / "uv.toml").write_text(tomlkit.dumps(indexes), "utf-8")
            given = ["--config-file", str(copy / "uv.toml")]
    flags = "--quiet", "--compile-bytecode", f"--reinstall-package={DISTRIBUTION}"
    return [find_uv_bin(), "pip", "install", "--python", python, *flags, *given]


def _check_conflicts(before: Packages, after: Packages) -> None:
    known = installation.conflicts(before)
    for (name, other), needed in installation.conflicts(after).items():
        if (name, other) not in known:
            problem = _(
                "{name} needs {needed}, which the upgrade would break. Uninstall it, upgrade, and"
                " then add a version that fits."
            )
            raise DeepCodeError(problem.format(name=name, needed=needed))


def _receipt(prefix: Path) -> Any:
    return tomlkit.parse((prefix / UV_RECEIPT).read_text("utf-8"))


def _update_records(prefix: Path, copy: Path, tag: Tag, wheel: Path) -> None:
    """Or else the next `uv tool upgrade` or `pipx reinstall` would bring the old version back."""
    if (prefix / UV_RECEIPT).is_file():
        wanted = (receipt := _receipt(prefix))["tool"]["requirements"]
        for index, old in enumerate(wanted):
            if old["name"] == DISTRIBUTION:
                kept = {key: old[key] for key in ("name", "extras") if key in old}
                (new := tomlkit.inline_table()).update(kept, path=str(wheel))
                wanted[index] = new
        (copy / UV_RECEIPT).write_text(tomlkit.dumps(receipt), "utf-8")
    if (prefix / PIPX_RECORD).is_file():
        main = (record := json.loads((prefix / PIPX_RECORD).read_bytes()))["main_package"]
        if main["package"] == DISTRIBUTION:
            extras = re.search(r"\[[\w, -]+\]", main["package_or_url"])
            main["package_or_url"] = f"{wheel}{extras[0] if extras else ''}"
            main["package_version"] = str(tag.version)
            (copy / PIPX_RECORD).write_text(json.dumps(record, indent=4), "utf-8")


def _relocate(copy: Path, site: Path) -> None:
    """Make the scripts and path files name the places where they will be."""
    patterns = "*.pth", "*.py", "*.dist-info/direct_url.json"
    for path in (*copy.glob("bin/*"), *(p for each in patterns for p in site.glob(each))):
        if path.is_symlink() or not path.is_file():
            continue
        if b"\0" not in (content := path.read_bytes()) and _STAGED.search(content):
            mode = path.stat().st_mode
            path.unlink()  # it may be a link into uv's cache
            path.write_bytes(_STAGED.sub(b"", content))
            path.chmod(mode)
            for compiled in path.parent.glob(f"__pycache__/{path.stem}.*"):
                compiled.unlink()


def _other_changes(prefix: Path, copy: Path, site: Path) -> Iterator[tuple[Path, Path]]:
    """The scripts, records and data files that are new, changed or gone."""
    (copy / "uv.toml").unlink(missing_ok=True)
    for old in (prefix / "bin").iterdir():
        if not os.path.lexists(gone := copy / "bin" / old.name):
            yield gone, old
    for folder, folders, files in os.walk(copy):
        folders[:] = (name for name in folders if Path(folder, name) != site)
        for new in (Path(folder, name) for name in files):
            old = prefix / new.relative_to(copy)
            if not new.is_symlink() and not (old.is_file() and filecmp.cmp(new, old)):
                yield new, old
