"""The service that lists, searches, reads and changes saved sessions."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.log import Log
from deepcode_kernel.protocol import Switch

__all__ = ["Log", "Match", "Saved", "Sessions", "Turn", "flags_lost_on_resuming", "switch"]


class Saved(NamedTuple):
    """A session in a list. `prompt` and `answer` are the starts of its last ones, `branch` is
    git's at that time, and `updated` is in seconds since 1970."""

    id: str
    project: str
    folder: str
    """Where its log lies."""
    updated: float = 0.0
    size: int = 0
    title: str = ""
    branch: str = ""
    turns: int = 0
    prompt: str = ""
    answer: str = ""

    @property
    def path(self) -> Path:
        return Path(self.folder, f"{self.id}.jsonl")


class Match(NamedTuple):
    """A session that a search has found, and a line of its text around the first word."""

    session: Saved
    excerpt: str


class Turn(NamedTuple):
    """A prompt and what came of it. `id` is the prompt's message, and `until` the first message
    or rebase after the turn, if there is one. A rewind or a teleport has `left` it behind."""

    id: str
    time: float
    prompt: str
    answer: str = ""
    until: str = ""
    left: bool = False


class Sessions(Protocol):
    """Reads and changes the saved sessions. Its methods block, and raise `DeepCodeError`.

    `before` is the id of a message or of a rebase (an `epoch_id`), and stands for the moment before
    it was logged, whatever compaction or rewind came later. Without it the moment is now.
    """

    def current(self) -> Saved:
        """The session that the service belongs to, saved or not. `updated` is when it was last
        used before this run, if it was."""

    def list(self, everywhere: bool = False) -> Sequence[Saved]:
        """The sessions of this project or of all, the latest first."""

    def find(self, name: str = "") -> Saved:
        """The session, of any project, with this id, start of an id or title; or the latest."""

    def search(self, query: str, everywhere: bool = True, limit: int = 50) -> Sequence[Match]:
        """The latest sessions that hold every word of `query`. The first search may take long."""

    def in_use(self, session: Saved) -> bool:
        """Whether a DeepCode has it open."""

    def ask_for(self, session: Saved) -> bool:
        """Whether it is free, once a DeepCode that has it on offer has had time to close it."""

    def offer(self, idle: bool) -> bool:
        """Say whether another DeepCode may have this session. Call it every second or so, and
        close the session when it returns true: then one has asked for it."""

    def records(self, session: Saved) -> Iterator[Mapping[str, Any]]:
        """All of its log, as docs/storage.md describes it."""

    def children(self, session: Saved) -> Sequence[Saved]:
        """The sessions of its sub-agents."""

    def turns(self, session: Saved) -> Sequence[Turn]:
        """Every turn that it ever had, oldest first."""

    def history(self, session: Saved, before: str = "") -> Log:
        """Its `messages` and `epoch` at some moment, for reading only."""

    def fork(self, session: Saved, before: str = "", title: str = "") -> Saved:
        """A copy up to some moment, with the same prefix, so that the cache stays warm."""

    def rename(self, session: Saved, title: str) -> None:
        """Give it a title."""

    def delete(self, session: Saved) -> None:
        """Remove it with its files, unless it is in use."""

    def export(self, session: Saved, full: bool = False) -> Iterator[str]:
        """The parts of a Markdown document. A `full` one has reasoning, and whole results."""

    def transcript_path(self) -> Path:
        """Bring this session's transcript in Claude Code's shape up to date, for users' hooks.
        Each call writes only what is new."""


def switch(ctx: Context, why: Literal["clear", "resume", "fork"], session_id: str = "") -> None:
    """Move the front end to a saved session or a new one, whose option `switched` says `why`.

    What the user chose in this session goes along, unless the other has choices of its own.
    """
    chosen = [layer.values for layer in ctx.settings.layers if layer.scope == "session"]
    unset = dict.fromkeys(("continue", "session_id", "fork_session"))
    options = {**unset, "resume": session_id or None, "switched": why}
    ctx.emit(Switch(options, {} if why == "resume" else dict(*chosen)))


def flags_lost_on_resuming() -> list[str]:
    """The names of this process's flags, which another that resumes its session would lack."""
    words = takewhile(lambda word: word != "--", sys.argv[1:])
    names = {word.partition("=")[0] for word in words if word.startswith("-")}
    return sorted(names - {"-c", "--continue", "-r", "--resume"})
