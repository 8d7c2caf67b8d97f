"""What plugins declare. These are cheap to make: the code behind them loads on first use."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from deepcode_kernel.values import Display, Effect, Prompt, ToolResult, ToolSpec

if TYPE_CHECKING:
    import click

    from deepcode_kernel.app import App
    from deepcode_kernel.context import Context
    from deepcode_kernel.contracts import ModelClient
    from deepcode_kernel.settings import Settings


def lazy(target: str) -> Callable[..., Any]:
    """A stand-in for the callable at `"module:name"`, which is imported when first called."""
    module, _, name = target.partition(":")

    def call(*args: Any, **kwargs: Any) -> Any:
        return getattr(import_module(module), name)(*args, **kwargs)

    return call


class Tool(NamedTuple):
    """Something that the model can call; `@tool` makes one from a function.

    `effects` says what a call would do. Without it the effect is unknown, and needs approval.
    `read_only` calls run side by side. `subject` names the main argument. `preview` shows a change
    before it is approved. A `deferred` tool is only listed until the model looks it up.
    """

    spec: ToolSpec
    run: Callable[[Context, Mapping[str, Any]], Awaitable[ToolResult]]
    read_only: bool = False
    effects: Callable[[Context, Mapping[str, Any]], Sequence[Effect]] | None = None
    preview: Callable[[Context, Mapping[str, Any]], Display | None] | None = None
    subject: str = ""
    aliases: tuple[str, ...] = ()
    deferred: bool = False

    @property
    def name(self) -> str:
        return self.spec.name


class Model(NamedTuple):
    """A model that a provider serves. `aliases` are other names for it, and may be glob patterns;
    `efforts` gives the effort that an alias implies."""

    id: str
    context_window: int
    max_output: int
    images: bool = False
    aliases: tuple[str, ...] = ()
    efforts: Mapping[str, str] = {}


class Provider(NamedTuple):
    """A source of models. The first one's first model is the default."""

    name: str
    models: tuple[Model, ...]
    client: Callable[[Context], ModelClient]


class Mode(NamedTuple):
    """A permission mode: rules that join the user's, and what becomes of a call they leave open."""

    name: str
    description: str
    otherwise: Literal["allow", "ask", "deny", "review"] = "ask"
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    reminder: str = ""


class SlashCommand(NamedTuple):
    """`/name arguments`. It returns something to show, a prompt for the model, or nothing.

    An `immediate` one does not wait for the running turn. Lists show low `rank` first.
    """

    name: str
    description: str
    run: Callable[[Context, str], Awaitable[Display | Prompt | str | None]]
    hint: str = ""
    aliases: tuple[str, ...] = ()
    immediate: bool = False
    rank: int = 50


class Skill(NamedTuple):
    """Instructions that are listed by `description`, and loaded when they are needed."""

    name: str
    description: str
    load: Callable[[Context], str]


class Agent(NamedTuple):
    """A kind of sub-agent. With no `tools` it has its parent's."""

    name: str
    description: str
    prompt: Callable[[Context], str]
    tools: tuple[str, ...] | None = None
    model: str = ""


class HookHandler(NamedTuple):
    """A `type` for the user's hooks. `run` gets the handler's settings and the event's input."""

    name: str
    run: Callable[[Context, Mapping[str, Any], Mapping[str, Any]], Awaitable[Mapping[str, Any]]]


class StatusLine(NamedTuple):
    """A part of the status line."""

    name: str
    render: Callable[[Context], Awaitable[str]]


class Service(NamedTuple):
    """Provides `protocol`. `make` runs once a session, and its result's `aclose` at the end."""

    protocol: type
    make: Callable[[Context], object]


class Needs(NamedTuple):
    """Says that the plugin cannot work without a service, so that its absence is reported early."""

    protocol: type


class Setting(NamedTuple):
    """A dotted key in the settings.

    The first of `variables` that is set overrides the files. Lists that `accumulate` are joined
    across layers, and objects are always merged. `claude` also reads it from Claude Code's files,
    and `untrusted` from an untrusted folder: use that only for what can but tighten. A `sticky`
    value from a flag or a command stays with the session. The variables of a `secret` are kept
    from child processes. A number may not be below `least`.
    """

    key: str
    kind: type | tuple[type, ...]
    default: Any
    description: str
    variables: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    accumulate: bool = False
    claude: bool = False
    untrusted: bool = False
    sticky: bool = False
    secret: bool = False
    least: float | None = 0


class Option(NamedTuple):
    """A flag of the main command. It sets `setting`, or else `settings.options[its long name]`.

    A `flag` gives `value`; `optional` gives it when no text follows; `file` gives a file's text.
    A `list` can be repeated, and also takes the words after it that match the pattern `more`.
    """

    flags: tuple[str, ...]
    help: str
    kind: Literal["text", "flag", "optional", "count", "amount", "list", "file"] = "text"
    setting: str = ""
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    value: Any = True
    more: str = ""


class Subcommand(NamedTuple):
    """`deepcode name …`. The click command that `load` returns gets the `App` as its `obj`."""

    name: str
    help: str
    load: Callable[[], click.Command]


class Frontend(NamedTuple):
    """A user interface. The one whose `bid` is highest runs, and returns the exit code."""

    name: str
    bid: Callable[[Settings], int]
    run: Callable[[App, Settings], int]
