"""Runs one turn, prints it in the format asked for, and gives the exit code."""

import asyncio
import signal
from typing import Any

from deepcode_builtin.headless import output
from deepcode_builtin.headless.piped import whole_prompt
from deepcode_builtin.headless.stream import Stream, init_line
from deepcode_builtin.headless.tally import Tally
from deepcode_sdk import EXIT_CODES, App, Session, Settings, Store, i18n
from deepcode_sdk import protocol as p
from deepcode_sdk.text import new_uuid

_ = i18n.translator(__file__)


def run(app: App, settings: Settings) -> int:
    i18n.follow(settings)
    prompt = whole_prompt(settings.options)

    async def main() -> int:
        return await _Run(app.session(settings)).answer(prompt)

    return asyncio.run(main())


class _Run:
    def __init__(self, session: Session) -> None:
        self._session, self._ctx = session, session.ctx
        self._options = session.ctx.settings.options
        self._format = self._options.get("output_format", "text")
        self._signal = 0

    async def answer(self, prompt: str) -> int:
        ctx, task = self._ctx, asyncio.current_task()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, self._stop, number, task)
        ctx.listen(self._remark)
        try:
            async with self._session:
                tally = Tally(ctx.session_id)
                ctx.listen(tally.hear)
                if self._format == "stream-json":
                    self._stream()
                return self._finish(await self._session.run(prompt), tally)
        except asyncio.CancelledError:
            return 128 + self._signal

    def _stop(self, number: int, task: "asyncio.Task[Any] | None") -> None:
        """The first signal stops the turn, so that it still gets its result."""
        if self._session.busy and not self._signal:
            self._session.send(p.Cancel())
        elif task:
            task.cancel()
        self._signal = number

    def _stream(self) -> None:
        stream = Stream(self._ctx)

        def hear(event: p.Event) -> None:
            for line in stream.lines(event):
                self._print(line)

        self._print(init_line(self._ctx))
        self._ctx.listen(hear)

    def _print(self, line: dict[str, Any]) -> None:
        try:
            output.json_line({**line, "session_id": self._ctx.session_id, "uuid": new_uuid()})
        except BrokenPipeError:
            output.discard()
            if not self._signal:
                self._stop(signal.SIGPIPE, None)  # nobody reads on, so spend no more

    def _remark(self, event: p.Event) -> None:
        verbose = "verbose" in self._options and self._format != "stream-json"
        match event:
            case p.Notice():
                output.warn(event.text)
            case p.Retrying() if self._format != "stream-json":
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

    def _finish(self, ended: p.TurnEnded, tally: Tally) -> int:
        if self._format != "text":
            self._print(tally.result(ended))
        elif ended.outcome == "done" and (text := tally.text(ended)):
            output.answer(text)
        for line in dict.fromkeys(f"{call.name}: {text}" for call, text in tally.denials):
            output.warn(line)
        if ended.outcome == "cancelled" and self._ctx.get(Store).saved:
            command = f"deepcode --resume {self._ctx.session_id}"
            output.warn(_("Interrupted. To go on: {command}").format(command=command))
        elif ended.outcome not in ("done", "denied"):
            output.warn(ended.text)
        if self._signal:
            return 128 + self._signal
        if ended.outcome in ("done", "denied"):
            denied = ended.outcome == "denied" or tally.denials
            return EXIT_CODES["denied"] if denied and "no_fail_on_deny" not in self._options else 0
        return EXIT_CODES[ended.outcome]
