"""Makes a job of a request, fixes its rights, and gives them back as the settings of a run."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deepcode_builtin.schedule import JOB_PREFIX, POLICIES, times
from deepcode_builtin.schedule.jobs import Job, Rights
from deepcode_builtin.schedule.timers import new_id
from deepcode_sdk import App, Context, DeepCodeError, Layer, Settings, to_plain
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models, Tariff
from deepcode_sdk.permissions import current_mode
from deepcode_sdk.worktrees import CURRENT

_ = translator(__file__)
MAX_PROMPT_CHARS = 50_000
_RIGHTS = ("permissions.", "sandbox.", "availableTools", "bare", "maxTurns")


def checked_prompt(text: str) -> str:
    if not text.strip() or len(text) > MAX_PROMPT_CHARS:
        raise DeepCodeError(_("Give a prompt, of up to {n} characters.").format(n=MAX_PROMPT_CHARS))
    return text.strip()


def draft(ctx: Context, wish: Mapping[str, Any], by_user: bool) -> Job:
    """`wish` has CronCreate's arguments. Without `cron`, the job is due at once."""
    settings, cron, now = ctx.settings, wish.get("cron") or "", time.time()
    zone = times.zone_named(wish.get("timezone") or "")
    due = times.next_match(cron, zone, now) if cron or not by_user else now
    provider = ctx.get(Models).choose().provider if wish.get("offPeak") else ""
    if provider:
        if not (tariff := ctx.registry.find(Tariff, provider)) or not tariff.is_peak:
            raise DeepCodeError(_("{provider} has no off-peak hours.").format(provider=provider))
        due = times.off_peak(tariff.is_peak, due)
    if (notify := wish.get("notify") or POLICIES[1]) not in POLICIES:
        raise DeepCodeError(f"notify must be one of {', '.join(POLICIES)}.")
    given = settings.options.get("max_budget_usd", settings["schedule.budgetUsd"])
    budget, minutes = wish.get("budgetUsd", given), settings["schedule.timeoutMinutes"]
    if not (0 < budget < math.inf and 0 < minutes < math.inf):
        raise DeepCodeError(_("A job's budget and time limit must be above 0."))
    options = {"max_budget_usd": budget}
    if by_user:
        options |= {k: v for k, v in settings.options.items() if k in ("worktree", "trust")}
    elif entered := ctx.log.recall(CURRENT):
        options["worktree"] = entered["name"]
    current_mode(ctx)  # a misspelt mode is reported now, and not at the first run
    rights = _rights(settings)
    if rules := wish.get("allowedTools"):
        rights.append(Rights("flag", "", {"permissions.allow": [rules]}))
    return Job(
        id=JOB_PREFIX + new_id(),
        prompt=checked_prompt(wish["prompt"]),
        by_user=by_user,
        project=str(ctx.project),
        cron=cron,
        zone=zone,
        recurring=bool(cron) and wish.get("recurring", True),
        due=due,
        notify=notify,
        off_peak=provider,
        minutes=minutes,
        rights=tuple(rights),
        options=options,
    )


def settings_for(app: App, job: Job) -> Settings:
    """Today's settings, except that the files can no longer widen the job's rights."""
    layers = [
        Layer(r.scope, job.id, r.values, Path(r.path) if r.path else None) for r in job.rights
    ]
    declared = app.settings(job.project).declared
    pinned = [key for key, s in declared.items() if key.startswith(_RIGHTS) and not s.untrusted]
    return app.settings(job.project, (), layers, {**job.options, "pinned": pinned})


def _rights(settings: Settings) -> list[Rights]:
    """The rights that any layer gives, and all else that was chosen for this run alone."""
    values: dict[int, dict[str, Any]] = {id(layer): {} for layer in settings.layers}
    for key, setting in settings.declared.items():
        for value, layer in () if setting.secret else settings.sources(key):
            if key.startswith(_RIGHTS) or layer.scope in ("file", "flag", "session"):
                values[id(layer)][key] = to_plain(value)
    return [
        Rights(
            "file" if layer.path or layer.scope == "file" else "flag",
            str(layer.path) if layer.path and not layer.in_project else "",
            values[id(layer)],
        )
        for layer in settings.layers
        if values[id(layer)]
    ]
