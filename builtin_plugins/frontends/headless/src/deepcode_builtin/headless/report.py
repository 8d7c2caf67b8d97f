"""Prints a session's turns, works out the exit code, and stops on a signal."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from deepcode_builtin.headless import approver, is_hosted, output
from deepcode_builtin.headless.tally import Bill, Tally
from deepcode_sdk import EXIT_CODES, DeepCodeError, Session, Settings, Store, i18n
from deepcode_sdk import protocol as p
from deepcode_sdk.automation import shortfall
from deepcode_sdk.text import new_uuid

if TYPE_CHECKING:
    from deepcode_builtin.headless.stream import Stream
    from deepcode_builtin.headless.structured import Form

_ = i18n.translator(__file__)
_STREAM_FLAGS = ("include_partial_messages", "include_hook_events", "replay_user_messages")


def check_flags(settings: Settings) -> None:
    options, problem = settings.options, _("{flag} needs {other}.")
    given = [f"--{name.replace('_', '-')}" for name in _STREAM_FLAGS if name in options]
    given += ["--input-format stream-json"] * is_hosted(settings)
    if given and options.get("output_format") != "stream-json":
        raise DeepCodeError(problem.format(flag=given[0], other="--output-format stream-json"))
    if "resume_drops_turn" in options and "resume_session_at" not in options:
        raise DeepCodeError(problem.format(flag="--resume-drops-turn", other="--resume-session-at"))
    if "resume_session_at" in options and not {"resume", "continue"} & options.keys():
        raise DeepCodeError(problem.format(flag="--resume-session-at", other="--resume"))
    if options.get("permission_prompt_tool") == "stdio" and not is_hosted(settings):
        flag = "--permission-prompt-tool stdio"
        raise DeepCodeError(problem.format(flag=flag, other="--input-format stream-json"))


class Process:
    """What outlasts a session: stdout, the bill, and the signal that ends the run."""

    def __init__(self, stdout: output.Stdout) -> None:
        self.stdout, self.bill = stdout, Bill()
        self.session: Session | None = None
        self.signal = 0
        self._task: asyncio.Task[Any] | None = None

    async def supervise(self, work: Callable[[Self], Awaitable[int]]) -> int:
        self._task = asyncio.current_task()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, self.stop, number)
        code = 0
        with suppress(asyncio.CancelledError):
            code = await work(self)
        return 128 + self.signal if self.signal else code

    def stop(self, number: int) -> None:
        """The first signal stops the turn, so that it still gets its result."""
        if self.session and self.session.busy and not self.signal:
            self.session.send(p.Cancel())
        elif self._task:
            self._task.cancel()
        self.signal = number

    def print(self, line: dict[str, Any] | str) -> None:
        try:
            self.stdout.answer(line) if isinstance(line, str) else self.stdout.json_line(line)
        except ConnectionError:
            if not self.signal:
                self.stop(signal.SIGPIPE)  # nobody reads on, so spend no more


class Report:
    """Make it before the session is entered. `code` is the exit code for the last turn, and
    `prompt_id` the `uuid` by which the reader knows the next prompt."""

    def __init__(self, process: Process, session: Session, offers: Sequence[object] = ()) -> None:
        ctx, offered = session.ctx, list(offers)
        self._process, self._ctx, self._options = process, ctx, ctx.settings.options
        self._format = self._options.get("output_format", "text")
        self._tally = Tally(process.bill)
        self._form: Form | None = None
        self._stream: Stream | None = None
        self.code, self.prompt_id = 0, ""
        self._answering = ""
        if "json_schema" in self._options:
            from deepcode_builtin.headless import structured

            self._form = structured.Form(self._options["json_schema"])
            offered += self._form.offers()
        if (name := approver(ctx.settings)) not in ("", "stdio"):
            from deepcode_builtin.headless import approvals

            offered += approvals.by_tool(name)
        if self._format == "stream-json":
            from deepcode_builtin.headless import stream

            self._stream = stream.Stream(ctx, self._print)
            offered += self._stream.offers()
        if offered:
            ctx.offer("headless", offered)
        self._warnings: list[str] = []
        process.session = session
        ctx.listen(self._hear)

    def _print(self, line: dict[str, Any]) -> None:
        self._process.print({"uuid": new_uuid(), **line, "session_id": self._ctx.session_id})

    def _hear(self, event: p.Event) -> None:
        if isinstance(event, p.TurnStarted):
            self._tally = Tally(self._process.bill)
            self._answering, self.prompt_id = self.prompt_id, ""
            if self._stream and (event.text or self._answering):
                self._stream.begin(event.text, self._answering)
        self._tally.hear(event)
        self._remark(event)
        if self._form:
            self._form.hear(event)
        if self._stream:
            self._stream.hear(event)
        if isinstance(event, p.TurnEnded):
            self._finish(event)

    def _remark(self, event: p.Event) -> None:
        verbose = "debug" in self._options or ("verbose" in self._options and not self._stream)
        match event:
            case p.Notice():
                output.warn(event.text)
                self._warnings += [event.text] * (event.level == "warning")
            case p.Retrying() if not self._stream:
                note = _("{reason} Try {attempt} of {attempts} in {delay:.0f} s.")
                numbers = {"attempt": event.attempt, "attempts": event.attempts}
                output.warn(note.format(reason=event.reason, delay=event.delay, **numbers))
            case p.Appended(said) if verbose and said.calls and said.text.strip():
                output.trace(said.text)
            case p.Requested(usage=used) if verbose:
                tokens = f"{used.hit} cached + {used.miss} new tokens in, {used.output} out"
                output.trace(f"* {event.model} {event.purpose}: {tokens}, {event.seconds:.1f} s")
            case p.CallStarted() if verbose:
                output.trace(f"> {event.call.name} {event.subject}")
            case p.CallFinished() if verbose and event.result.is_error:
                output.trace(f"! {event.call.name}: {event.result.text}")

    def _finish(self, ended: p.TurnEnded) -> None:
        ctx, tally, hosted = self._ctx, self._tally, is_hosted(self._ctx.settings)
        woken = not (tally.prompted or self._answering)
        if woken and not (hosted and tally.steps(ctx.session_id)):
            return
        ended, more = self._judged(ended)
        if self._format != "text":
            more |= {"user_message_uuid": self._answering} if self._answering else {}
            more |= {"origin": {"kind": "task-notification"}} if woken else {}
            self._print(tally.result(ended, ctx.session_id) | more)
        elif ended.outcome == "done" and (text := tally.text(ended)):
            self._process.print(text)
        if hosted and not self._process.signal:  # the host has read all this in the result
            self.code = 0 if ended.outcome in ("denied", "cancelled") else EXIT_CODES[ended.outcome]
            return
        for name, text in dict.fromkeys((call.name, text) for call, text in tally.denials):
            reason = text.partition(". ")[2].partition(". ")[0]
            if not (reason and any(name in said and reason in said for said in self._warnings)):
                output.warn(f"{name}: {text}")
        if ended.outcome == "cancelled" and ctx.get(Store).saved:
            command = f"deepcode --resume {ctx.session_id}"
            output.warn(_("Interrupted. To go on: {command}").format(command=command))
        elif ended.outcome not in ("done", "denied"):
            output.warn(ended.text)
        outcome = "denied" if ended.outcome == "done" and tally.denials else ended.outcome
        forgiven = outcome == "denied" and "no_fail_on_deny" in self._options
        self.code = 0 if forgiven else EXIT_CODES[outcome]

    def _judged(self, ended: p.TurnEnded) -> tuple[p.TurnEnded, dict[str, Any]]:
        """The ending as a script should see it, and more fields for its result."""
        silent = ended.outcome == "done" and not ended.text
        if (silent or self._tally.shown) and not self._tally.steps(self._ctx.session_id):
            return ended, {}  # a slash command has answered
        if ended.outcome in ("done", "denied") and (left := shortfall(self._ctx)):
            return p.TurnEnded("error", left), {}
        return self._form.judge(ended) if self._form else (ended, {})
