"""Decides which hosts confined processes may reach, and asks the user about a new one."""

import asyncio
import json
import re
import shlex
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from ipaddress import ip_address

from deepcode_builtin.sandbox.indexes import Indexes
from deepcode_builtin.sandbox.layout import entries
from deepcode_sdk import Choice, Context, DeepCodeError, Question
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions, current_mode
from deepcode_sdk.trust import add_to_setting

_ = translator(__file__)
MAX_OPEN_QUESTIONS = 8
_ANSWERS = "sandbox.hosts"
_ENTRY = re.compile(r"(?:\w+://)?(\[[^]]*\]|[^:/]+|[\da-f:]+)(?::(\d+|\*))?(?:/.*)?")


def canonical(host: str) -> str:
    """One spelling for each host. Every loopback address is `localhost`."""
    host = host.lower().strip("[]").rstrip(".")
    with suppress(ValueError):
        address = ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return "localhost" if address.is_loopback or address.is_unspecified else str(address)
    with suppress(UnicodeError):
        return host.encode("idna").decode()
    return host


def covers(patterns: Iterable[str], host: str, port: int) -> bool:
    """Whether one of `example.com`, `*.example.com` or `localhost:5432` names the host."""
    matches = filter(None, (_ENTRY.fullmatch(pattern.lower()) for pattern in patterns))
    return any(
        fnmatchcase(host, canonical(match[1])) and match[2] in (None, "*", str(port))
        for match in matches
    )


class Hosts:
    """Allows a fixed list. `refused` says why each of the latest connections was not."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self._allowed = allowed
        self.refused: deque[str] = deque(maxlen=100)

    def allowed(self) -> list[str]:
        return list(self._allowed)

    def named(self, host: str, port: int) -> bool:
        """Whether the host is allowed by its very name, and so wherever that name leads."""
        return covers((entry for entry in self.allowed() if "*" not in entry), host, port)

    async def refusal(self, host: str, port: int) -> str:
        """Why a connection may not be made, or nothing if it may."""
        host = canonical(host)
        subject = f"{host}:{port}" if host == "localhost" else host
        if reason := await self._reason(host, port, subject):
            self.refused.append(reason := f"The sandbox blocked {subject}: {reason}.")
        return reason

    async def _reason(self, host: str, port: int, subject: str) -> str:
        return "" if covers(self.allowed(), host, port) else "it is not in this process's profile"


class SessionHosts(Hosts):
    """Allows what the settings allow and what the user agrees to."""

    def __init__(self, ctx: Context) -> None:
        super().__init__(())
        self._indexes = Indexes(ctx)
        self._ctx, self._permissions = ctx, ctx.find(Permissions)
        self._asking: dict[str, asyncio.Future[None]] = {}

    def allowed(self) -> list[str]:
        ruled = self._permissions.domains("allow") if self._permissions else ()
        return [*entries(self._ctx, "network.allowedDomains"), *ruled, *self._indexes.urls]

    def denied(self) -> list[str]:
        ruled = self._permissions.domains("deny") if self._permissions else ()
        return [*entries(self._ctx, "network.deniedDomains"), *ruled]

    def answers(self) -> dict[str, bool]:
        return dict(self._ctx.log.recall(_ANSWERS, {}))

    async def _reason(self, host: str, port: int, subject: str) -> str:
        ctx = self._ctx
        if covers(self.denied(), host, port):
            return "the user's settings deny it"
        self._indexes.note(is_it := partial(covers, host=host, port=port))
        if is_it(self.allowed()):
            return ""
        # What an index links to is no reason to open a port of this machine.
        if host != "localhost" and await self._indexes.include(is_it):
            return ""
        can_ask = ctx.interactive and current_mode(ctx).otherwise != "deny"
        if can_ask and subject not in self.answers():
            if subject not in self._asking and len(self._asking) < MAX_OPEN_QUESTIONS:
                self._asking[subject] = ctx.background(self._ask(subject))
            if subject in self._asking:
                await asyncio.wait([self._asking[subject]])
        if (answer := self.answers().get(subject)) is None:
            self._tell_the_way_out(subject)
            return "it is not allowed. The user can add it to sandbox.network.allowedDomains"
        return "" if answer else "the user refused it"

    def _tell_the_way_out(self, subject: str) -> None:
        way = f"/sandbox allow {_entry(subject)}"
        if not self._ctx.interactive:
            setting = {"sandbox": {"network": {"allowedDomains": [_entry(subject)]}}}
            way = f"--settings {shlex.quote(json.dumps(setting, separators=(',', ':')))}"
        text = _("The sandbox kept a command from {host}. To allow it: {way} (* allows every host)")
        self._ctx.notify(text.format(host=subject, way=way), "warning")

    async def _ask(self, subject: str) -> None:
        ctx = self._ctx
        choices = (
            Choice("session", _("Yes, for this session")),
            Choice("always", _("Yes, always in this project")),
            Choice("no", _("No")),
        )
        text = _("A command wants to connect to {host}. Allow it?").format(host=subject)
        try:
            answer = await ctx.ask(Question(text, choices, _("Network access")))
        finally:
            del self._asking[subject]
        choice = answer.choices[0] if answer and answer.choices else "no"
        ctx.log.remember(_ANSWERS, self.answers() | {subject: choice in ("session", "always")})
        if choice == "always":
            try:
                add_to_setting(ctx, "sandbox.network.allowedDomains", [_entry(subject)])
            except DeepCodeError as error:
                ctx.notify(str(error), "warning")


def _entry(subject: str) -> str:
    return f"[{subject}]" if subject.count(":") > 1 else subject
