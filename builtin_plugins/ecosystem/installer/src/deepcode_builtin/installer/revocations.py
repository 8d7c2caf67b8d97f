"""Looks for revocations once a day, in the background of an interactive session."""

import time
from contextlib import suppress

from deepcode_builtin.installer import store
from deepcode_sdk import Context, DeepCodeError, trust
from deepcode_sdk.installed import listed

CHECK_SECONDS = 24 * 3600


async def watch(ctx: Context) -> None:
    live = {
        plugin.name: plugin.marketplace for plugin in listed(ctx.settings) if not plugin.revoked
    }
    known = store.read_state(ctx.home, "marketplaces").get("marketplaces", {})
    used = (m for m in known.values() if m["signed_plugins"] and m["name"] in live.values())
    if not (due := [m["name"] for m in used if time.time() > m["checked"] + CHECK_SECONDS]):
        return
    from deepcode_builtin.installer import marketplaces
    from deepcode_builtin.installer.job import Choices, working

    async with working(ctx, None, Choices()) as job:
        job.quiet = True
        for name in due:
            with suppress(DeepCodeError):  # `doctor` reports a marketplace that has gone stale
                await marketplaces.open_(job, name)
    store.collect(ctx, in_session=True)
    for plugin in listed(ctx.settings):
        if plugin.revoked and plugin.name in live:
            ctx.notify(plugin.revocation, "warning")
            trust.refresh(ctx)
