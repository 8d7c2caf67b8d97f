"""`deepcode eval`: measures DeepCode's profiles and other agents on tasks with hidden checks."""

from deepcode_sdk import Subcommand, hookimpl, lazy


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    about = "Compare agents on tasks: pass rate, cost and time."
    return [Subcommand("eval", about, lazy("deepcode_builtin.eval.cli:load"))]
