"""Installs one plugin: fetch, verify, inspect, consent, stage, switch.

Before consent nothing runs but git and DeepCode itself, and before the switch no lock changes.
"""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_version

from deepcode_builtin.installer import (
    bundles,
    consent,
    fetching,
    metadata,
    signatures,
    sources,
    store,
    trees,
    wheels,
)
from deepcode_builtin.installer.fetched import Draft, Fetched
from deepcode_builtin.installer.job import Job
from deepcode_builtin.installer.signatures import Signer
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import DeepCodeError, storage
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed, Trial, folder_of, hold, read_lock

_ = translator(__file__)
_SKIPPED = (".git", "__pycache__", ".DS_Store", "plugins.lock")
_CACHES = (".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox")
_SKIPPED_IN_PYTHON = (*_SKIPPED, *_CACHES, "dist")
_METADATA = ("name", "kind", "distribution", "entry_point", "guards")
_PINNED = (*_METADATA, "sha256", "signer", "issuer", "editable")


class Outcome(NamedTuple):
    """`before` is what the lock had under that name. `offers` says what the plugin adds."""

    plugin: Installed
    before: Installed | None
    changed: bool = True
    offers: str = ""


async def install(
    job: Job, source: Source, pinned: Installed | None = None, name: str = ""
) -> Outcome:
    """With `pinned`, a record of a lock, exactly that is put in place and no lock changes. With a
    `name`, the source must still give a plugin of that name."""
    choices = job.choices
    if choices.editable and (source.kind != "path" or not os.path.isdir(source.at)):
        raise DeepCodeError(_("-e links a folder, and {source} is not one.").format(source=source))
    fetched = await fetching.fetch(job, source, pinned)
    signer, commit, vouched = await _verify(job, fetched, pinned)
    draft = _inspect(job, source, fetched)
    plugin = draft.plugin._replace(
        source=_portable(job, source),
        marketplace=source.marketplace,
        release=fetched.release,
        commit=fetched.commit or commit,
        signer=signer.identity,
        issuer=signer.issuer,
    )
    _check(job, plugin, fetched._replace(name=name or fetched.name), pinned)
    locked = [] if pinned or choices.scope == "run" else read_lock(job.settings, choices.scope)
    before = next((old for old in locked if old.name == plugin.name), None)
    agreed = _agreed(job, before, plugin, source)
    plugin = plugin._replace(trusted=choices.trusted or bool(agreed and agreed.trusted))
    if agreed and _is_same(agreed, plugin):
        if agreed.source != plugin.source and not choices.dry_run:
            moved = {key: getattr(plugin, key) for key in ("source", "marketplace", "release")}
            store.switch(job.ctx, choices.scope, plugin.name, agreed._replace(**moved))
        return Outcome(agreed, before, changed=False)
    draft = draft._replace(plugin=pinned or plugin)
    if choices.dry_run:
        return Outcome(draft.plugin, before, offers=consent.facts(job, draft, agreed))
    await consent.obtain(job, draft, agreed, vouched or bool(agreed and agreed.signer))
    if plugin.kind == "python":
        draft = await wheels.prepare(job, draft, pinned)
    plugin, offers = await _stage(job, draft)
    if not pinned and choices.scope != "run":
        store.switch(job.ctx, choices.scope, plugin.name, plugin)
    return Outcome(plugin, before, offers=offers)


def is_plugin(folder: Path) -> bool:
    return (folder / "pyproject.toml").is_file() or bundles.is_bundle(folder)


async def _verify(job: Job, fetched: Fetched, pinned: Installed | None) -> tuple[Signer, str, bool]:
    """The signer, the commit that they built, and whether anything but the file named them."""
    name = fetched.path.name
    if fetched.sha256 and (
        not fetched.path.is_file() or fetched.sha256 != trees.file_hash(fetched.path)
    ):
        problem = _("{name} does not have the hash that its source states. Nothing was changed.")
        raise DeepCodeError(problem.format(name=name))
    given = signatures.expect(job.choices.signer, job.choices.issuer)
    expected = given if given.identity else fetched.signer
    signer, commit = Signer(), ""
    if fetched.signature:
        signer, commit = await signatures.verify(job, fetched.path, fetched.signature, expected)
    required = Signer(pinned.signer, pinned.issuer) if pinned else given
    if required.identity and not required.covers(signer):
        problem = _("{name} is signed by {signer}, not by {expected}. Nothing was changed.")
        raise DeepCodeError(problem.format(name=name, signer=signer, expected=required))
    return signer, commit, bool(signer.identity and expected.identity)


def _inspect(job: Job, source: Source, fetched: Fetched) -> Draft:
    """A folder is copied first, so that what the user agrees to is what is installed."""
    path, sha256 = fetched.path, trees.file_hash(fetched.path) if fetched.path.is_file() else ""
    if sha256 and path.suffix == ".whl":
        draft = metadata.from_wheel(path)
        return draft._replace(plugin=draft.plugin._replace(sha256=sha256))
    if sha256:
        path = trees.unpack(path, job.folder())
    if not is_plugin(path) and not fetched.manifest:
        problem = _("{source} is not a plugin: it has no pyproject.toml, plugin.json or skills.")
        raise DeepCodeError(problem.format(source=source))
    bundle = bool(fetched.manifest) or bundles.is_bundle(path)
    python = not bundle or "deepcode" in metadata.points_of(path)
    if job.choices.editable:
        sha256 = trees.file_hash(path / "pyproject.toml") if python else ""
    else:
        original, path = path, job.folder()
        skipped = _SKIPPED_IN_PYTHON if python else _SKIPPED
        copied = trees.copy(original, path, fetched.root or original, skipped)
        sha256 = sha256 or copied
    if python:
        draft = metadata.from_project(path)
        history = fetched.path / ".git"
        if draft.plugin.version == "0" and history.is_dir() and not job.choices.editable:
            shutil.copytree(history, path / ".git", symlinks=True)  # the version may come from it
    else:
        label = Path(source.subdir or source.at).name.removesuffix(".git").removesuffix(".zip")
        draft = bundles.inspect(path, label, fetched.manifest)
        if not job.choices.editable or job.choices.scope != "run":  # else nobody would see it
            draft = bundles.survey(draft)
        if fetched.manifest:
            entry = json.dumps([sha256, fetched.manifest], sort_keys=True)
            sha256 = hashlib.sha256(entry.encode()).hexdigest()
    editable = str(path) if job.choices.editable else ""
    return draft._replace(plugin=draft.plugin._replace(sha256=sha256, editable=editable))


def _check(job: Job, plugin: Installed, fetched: Fetched, pinned: Installed | None) -> None:
    name, settings = plugin.name, job.settings
    if not re.fullmatch(sources.NAME, name):
        raise DeepCodeError(_("{name} is not a usable name.").format(name=repr(name)))
    versions = {
        canonicalize_version(v) for v in (fetched.version, plugin.version) if v not in ("", "0")
    }
    if fetched.name not in ("", name) or len(versions) > 1:
        problem = _("The file holds {name} {version}, which is not what its source lists.")
        raise DeepCodeError(problem.format(name=name, version=plugin.version))
    if reason := store.read_state(settings.home, "revoked").get("sha256", {}).get(plugin.sha256):
        raise DeepCodeError(plugin._replace(revoked=reason).revocation)
    loaded = job.ctx.app.plugins
    if plugin.kind == "python" and name in loaded.info and name not in loaded.guests:
        problem = _("The name {name} is taken by a plugin in DeepCode's own environment.")
        raise DeepCodeError(problem.format(name=name))
    if pinned and any(getattr(pinned, key) != getattr(plugin, key) for key in _PINNED):
        problem = _("{source} is no longer what the lock pins. See: deepcode plugin update {name}")
        raise DeepCodeError(problem.format(source=pinned.source, name=pinned.name))


def _agreed(
    job: Job, before: Installed | None, plugin: Installed, source: Source
) -> Installed | None:
    """The earlier version, if what the user granted it carries over to this one."""
    if before is None:
        return None
    old, new = Signer(before.signer, before.issuer), Signer(plugin.signer, plugin.issuer)
    if old.identity and not old.covers(new):
        problem = _(
            "The signer of {name} has changed from {old} to {new}. Nothing was changed. If you"
            " know why, remove the plugin and install it again."
        )
        raise DeepCodeError(problem.format(name=plugin.name, old=old, new=new))
    same = old.identity or sources.parse(before.source, job.ctx.project).origin == source.origin
    # What the lock of an untrusted project grants, somebody else has granted.
    return before if same and (before.scope == "user" or job.settings.trusted) else None


def _is_same(old: Installed, new: Installed) -> bool:
    keys = ("sha256", "editable", "signer", "trusted")
    return all(getattr(old, key) == getattr(new, key) for key in keys) and old.folder.is_dir()


def _portable(job: Job, source: Source) -> str:
    """A project's lock is shared, so it names the project's own folders from its root."""
    inside = source.kind == "path" and Path(source.at).is_relative_to(job.ctx.project)
    if inside and job.choices.scope == "project":
        return f"./{Path(source.at).relative_to(job.ctx.project)}"
    return str(source)


async def _stage(job: Job, draft: Draft) -> tuple[Installed, str]:
    home, python = job.ctx.home, draft.plugin.kind == "python"
    folder = folder_of(home, draft.plugin)
    plugin = draft.plugin._replace(folder=folder, scope=job.choices.scope)
    hold(home, [folder])
    if new := not folder.is_dir():
        filled = await wheels.fill(job, draft) if python else draft.path
        with storage.locked(home / "plugins" / "store" / "lock"):
            if new := not folder.is_dir():  # another process may have been quicker
                filled.rename(storage.private_folder(folder.parent) / folder.name)
    trial = job.ctx.find(Trial) if python and (new or plugin.scope != "run") else None
    try:
        return plugin, await trial.load(plugin) if trial else draft.offers
    except BaseException:
        if new:
            store.discard(home, folder)
        raise
