"""One server's life in a session: connecting, staying connected, and coming back."""

import asyncio
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from deepcode_builtin.mcp import entries
from deepcode_builtin.mcp.loading import loaded
from deepcode_builtin.mcp.sources import Configured
from deepcode_sdk import Context, DeepCodeError, ToolError
from deepcode_sdk.components import environment, variables
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.hosting import describe
from deepcode_sdk.i18n import translator
from deepcode_sdk.mcp import Status
from deepcode_sdk.shell import Command, Process, Shell
from deepcode_sdk.text import printable

if TYPE_CHECKING:
    from deepcode_builtin.mcp.link import Link

_ = translator(__file__)
T = TypeVar("T")
HEAD_START_SECONDS, STAGGER_SECONDS = 0.3, 0.05
LATE_SECONDS = 600
RETRY_SECONDS = (1, 2, 4, 8, 16)
HEALTHY_SECONDS = 60
REST_SECONDS = 10
EXIT_SECONDS = 0.3
LOG_LINES, LOG_LINE_CHARS = 200, 1_000


class SignInNeeded(DeepCodeError):
    """`challenge` is what the server said about how to sign in."""

    def __init__(self, name: str, challenge: Any) -> None:
        advice = _("It needs you to sign in: /mcp login {name}, or: deepcode mcp login {name}")
        super().__init__(advice.format(name=name))
        self.challenge = challenge


class Outdated(DeepCodeError):
    """The server has forgotten this connection, and did not act on the request."""


class Unsuited(DeepCodeError):
    """The server refused the handshake, as one does that speaks only the 2026 protocol."""


class Server:
    """`listing` has the `tools`, `prompts`, `resources` and `templates` as the server gave them.
    It stays while the server is coming back, so that the model need not be told twice."""

    def __init__(
        self, ctx: Context, configured: Configured, prefix: str, changed: Callable[["Server"], None]
    ) -> None:
        self.ctx, self.configured, self.prefix = ctx, configured, prefix
        self.name = configured.name
        self.status: Status = "disabled"
        self.problem, self.instructions = configured.off, ""
        self.listing: dict[str, list[dict[str, Any]]] = {}
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self.challenge: Any = None
        self.entry = entries.Entry("session")
        self._changed, self.fault, self._named = changed, "", False
        self._failed_at = 0.0
        self._link: Link | None = None
        self._task: asyncio.Future[None] | None = None
        self._settled, self._wanted = asyncio.Event(), asyncio.Event()
        self._settled.set()
        try:
            if not callable(configured.written):
                self.entry = entries.parse(configured.written, self._variables())
        except DeepCodeError as error:
            self.entry, self.fault = entries.Entry(""), str(error)

    def start(self, place: int = 0) -> None:
        """Connect, after ending the connection that there is. Until a server is needed it leaves
        the composer and the first request a head start, and those of an earlier `place` too."""
        self.status, self.problem = "pending", ""
        self._settled.clear()
        self._task = self.ctx.background(self._live(self._cancel(), place))

    def succeed(self, old: "Server") -> None:
        """Start only when `old` has ended: it may hold a port or a lock."""
        self._task, old._task = old._task, None
        old._settle("disabled", _("The connection was closed."))

    async def stop(self, reason: str = "") -> None:
        task = self._cancel()
        self._settle("disabled", reason)
        await _ended(task)

    async def ready(self) -> None:
        if self.status == "pending":
            self._wanted.set()
        await self._settled.wait()

    async def needed(self) -> None:
        """Like `ready`, but one that was given up gets another chance: the network may be back, or
        the user may have signed in elsewhere."""
        rested = time.monotonic() - self._failed_at > REST_SECONDS
        if self._task and self._task.done() and rested:
            self.start()
        await self.ready()

    async def reconnect(self) -> None:
        self.start()
        await self.ready()

    async def use(self, work: Callable[["Link"], Awaitable[T]]) -> T:
        """Make a request. It is sent again only if the server is known not to have acted on it."""
        link = await self._connected()
        try:
            return await work(link)
        except SignInNeeded as error:
            from deepcode_builtin.mcp.command import offer_sign_in

            self.challenge = error.challenge
            if not await offer_sign_in(self):
                raise
        except Outdated:
            if self._link is link and self.status == "connected":
                self.start()
        return await work(await self._connected())

    def note(self, text: str) -> None:
        """Add to the log, which is only shown on demand."""
        lines = text.strip().splitlines()[-LOG_LINES:]
        self.log.extend(printable(line[:LOG_LINE_CHARS]) for line in lines if line.strip())

    def relisted(self, listing: dict[str, list[dict[str, Any]]]) -> None:
        self.listing = {**self.listing, **listing}
        self._changed(self)

    def warn(self, problem: str) -> None:
        text = _("MCP server {name}: {problem}").format(name=self.name, problem=problem)
        self.ctx.notify(printable(text), "warning")

    def environment(self) -> dict[str, str]:
        """What the server's programs get beside the usual variables."""
        return environment(self.ctx.settings, self.configured.bundle)

    def _cancel(self) -> asyncio.Future[None] | None:
        task, self._task = self._task, None
        if task:
            task.cancel()
        return task

    async def _connected(self) -> "Link":
        await self.ready()
        if self._link is None:
            raise ToolError(f"The MCP server {self.name} is not available. {self.problem}")
        return self._link

    async def _live(self, before: asyncio.Future[None] | None, place: int) -> None:
        await _ended(before)
        if self.fault:
            return self._fail("failed", f"{self.fault} ({self.configured.source})")
        if self.entry.unset:
            self.warn(
                _("These variables are not set: {names}").format(names=", ".join(self.entry.unset))
            )
        await self._pause(HEAD_START_SECONDS + place * STAGGER_SECONDS)
        failures = 0
        while True:
            began = time.monotonic()
            try:
                await self._attempt()
            except SignInNeeded as error:
                self.challenge = error.challenge
                return self._fail("needs-auth", str(error))
            except Exception as error:
                problem = describe(error)
            if asyncio.current_task() is not self._task:
                return None  # it was cancelled, and failed as it closed
            self.note(problem)
            was_up = self.status == "connected"
            failures = 0 if was_up and time.monotonic() - began > HEALTHY_SECONDS else failures
            # A command that has never worked will not mend by itself, but a network may.
            if failures == len(RETRY_SECONDS) or not (self.listing or self.entry.url):
                return self._fail("failed", problem)
            if was_up:
                self._name_once(_("{problem} Connecting again.").format(problem=problem))
                self.status, self.problem = "pending", problem
                self._settled.clear()
            else:
                self._fail("failed", problem)
            await self._pause(RETRY_SECONDS[failures])
            failures += 1

    async def _attempt(self) -> None:
        try:
            await self._hold(modern=False)
        except Unsuited:
            await self._hold(modern=True)

    async def _hold(self, modern: bool) -> None:
        """Connect, and raise when the connection ends. A server that is late, as a first `npx`
        is, holds nobody up but is not killed either."""
        async with self._process() as process:
            await loaded()
            from deepcode_builtin.mcp.link import connected

            seconds = self.ctx.settings["mcp.timeoutMs"] / 1000
            late = _("It has not answered in {n:g} s. It is used if it still does.").format(
                n=seconds
            )
            timer = asyncio.get_running_loop().call_later(seconds, self._fail, "failed", late)
            try:
                async with connected(self, process, modern, max(seconds, LATE_SECONDS)) as link:
                    timer.cancel()
                    self._link, self.listing = link, link.listing
                    self.instructions = link.instructions
                    self._settle("connected", "")
                    await link.follow()
            finally:
                timer.cancel()
                self._link = None

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Process | None]:
        if not (entry := self.entry).argv:
            yield None
            return
        argv = [os.path.expanduser(entry.argv[0]), *entry.argv[1:]]
        cwd = self.ctx.project / os.path.expanduser(entry.cwd)
        command = Command(argv, cwd, {**self.environment(), **entry.env})
        process = await self.ctx.get(Shell).start(command)
        draining = asyncio.create_task(self._drain(process.stderr))
        try:
            yield process
        except DeepCodeError as error:
            if self.status == "connected":
                self._settled.clear()  # no call may slip in before the status is known
            await asyncio.wait([draining], timeout=EXIT_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(EXIT_SECONDS):
                    code = await process.wait()
                said = next((line for line in reversed(self.log) if "rror" in line), "")
                said = said or (self.log[-1] if self.log else "")
                text = _("It exited with code {code}. {said}").format(code=code, said=said[:300])
                if not isinstance(error, Unsuited):
                    raise DeepCodeError(text.strip()) from None
            raise
        finally:
            await process.stop(EXIT_SECONDS)
            draining.cancel()

    async def _drain(self, stream: asyncio.StreamReader) -> None:
        rest = b""
        while data := await stream.read(1 << 16):
            lines, _newline, rest = (rest[: 4 * LOG_LINE_CHARS] + data).rpartition(b"\n")
            self.note(lines.decode(errors="replace"))
        self.note(rest.decode(errors="replace"))

    async def _pause(self, seconds: float) -> None:
        """Wait, unless somebody needs the server."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wanted.wait()

    def _fail(self, status: Status, problem: str) -> None:
        if credentials := self.ctx.find(Credentials):
            problem = credentials.mask(problem)
        self._failed_at = time.monotonic()
        self._name_once(problem)
        self._settle(status, problem)

    def _name_once(self, problem: str) -> None:
        if not self._named:
            self._named = True
            self.warn(problem)

    def _settle(self, status: Status, problem: str) -> None:
        self.status, self.problem = status, problem
        self._wanted.clear()
        self._settled.set()
        self._changed(self)

    def _variables(self) -> dict[str, str]:
        """DeepCode's own credentials go only where the user's own entry names them."""
        own = os.environ if self.configured.scope in ("user", "flag") else {}
        known = variables(self.ctx.settings, self.configured.bundle, secrets=True)
        return {**own, **self.ctx.get(Shell).environment(), **known}


async def _ended(task: asyncio.Future[None] | None) -> None:
    if task:
        await asyncio.wait([task])
