"""The AskUserQuestion tool: the model puts a choice to the user."""

from deepcode_sdk import Tool, ToolSpec, hookimpl, lazy

_DESCRIPTION = """Ask the user 1-4 questions of 2-4 options, only for a decision that is theirs. \
They can always type another answer."""
_TEXT = {"type": "string"}
_OPTION = {
    "type": "object",
    "properties": {"label": _TEXT, "description": _TEXT},
    "required": ["label"],
}
_QUESTION = {
    "type": "object",
    "properties": {
        "question": _TEXT,
        "header": _TEXT,
        "options": {"type": "array", "items": _OPTION},
        "multiSelect": {"type": "boolean"},
    },
    "required": ["question"],
}
_PARAMETERS = {
    "type": "object",
    "properties": {"questions": {"type": "array", "items": _QUESTION}},
    "required": ["questions"],
}


@hookimpl
def deepcode_tools() -> list[Tool]:
    spec = ToolSpec("AskUserQuestion", _DESCRIPTION, _PARAMETERS)
    run = lazy("deepcode_builtin.ask_user.asking:run")
    return [Tool(spec, run, read_only=True, effects=lambda ctx, arguments: ())]
