"""The commands that front ends send and the events that they render."""

from typing import Any, Literal, get_args

from deepcode_kernel.errors import Outcome
from deepcode_kernel.plain import from_plain, frozen, to_plain
from deepcode_kernel.values import Call, Display, Image, Message, ToolResult, Usage


@frozen
class Choice:
    """One way to answer. With `takes_text`, the user may add words to it. `preview` is plain text
    to show while it is the current one."""

    id: str
    label: str
    description: str = ""
    takes_text: bool = False
    preview: str = ""


@frozen
class Question:
    """Something to ask the user. With no `choices` it asks for text, hidden if `secret`.

    Picking the choice whose id is `edit` opens `draft` in an editor, and answers with the result.
    `call` is set when the question is an approval.
    """

    text: str
    choices: tuple[Choice, ...] = ()
    title: str = ""
    display: Display | None = None
    multiple: bool = False
    secret: bool = False
    draft: str = ""
    call: Call | None = None


@frozen
class Submit:
    """Start a turn, after the running one if there is one. The fields are a `Prompt`'s."""

    text: str
    images: tuple[Image, ...] = ()
    typed: bool = False
    verbatim: bool = False


@frozen
class Steer:
    """Say something that the running turn takes in before its next step."""

    text: str
    images: tuple[Image, ...] = ()
    typed: bool = False


@frozen
class Recall:
    """Take back the newest message that is still queued."""


@frozen
class Cancel:
    """Stop the running turn."""


@frozen
class Answer:
    """Answer the `Asked` event with this `id`. No choice and no text dismisses the question."""

    id: str
    choices: tuple[str, ...] = ()
    text: str = ""


@frozen
class Configure:
    """Change a setting for this session. It comes back as an event once it has taken effect."""

    key: str
    value: Any


@frozen
class TurnStarted:
    """With no `text`, a plugin has woken the agent."""

    text: str


@frozen
class Delta:
    """A piece of the reply that is streaming. A `Retrying` event voids the pieces before it."""

    channel: Literal["text", "reasoning"]
    text: str


@frozen
class Retrying:
    """A request failed, and is tried again in `delay` seconds."""

    reason: str
    attempt: int
    attempts: int
    delay: float
    status: int = 0


@frozen
class Requested:
    """A request was answered, and so billed: in this session or, by `session_id`, in a child."""

    session_id: str
    purpose: str
    model: str
    usage: Usage
    seconds: float


@frozen
class Appended:
    """The history has grown."""

    message: Message


@frozen
class Rebased:
    """A new epoch has begun."""

    reason: str


@frozen
class CallStarted:
    """`subject` is the argument that says most: the command, the path, the pattern."""

    call: Call
    subject: str = ""


@frozen
class CallOutput:
    """Live output of a running call. With no `text`, what came before need be shown no longer."""

    call_id: str
    text: str


@frozen
class CallFinished:
    """Every call ends so, even one that was denied or stopped."""

    call: Call
    result: ToolResult


@frozen
class Asked:
    """A question waits for an `Answer` with this `id`."""

    id: str
    question: Question


@frozen
class Settled:
    """The question with this `id` needs an answer no longer."""

    id: str


@frozen
class Queued:
    """All the messages that now wait for the agent."""

    texts: tuple[str, ...]


@frozen
class Notice:
    """A line for the user, which the model does not see."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


@frozen
class Alert:
    """The user may be away: get their attention, as with a bell. Both texts are one plain line."""

    title: str
    text: str


@frozen
class Shown:
    """The output of a slash command."""

    display: Display


@frozen
class Draft:
    """Text for the user to edit and send, as the prompt that a rewind took back."""

    text: str
    images: tuple[Image, ...] = ()


@frozen
class Switch:
    """A command has chosen another session. The front end closes this one, and opens one with
    `settings.reread().overlay(values, **options)`, from the settings that it began with."""

    options: dict[str, Any]
    values: dict[str, Any]


@frozen
class TurnEnded:
    """`text` is the answer when the outcome is `done`, and otherwise says what went wrong."""

    outcome: Outcome
    text: str = ""
    status: int = 0


Command = Submit | Steer | Recall | Cancel | Answer | Configure
Event = (
    TurnStarted
    | Delta
    | Retrying
    | Requested
    | Appended
    | Rebased
    | CallStarted
    | CallOutput
    | CallFinished
    | Asked
    | Settled
    | Queued
    | Configure
    | Notice
    | Alert
    | Shown
    | Draft
    | Switch
    | TurnEnded
)
_BY_NAME = {kind.__name__: kind for kind in get_args(Command | Event)}


def to_wire(item: Command | Event) -> dict[str, Any]:
    """JSON data for a command or an event, with its class name as `type`."""
    return {"type": type(item).__name__, **to_plain(item)}


def from_wire(data: dict[str, Any]) -> Command | Event:
    """The reverse of `to_wire`. Raises `ValueError` for anything else."""
    try:
        item: Command | Event = from_plain(data, _BY_NAME[data["type"]])
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"not a command or an event: missing or unknown {error}") from None
    return item
