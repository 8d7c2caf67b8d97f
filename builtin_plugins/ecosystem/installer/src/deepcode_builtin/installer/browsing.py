"""The sub-commands that show plugins and marketplaces."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

from deepcode_builtin.installer import (
    bundles,
    changing,
    consent,
    health,
    index,
    marketplaces,
    policy,
)
from deepcode_builtin.installer.fetched import Draft
from deepcode_builtin.installer.job import Job, file_name
from deepcode_sdk import DeepCodeError, Display
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import listed

_ = translator(__file__)
FRESH_SECONDS = 3600
_MARKS = {"ok": "✓", "warning": "!", "error": "✗"}


async def show(job: Job, name: str, as_json: bool) -> Display | str:
    installed = {key: p for p in listed(job.settings) for key in (p.name, p.source)}
    info, (entry, _at, market) = job.ctx.app.plugins.info.get(name), name.partition("@")
    if name not in installed and (info or market):
        if info:
            fields = info._asdict()
        elif not (fields := (await _entries(job, market)).get(entry, {})):
            problem = _("The marketplace {marketplace} has no plugin {name}.")
            raise DeepCodeError(problem.format(marketplace=market, name=entry))
        rows = ((key, str(value)) for key, value in fields.items() if value)
        return json.dumps(fields, indent=2) if as_json else Display("code", consent.table(rows))
    plugin = installed.get(name) or changing.find(job.settings, name)
    if as_json:
        return json.dumps({**plugin._asdict(), "folder": str(plugin.folder)}, indent=2)
    draft = Draft(plugin, plugin.folder)
    if plugin.kind == "bundle" and plugin.folder.is_dir():
        draft = bundles.survey(draft)
    more = {
        _("Scope"): plugin.scope,
        "SHA-256": plugin.sha256,
        _("Folder"): plugin.editable or str(plugin.folder),
        _("Revoked by"): plugin.revoked,
    }
    filled = ((label, value) for label, value in more.items() if value)
    return Display("code", consent.table([*consent.rows(job, draft, None), *filled]))


async def search(job: Job, words: Sequence[str], as_json: bool) -> Display | str:
    if not (names := marketplaces.names(job.settings)) and not as_json:
        return marketplaces.none_yet()
    job.quiet, found = True, []
    for name in names:
        try:
            entries = (await _entries(job, name)).values()
        except DeepCodeError as error:
            job.ctx.notify(f"{name}: {error}", "warning")
            continue
        for entry in entries:
            text = f"{entry['name']} {entry['description']} {entry['keywords']}".casefold()
            if all(word.casefold() in text for word in words):
                found.append(entry)
    found.sort(
        key=lambda e: (not any(w.casefold() in e["name"].casefold() for w in words), e["name"])
    )
    if as_json:
        return json.dumps(found, indent=2)
    if not found:
        return _("No plugin matches.")
    rows = (
        (f"{e['name']}@{e['marketplace']}", e["version"], " ".join(e["description"].split())[:100])
        for e in found
    )
    return Display("table", rows=((_("Plugin"), _("Version"), ""), *rows))


async def list_marketplaces(job: Job, as_json: bool) -> Display | str:
    known, declared = marketplaces.known(job.settings), policy.declared(job.settings)
    rows = [(market.name, market.source, market.signer) for market in known.values()]
    for name in declared.keys() - known.keys():
        rows.append((name, str(policy.read(job.settings, declared[name])), ""))
    if as_json:
        keys = ("name", "source", "signer")
        return json.dumps([dict(zip(keys, row, strict=True)) for row in sorted(rows)], indent=2)
    header = _("Marketplace"), _("Source"), _("Signed by")
    return Display("table", rows=(header, *sorted(rows))) if rows else marketplaces.none_yet()


async def doctor(job: Job) -> str:
    findings = await health.check(job.ctx, load=True)
    lines = (f"{_MARKS[f.status]} {f.text}" + (f.fix and f"\n  → {f.fix}") for f in findings)
    if errors := sum(finding.status == "error" for finding in findings):
        heading = _("Problems found: {count}").format(count=errors)
        raise DeepCodeError("\n".join([heading, *lines]))
    return "\n".join(lines)


async def _entries(job: Job, name: str) -> dict[str, dict[str, Any]]:
    """From the copy, if it is recent or the marketplace cannot be reached."""
    market = marketplaces.known(job.settings).get(name)
    stale = not market or time.time() > market.checked + FRESH_SECONDS
    try:
        opened = await marketplaces.open_(job, name, stale and not job.settings["offline"])
    except DeepCodeError as error:
        if not market:
            raise
        opened = await marketplaces.open_(job, name, fresh=False)
        job.ctx.notify(f"{name}: {error}", "warning")
    revoked = opened.catalogue.revoked if opened.catalogue.signed else None
    return {key: _summary(name, entry, revoked) for key, entry in opened.catalogue.entries.items()}


def _summary(
    market: str, entry: Mapping[str, Any], revoked: Mapping[str, str] | None
) -> dict[str, Any]:
    version = entry.get("version") or ""
    if revoked is not None:
        releases = {file_name(r["url"]): r for r in entry["releases"] if r["sha256"] not in revoked}
        version = releases.get(index.best(releases), {}).get("version", "")
    lists = (entry.get(key) for key in ("keywords", "tags"))
    return {
        "name": entry["name"],
        "marketplace": market,
        "version": str(version),
        "description": str(entry.get("description") or ""),
        "keywords": " ".join(
            str(word) for words in lists if isinstance(words, list) for word in words
        ),
        "repository": str(entry.get("repository") or entry.get("homepage") or ""),
    }
