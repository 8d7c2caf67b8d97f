"""The `Agents` service: the agents that a session knows, and the places for them to work in."""

import asyncio
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager

from deepcode_builtin.subagents import team_of
from deepcode_builtin.subagents.catalogue import Catalogue, Kind, listing
from deepcode_builtin.subagents.part import Part
from deepcode_sdk import Call, Context, Section
from deepcode_sdk.agents import Assignment, Report, SubAgent
from deepcode_sdk.permissions import Permissions


class Team:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self.part = ctx, Part()
        self._root: Team = team_of(ctx.lineage[-1]) if ctx.parent else self
        self._catalogue: Catalogue | None = None
        self._places: dict[int, asyncio.Semaphore] = {}

    @property
    def catalogue(self) -> Catalogue:
        return self._root._catalogue or self._root.look_again()

    def look_again(self) -> Catalogue:
        self._catalogue = Catalogue(self._ctx)
        return self._catalogue

    def kinds(self) -> Mapping[str, str]:
        return {name: kind.description for name, kind in self.catalogue.kinds.items()}

    def find(self, name: str) -> str:
        return kind.name if (kind := self.catalogue.find(name)) else ""

    async def run(self, assignment: Assignment) -> Report:
        from deepcode_builtin.subagents.child import run_once

        return await run_once(self._ctx, assignment)

    def open(self, assignment: Assignment) -> AbstractAsyncContextManager[SubAgent]:
        from deepcode_builtin.subagents.child import opened

        return opened(self._ctx, assignment)

    def places(self) -> asyncio.Semaphore:
        """Each depth has its own, or parents could take them all and wait for ever for children."""
        count = max(self._ctx.settings["agents.maxParallel"], 1)
        return self._root._places.setdefault(len(self._ctx.lineage), asyncio.Semaphore(count))

    def sections(self) -> list[Section]:
        ctx, part = self._ctx, self.part
        # The briefing is last, so that all before it is in the cache from the parent's requests.
        sections = [Section("sub-agent", part.briefing, "session", order=99)]
        if part.role:
            sections += [Section("coding", ""), Section("agent", part.role, order=90)]
        if "Task" in ctx.tools:
            catalogue = self.catalogue if ctx.parent else self.look_again()
            kinds = list(filter(self._is_allowed, catalogue.kinds.values()))
            text = listing(kinds, ctx.settings["agents.listingTokens"])
            sections.append(Section("agents", text, "session", order=11))
        return sections

    def _is_allowed(self, kind: Kind) -> bool:
        ctx, call = self._ctx, Call("", "Task", {"subagent_type": kind.name})
        denials = [str(rule) for rule in ctx.settings["permissions.deny"]]
        rules = (r for r in denials if r.startswith(("Task(", "Agent(")) and r.endswith(")"))
        denied = any(ctx.get(Permissions).matches(call, rule) for rule in rules)
        return not denied and self.part.judge(ctx, call) is None
