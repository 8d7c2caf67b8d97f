"""The events that hooks can be written for."""

from typing import NamedTuple


class Kind(NamedTuple):
    """`subject` is the field that a matcher is compared with. Where an event `listens`, a hook's
    refusal has an effect; where it takes `plain` output, that is context for the model."""

    subject: str = ""
    listens: bool = True
    plain: bool = False
    timeout: float = 600


FIRED = {
    "PreToolUse": Kind("tool_name"),
    "PermissionRequest": Kind("tool_name"),
    "PostToolUse": Kind("tool_name"),
    "PostToolUseFailure": Kind("tool_name"),
    "UserPromptSubmit": Kind(plain=True, timeout=30),
    "Stop": Kind(),
    "SubagentStart": Kind("agent_type", listens=False),
    "SubagentStop": Kind("agent_type"),
    "TaskCreated": Kind(),
    "TaskCompleted": Kind(),
    "SessionStart": Kind("source", listens=False, plain=True),
    "SessionEnd": Kind("reason", listens=False, timeout=1.5),
    "PreCompact": Kind("trigger", plain=True),
    "PostCompact": Kind("trigger", listens=False),
    "Notification": Kind("notification_type"),
    "CwdChanged": Kind(listens=False),
    "FileChanged": Kind("file_path", listens=False),
    "Elicitation": Kind("mcp_server_name"),
    "ElicitationResult": Kind("mcp_server_name"),
    "WorktreeCreate": Kind(),
    "WorktreeRemove": Kind(listens=False),
}
# Claude Code's other events. Their hooks load, and run if a plugin fires them.
EVENTS = FIRED | {
    "ConfigChange": Kind("source"),
    "DirectoryAdded": Kind("source", listens=False),
    "InstructionsLoaded": Kind("load_reason", listens=False),
    "MessageDisplay": Kind(listens=False),
    "PermissionDenied": Kind("tool_name", listens=False),
    "PostModelSwitch": Kind("to_model", listens=False),
    "PostToolBatch": Kind(),
    "PreModelSwitch": Kind("to_model"),
    "Setup": Kind("trigger", listens=False),
    "StopFailure": Kind("error", listens=False),
    "TeammateIdle": Kind(),
    "UserPromptExpansion": Kind("command_name", plain=True),
}
