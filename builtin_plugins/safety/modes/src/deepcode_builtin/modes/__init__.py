"""The built-in permission modes."""

from deepcode_sdk import Mode, hookimpl

_CHANGES = ("write-in-cwd", "write-out-cwd", "delete-in-cwd", "delete-out-cwd")


@hookimpl
def deepcode_modes() -> list[Mode]:
    return [
        Mode("default", "Ask before any change.", aliases=("ask", "manual")),
        Mode("acceptEdits", "Edit the project's files without asking.", allow=("write-in-cwd",)),
        Mode("plan", "Look, and change nothing.", deny=(*_CHANGES, "unknown")),
        Mode("dontAsk", "Deny whatever is not allowed.", "deny"),
        Mode("bypassPermissions", "Allow whatever is not denied.", "allow"),
    ]
