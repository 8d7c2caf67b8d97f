"""Keeps a verified copy of each marketplace that the user has added, and what they revoke."""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.installer import catalogues, consent, git, policy, signatures, sources, store
from deepcode_builtin.installer.catalogues import Catalogue
from deepcode_builtin.installer.job import Job
from deepcode_builtin.installer.signatures import Signer
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import DeepCodeError, Settings, storage
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import hold

_ = translator(__file__)


class Marketplace(NamedTuple):
    """Its catalogue is `file` in `folder`, a copy in the store. A local one's plugins are not
    copied. `checked` is when it was last fetched."""

    name: str
    source: str
    folder: str
    file: str
    commit: str = ""
    signer: str = ""
    issuer: str = ""
    serial: int = 0
    signed_plugins: bool = False
    checked: int = 0

    def path(self, home: Path) -> Path:
        return home / "plugins" / "marketplaces" / self.folder / self.file


class Opened(NamedTuple):
    """`root` is what a relative folder starts from, and `base` what a relative URL does."""

    market: Marketplace
    catalogue: Catalogue
    root: Path
    base: str


def known(settings: Settings) -> dict[str, Marketplace]:
    rows = store.read_state(settings.home, "marketplaces").get("marketplaces", {})
    return {name: Marketplace(**row) for name, row in rows.items()}


def names(settings: Settings) -> list[str]:
    return sorted({*known(settings), *policy.declared(settings)})


def none_yet() -> str:
    return _("You have no marketplaces. To add one: deepcode plugin marketplace add user/repo")


def check_known(settings: Settings, name: str) -> None:
    if name not in names(settings):
        problem = _("There is no marketplace {name}. See: deepcode plugin marketplace list")
        raise DeepCodeError(problem.format(name=name))


async def open_(job: Job, name: str, fresh: bool = True) -> Opened:
    """Fetched again first if `fresh`, once a job."""
    settings = job.settings
    check_known(settings, name)
    market = known(settings).get(name)
    source = policy.read(settings, market.source if market else policy.declared(settings)[name])
    policy.check_marketplace(settings, source, name)
    if not market or (fresh and name not in job.refreshed):
        market = await add(job, source, name)
    path = market.path(settings.home)
    original = _find(Path(source.at)) if source.kind == "path" else path
    root = original.parents[1 if original.parent.name == ".claude-plugin" else 0]
    base = source.at if source.kind == "url" else original.as_uri()
    return Opened(market, catalogues.read(path), root, base)


async def add(job: Job, source: Source, name: str = "") -> Marketplace:
    """Add a marketplace, or bring one up to date. Without a `name` it has its own."""
    policy.check_marketplace(job.settings, source, name)
    source, folder, path, commit, signature = await _fetch(job, source)
    # The flags are about this marketplace only if the user is adding it, and not about a plugin.
    given = Signer() if name else signatures.expect(job.choices.signer, job.choices.issuer)
    catalogue = catalogues.read(path)
    if not re.fullmatch(sources.NAME, name := name or catalogue.name):
        raise DeepCodeError(_("{name} is not a usable name.").format(name=repr(name)))
    policy.check_marketplace(job.settings, source, name)
    old = known(job.settings).get(name)
    taken = old.source if old else policy.declared(job.settings).get(name)
    if taken and policy.read(job.settings, taken).origin != source.origin:
        problem = _("The name {name} is taken by the marketplace {source}. Remove that first.")
        raise DeepCodeError(problem.format(name=name, source=taken))
    pinned = Signer(old.signer, old.issuer) if old and old.signer else given
    expected, signer = pinned if pinned.identity else signatures.expect(source.repository), Signer()
    if signature:
        signer, _commit = await signatures.verify(job, path, signature, expected)
    elif pinned.identity:
        problem = _("{name} is signed by {signer}, not by {expected}. Nothing was changed.")
        raise DeepCodeError(problem.format(name=name, signer=signer, expected=pinned))
    if old and catalogue.serial < old.serial:
        problem = _("{name} now serves an older index than before, which could undo a revocation.")
        raise DeepCodeError(problem.format(name=name))
    vouched = bool(signature and expected.identity)
    if catalogue.signed and not vouched and not (old and old.signed_plugins):
        rows = (_("Marketplace"), name), (_("Source"), str(source)), (_("Signed by"), str(signer))
        question = _("Let {name} say who may sign its plugins?").format(name=name)
        flags = [] if job.choices.allow_unsigned else ["--allow-unsigned"]
        await consent.agree(job, consent.table(rows), question, flags)
    market = Marketplace(
        name,
        str(source),
        os.urandom(8).hex(),
        str(path.relative_to(folder)),
        commit,
        *signer,
        catalogue.serial,
        catalogue.signed,
        int(time.time()),
    )
    home = job.settings.home
    target = storage.private_folder(home / "plugins" / "marketplaces") / market.folder
    hold(home, [target])
    folder.rename(target)
    save(job.settings, name, market)
    _revoke(home, name, catalogue)
    job.refreshed.add(name)
    return market


def save(settings: Settings, name: str, market: Marketplace | None) -> None:
    with storage.locked(settings.home / "plugins" / "marketplaces.json"):
        markets = {**known(settings), name: market}
        rows = {key: value._asdict() for key, value in markets.items() if value}
        store.write_state(settings.home, "marketplaces", marketplaces=rows)


async def _fetch(job: Job, source: Source) -> tuple[Source, Path, Path, str, bytes | None]:
    """The source as it was understood, our copy, the catalogue in it, its commit and signature."""
    if source.kind in ("github", "git"):
        try:
            folder, commit = await git.checkout(job, source)
        except DeepCodeError:
            if not source.subdir or source.ref:
                raise
            # To Claude Code, what follows the # is a ref.
            return await _fetch(job, sources.parse(str(source).replace("#", "@", 1), job.scratch))
        path = _find(folder / source.subdir, source)
        if not path.resolve().is_relative_to(folder.resolve()):
            raise _not_one(source)
        return source, folder, path, commit, await signatures.beside(job, path.as_uri())
    if source.kind not in ("url", "path"):
        raise _not_one(source)
    url = source.at if source.kind == "url" else _find(Path(source.at)).as_uri()
    path = await job.download(url)
    return source, path.parent, path, "", await signatures.beside(job, url)


def _find(place: Path, source: Source | None = None) -> Path:
    for path in place, *(place / name for name in catalogues.FILES):
        if path.is_file():
            return path
    raise _not_one(source or place)


def _not_one(source: object) -> DeepCodeError:
    problem = _("{source} is not a marketplace: it has no index.json or marketplace.json.")
    return DeepCodeError(problem.format(source=source))


def _revoke(home: Path, name: str, catalogue: Catalogue) -> None:
    """Only the marketplace that revoked a file can take that back, and removing it does not."""
    with storage.locked(home / "plugins" / "revoked.json"):
        before = store.read_state(home, "revoked").get("sha256", {})
        others = {sha: why for sha, why in before.items() if not why.startswith(f"{name}: ")}
        after = {sha: f"{name}: {why}" for sha, why in catalogue.revoked.items()} | others
        if after != before:
            store.write_state(home, "revoked", sha256=after)
