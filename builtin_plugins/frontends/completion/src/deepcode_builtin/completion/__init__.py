"""Tab completion of the `deepcode` command in bash, zsh and fish."""

from deepcode_sdk import Subcommand, hookimpl, lazy


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy("deepcode_builtin.completion.command:load")
    return [Subcommand("completion", "Print the Tab completion script for a shell.", load)]
