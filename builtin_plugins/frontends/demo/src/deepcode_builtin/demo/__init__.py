"""`deepcode demo`: real tools on a scratch project, with a replay in place of the model."""

from deepcode_sdk import Subcommand, hookimpl, lazy


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy("deepcode_builtin.demo.command:load")
    return [Subcommand("demo", "Watch a replayed model fix a bug. Needs no key.", load)]
