"""Runs one prompt with nobody there, for scripts and CI."""

import click

from deepcode_sdk import App, Frontend, Option, Subcommand, hookimpl, lazy

_FORMATS = ("text", "json", "stream-json")


@hookimpl
def deepcode_frontends() -> list[Frontend]:
    run = lazy("deepcode_builtin.headless.run:run")
    return [Frontend("headless", lambda settings: 100 if "print" in settings.options else 1, run)]


@hookimpl
def deepcode_cli() -> list[Option | Subcommand]:
    return [
        Option(("-p", "--print"), "Answer the prompt and exit.", "flag"),
        Option(("--output-format",), "What -p prints.", choices=_FORMATS),
        Option(("--stdin",), "With -p, wait for piped input however long it takes.", "flag"),
        Option(("--verbose",), "Show each step in full; with -p, on stderr.", "flag"),
        Option(("--no-fail-on-deny",), "With -p, exit 0 even if a call was denied.", "flag"),
        Subcommand("run", "Answer a prompt and exit: the same as -p.", _run_command),
    ]


def _run_command() -> click.Command:
    class Forward(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            app: App = ctx.obj
            ctx.exit(app.main(["-p", *args]))

    return Forward("run")
