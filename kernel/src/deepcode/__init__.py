"""The `deepcode` command, and the names for running the agent from Python.

They load on first use, so that the command does not pay for them. Plugins import `deepcode_sdk`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deepcode_sdk import Call, DeepCodeError, ToolError, ToolResult, Verdict, protocol, tool
    from deepcode_sdk.embedding import Conversation, ask

__all__ = [
    "Call",
    "Conversation",
    "DeepCodeError",
    "ToolError",
    "ToolResult",
    "Verdict",
    "ask",
    "protocol",
    "tool",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'deepcode' has no attribute {name!r}")
    from pkgutil import resolve_name

    module = "deepcode_sdk.embedding" if name in ("Conversation", "ask") else "deepcode_sdk"
    return resolve_name(f"{module}.{name}")
