"""The frozen, serialisable values that hooks take and return."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from attrs import field

from deepcode_kernel.plain import clean, freeze, frozen

NOTHING: Mapping[str, Any] = freeze({})


def new_id() -> str:
    return os.urandom(8).hex()


@frozen
class Image:
    """A picture; `data` is base64."""

    media_type: str
    data: str


@frozen
class Display:
    """Something for a front end to draw.

    `text`, `markdown`, `code` (its language in `title`) and `diff` (unified) use `text`. A `table`
    has its header as the first of `rows`; a `checklist` has `(status, text)` rows; `bars` has
    `(label, share from 0 to 1, note)` rows.
    """

    kind: Literal["text", "markdown", "code", "diff", "table", "checklist", "bars"]
    text: str = field(default="", converter=clean)
    title: str = ""
    rows: tuple[tuple[str, ...], ...] = ()


@frozen
class ToolCall:
    """A call as the model wrote it. One with a `fault` gets that text as an error, unrun."""

    id: str
    name: str = field(converter=clean)
    arguments: str = field(converter=clean)
    fault: str = ""


@frozen
class Message:
    """One item of the history. A user message with a `source` is a plugin's, not the user's."""

    role: Literal["user", "assistant", "tool"]
    text: str = field(default="", converter=clean)
    reasoning: str = field(default="", converter=clean)
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    is_error: bool = False
    images: tuple[Image, ...] = ()
    source: str = ""
    summary: str = ""
    display: Display | None = None
    id: str = field(factory=new_id)


@frozen
class Prompt:
    """What the user said. `context` goes to the model with it; a `handled` one goes nowhere.

    It is `typed` only if a person wrote it in a composer: not piped, scheduled or expanded.
    A `verbatim` one may hold a stranger's words, so nothing in it is a command or a mention.
    """

    text: str
    images: tuple[Image, ...] = ()
    context: tuple[str, ...] = ()
    handled: bool = False
    typed: bool = False
    verbatim: bool = False


@frozen
class Section:
    """A part of what the model is told before the conversation.

    `system` text must be the same in every project, or no project starts on a warm cache. `session`
    text follows the tools as a message whose source is `section:<name>`, and is appended again when
    it changes. Sections are sorted by `order`, and of two with one name the first one counts.
    Those that name a `budget` share one, and lose their last lines when it is spent.
    """

    name: str
    text: str
    scope: Literal["system", "session"] = "system"
    order: int = 50
    budget: Literal["", "skills", "rules", "memory"] = ""


@frozen
class ToolSpec:
    """A tool as the model sees it."""

    name: str
    description: str = field(converter=clean)
    parameters: Mapping[str, Any] = field(converter=freeze)


@frozen
class Epoch:
    """All that stands before the history in a request. Only a rebase changes it."""

    provider: str
    model: str
    effort: str
    system: str = field(default="", converter=clean)
    tools: tuple[ToolSpec, ...] = ()


@frozen
class Rebase:
    """A request for a new epoch that starts from `history`."""

    reason: str
    history: tuple[Message, ...]


@frozen
class Request:
    """One request to a provider. `encoded` holds the provider's own form of each message.

    `purpose` is `step` for the agent's own steps. `id` is `<prefix>.<purpose>.<unique>`, where
    the first part changes with the epoch.
    """

    id: str
    purpose: str
    epoch: Epoch
    encoded: tuple[bytes, ...]
    max_tokens: int | None = None


@frozen
class Usage:
    """The tokens of one request, and its price at that moment if the price is known."""

    hit: int = 0
    miss: int = 0
    output: int = 0
    reasoning: int = 0
    usd: float | None = None
    cny: float | None = None


@frozen
class Reply:
    """The model's whole answer to one request. `finish` is the API's `finish_reason`."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    finish: str = "stop"
    usage: Usage = Usage()


@frozen
class Retry:
    """An answer to a failed request: try again in `delay` seconds, `attempts` times in all."""

    delay: float
    attempts: int


@frozen
class Effect:
    """One thing that a call would do. `target` is an absolute path, a command, a URL or a name."""

    kind: Literal["read", "write", "delete", "execute", "network", "mcp", "unknown"]
    target: str = ""


@frozen
class Call:
    """A call on its way through the gate. `notes` are added to its result for the model.
    Without `ask`, one that needs approval is denied."""

    id: str
    name: str
    arguments: Mapping[str, Any] = field(converter=freeze)
    origin: str = "model"
    effects: tuple[Effect, ...] = ()
    notes: tuple[str, ...] = ()
    ask: bool = True


@frozen
class Verdict:
    """Whether a call may run.

    `labels` name what it would do, and `rules` would allow calls like it; both are for the
    approval. An approver may return edited `arguments`. `ends_turn` stops the agent after a denial.
    """

    decision: Literal["allow", "ask", "deny"]
    reason: str = ""
    labels: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    arguments: Mapping[str, Any] | None = None
    ends_turn: bool = False


@frozen
class ToolResult:
    """`text` and `images` are for the model, `summary` (a few words) and `display` for the user,
    and `data` for scripts."""

    text: str = field(converter=clean)
    is_error: bool = False
    images: tuple[Image, ...] = ()
    summary: str = ""
    display: Display | None = None
    data: Mapping[str, Any] = field(default=NOTHING, converter=freeze)
    denied: bool = False
    ends_turn: bool = False
