"""The service that runs sub-agents: child sessions with their own context, log and limits.

    report = await ctx.get(Agents).run(Assignment("Where are retries set up?", "explore"))

docs/agents.md has the kinds of agent, their files and the limits.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.errors import Outcome
from deepcode_kernel.values import Message

if TYPE_CHECKING:
    from deepcode_sdk.worktrees import Left

__all__ = ["Agents", "Assignment", "Report", "SubAgent"]


class Assignment(NamedTuple):
    """Work for the agent called `agent`. The other fields change what its definition says.

    With a `role`, which joins the system prompt, the agent needs no definition and `agent` only
    names it. Leave out `role`, `tools` and `model`, and it starts on its parent's warm cache.
    A `read_only` one is denied every call that may change a file. It works in `cwd`, or with
    `worktree` in a new git worktree. `settings` go on top of the parent's. `prepare` gets the
    child's `ctx` before its first turn, to `offer` hooks or to `listen`. `on_progress` gets a line
    for each step, which otherwise shows under the running tool call. An `internal` agent fires no
    Subagent hooks, counts towards no limit, and keeps its steps and denials to itself.
    """

    prompt: str = ""
    agent: str = "general-purpose"
    role: str = ""
    tools: Sequence[str] | None = None
    model: str = ""
    max_turns: int = 0
    read_only: bool = False
    cwd: Path | None = None
    worktree: bool = False
    settings: Mapping[str, Any] = {}
    prepare: Callable[[Context], object] | None = None
    on_progress: Callable[[str], None] | None = None
    internal: bool = False


class Report(NamedTuple):
    """How a turn ended. `text` is the answer if the outcome is `done`, and else what went wrong.

    `messages` is the child's history. `calls` and `tokens` are those of this turn. `left`
    says what became of the worktree, if `Agents.run` gave it one.
    """

    outcome: Outcome
    text: str
    session_id: str = ""
    messages: tuple[Message, ...] = ()
    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0
    left: "Left | None" = None


class SubAgent(Protocol):
    """An agent that keeps its context, and so its cache, from one turn to the next."""

    ctx: Context

    async def run(self, prompt: str) -> Report:
        """Give it a turn, once one of the `agents.maxParallel` places is free."""


class Agents(Protocol):
    """A child's calls also pass its parent's gate. Its questions, denials, notices and cost reach
    the parent's front end, and cancelling the caller stops it."""

    def kinds(self) -> Mapping[str, str]:
        """The description of each agent, by name."""

    def find(self, name: str) -> str:
        """The name of the agent that a user means by this one, or nothing."""

    async def run(self, assignment: Assignment) -> Report:
        """Run an agent for one turn. Any failure is an outcome of the report, and not raised."""

    def open(self, assignment: Assignment) -> AbstractAsyncContextManager[SubAgent]:
        """Start an agent for several turns, without its `prompt`. `DeepCodeError` if there is no
        such agent, or if it would be nested too deep."""
