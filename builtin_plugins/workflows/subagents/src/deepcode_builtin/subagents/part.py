"""What a session has been cast as: its role, and the limits on its calls."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from deepcode_sdk import Call, Context, Verdict
from deepcode_sdk.permissions import Permissions


class Part(NamedTuple):
    """`role` joins the system prompt and `briefing` follows the project's instructions.
    `opening` goes before the first prompt. `only` has rules, as `Bash(git *)`, by tool."""

    name: str = ""
    role: str = ""
    briefing: str = ""
    opening: str = ""
    read_only: bool = False
    only: Mapping[str, Sequence[str]] = {}

    def judge(self, ctx: Context, call: Call) -> Verdict | None:
        if self.read_only and not ctx.get(Permissions).read_only(call):
            return Verdict("deny", f"The agent {self.name} may only run what is known to read.")
        if (rules := self.only.get(call.name)) and not _covered(ctx, call, rules):
            return Verdict("deny", f"The agent {self.name} may only use {', '.join(rules)}.")
        return None


def _covered(ctx: Context, call: Call, rules: Sequence[str]) -> bool:
    permissions, pieces = ctx.get(Permissions), [call]
    if call.name == "Bash":  # a rule matches a line by any one command, and all must be covered
        if (commands := permissions.commands(call.arguments["command"])) is None:
            return False
        pieces = [Call(call.id, call.name, {"command": command}) for command in commands]
    return all(any(permissions.matches(piece, rule) for rule in rules) for piece in pieces)
