"""Starts every child process, and sees that each one ends."""

from deepcode_sdk import Service, Setting, hookimpl, lazy
from deepcode_sdk.shell import Shell


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Shell, lazy("deepcode_builtin.shell.runner:Runner"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting("env", dict, {}, "Variables for commands, hooks and servers.", claude=True),
        Setting("shell.maxLogBytes", int, 64_000_000, "The largest log of a command's output."),
    ]
