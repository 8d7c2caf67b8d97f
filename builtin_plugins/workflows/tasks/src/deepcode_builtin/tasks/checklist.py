"""The items that TaskCreate makes when it is given nothing to run."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from deepcode_sdk import Context, Display, ToolError, hooks
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_ITEMS = 500
_KEY = "tasks.items"
_FIELDS = ("subject", "description", "activeForm", "status", "owner")


class Checklist:
    """Changes count once they are saved, so a call that fails changes nothing."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, kept = ctx, ctx.log.recall(_KEY, {})
        self.items: dict[str, dict[str, Any]] = deepcopy(kept.get("items", {}))
        self._count: int = kept.get("count", 0)

    async def add(self, fields: Mapping[str, Any]) -> str:
        if not (subject := (fields.get("subject") or fields.get("description", "")).strip()):
            raise ToolError("Give a `command` or a `prompt` for a job, or a `subject` for an item.")
        if len(self.items) >= MAX_ITEMS:
            raise ToolError(f"There are {MAX_ITEMS} items. Delete some with TaskUpdate.")
        self._count += 1
        self.items[name := str(self._count)] = {"status": "pending", "blockedBy": []}
        await self.change(name, {**fields, "subject": subject}, "TaskCreated")
        return name

    async def change(self, name: str, fields: Mapping[str, Any], event: str = "") -> None:
        item = self._get(name)
        if fields.get("status") == "completed" != item["status"]:
            event = "TaskCompleted"
        item |= {key: fields[key] for key in _FIELDS if key in fields}
        if "metadata" in fields:
            merged = {**item.get("metadata", {}), **fields["metadata"]}
            item["metadata"] = {key: value for key, value in merged.items() if value is not None}
        for other in map(str, fields.get("addBlockedBy", ())):
            self._block(name, by=other)
        for other in map(str, fields.get("addBlocks", ())):
            self._block(other, by=name)
        if event:
            about = {"task_subject": item["subject"], "task_description": item.get("description")}
            outcome = await hooks.fire(self._ctx, event, task_id=name, **about)
            if outcome.decision == "deny":
                raise ToolError(f"A {event} hook refused: {outcome.reason}")
        if item["status"] == "deleted":
            del self.items[name]
        self._ctx.log.remember(_KEY, {"version": 1, "count": self._count, "items": self.items})

    def line(self, name: str) -> str:
        owner, waits = self.items[name].get("owner"), ", ".join(self._blockers(name))
        notes = [owner and f" ({owner})", waits and f" [blocked by {waits}]"]
        return f"#{name} {self.items[name]['subject']}{''.join(filter(None, notes))}"

    def display(self) -> Display | None:
        rows = tuple((item["status"], self.line(name)) for name, item in self.items.items())
        return Display("checklist", title=_("Tasks"), rows=rows) if rows else None

    def _get(self, name: str) -> dict[str, Any]:
        if name not in self.items:
            raise ToolError(f"There is no item {name}. TaskList shows them all.")
        return self.items[name]

    def _blockers(self, name: str) -> list[str]:
        known = (other for other in self.items[name]["blockedBy"] if other in self.items)
        return [other for other in known if self.items[other]["status"] != "completed"]

    def _block(self, name: str, by: str) -> None:
        self._get(by)
        waiting = [by]
        for each in waiting:
            waiting += [other for other in self._blockers(each) if other not in waiting]
        if name in waiting:
            raise ToolError(f"Item {name} would wait for itself.")
        item = self._get(name)
        item["blockedBy"] = list(dict.fromkeys([*item["blockedBy"], by]))
