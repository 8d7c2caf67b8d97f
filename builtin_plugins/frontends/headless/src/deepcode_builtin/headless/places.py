"""Names each message by the `uuid` of its lines, so that a run can resume at one."""

from deepcode_sdk import Context, DeepCodeError, Message
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import new_uuid

_ = translator(__file__)
PROMPT_KEY = "prompt uuid.1:"
"""With a prompt's `uuid` after it, the key in the log for the id of its message."""


def line_uuid(message: Message) -> str:
    """A new UUID that has the message's id in it, clear of the version and variant digits."""
    name = message.id.ljust(16, "0")
    return f"{name[:8]}-{name[8:12]}{new_uuid()[13:32]}{name[12:16]}"


def resume_at(ctx: Context, uuid: str, dropped: str | None) -> None:
    """Drop the history after a message. It may hold no prompt but the `dropped` one, if given."""
    messages = ctx.log.messages
    name = ctx.log.recall(PROMPT_KEY + uuid) or uuid[:8] + uuid[9:13] + uuid[32:]
    end = next((n for n, message in enumerate(messages, 1) if message.id == name), 0)
    if not end:
        problem = _("--resume-session-at: no message in this session's history has the uuid {id}.")
        raise DeepCodeError(problem.format(id=uuid))
    while end < len(messages) and messages[end].role == "tool":  # a call keeps its result
        end += 1
    prompts = {m.id for m in messages[end:] if m.role == "user" and not m.source}
    if dropped is not None and prompts != {ctx.log.recall(PROMPT_KEY + dropped)}:
        # Hosts match on the words before the colon.
        raise DeepCodeError(
            f"Resume rejected by --resume-drops-turn: {dropped} is not the one prompt after {uuid}."
        )
    if end < len(messages):
        ctx.log.rebase("rewind", history=messages[:end])
