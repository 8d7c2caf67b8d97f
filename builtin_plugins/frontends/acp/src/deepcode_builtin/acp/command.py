"""The `acp` sub-command."""

import click

from deepcode_sdk import App, i18n
from deepcode_sdk.stdio import claim_stdout


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--stdio", is_flag=True, help="The default, and the only transport.")
@click.option("--setup", is_flag=True, help="Run deepcode setup instead. Editors sign in so.")
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def _acp(app: App, stdio: bool, setup: bool, flags: tuple[str, ...]) -> int:
    """Serve an editor on stdio. FLAGS are those of deepcode, and apply to every session."""
    if setup:
        return app.main(["setup"])
    output = claim_stdout()
    i18n.follow(app.settings(options={"tolerant": True}))
    import asyncio

    from deepcode_builtin.acp.agent import Agent

    return asyncio.run(Agent(app, flags, output).serve())


def load() -> click.Command:
    return _acp
