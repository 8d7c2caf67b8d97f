"""The session log: append-only, and the only source of what the model sees."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from deepcode_kernel.contracts import Store
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.plain import from_plain, to_plain
from deepcode_kernel.protocol import Appended, Event, Notice, Rebased
from deepcode_kernel.values import Epoch, Message, new_id

INTERRUPTED = "Interrupted; the outcome is unknown. Check what happened before you repeat it."


class Log:
    """The history, the current epoch, and the state that plugins keep with the session.

    Every tool call in the history is followed by its result: one that never came is filled in,
    the same way at each start, so that the prefix holds.
    """

    def __init__(self, store: Store, emit: Callable[[Event], None]) -> None:
        self._store, self._emit = store, emit
        self._epoch: Epoch | None = None
        self._epoch_id = ""
        self._state: dict[str, Any] = {}
        self._messages: list[Message] = []
        self._encoded: list[bytes] = []
        self._open: list[str] = []  # calls that wait for a result
        self._complete = 0  # messages before the one that made those calls
        self._held: list[Message] = []
        for record in store.read():
            try:
                self._replay(record)
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                emit(Notice(f"Skipped a damaged record in the session log: {error!r}", "warning"))
        self._close_calls()

    @property
    def epoch(self) -> Epoch | None:
        return self._epoch

    @property
    def epoch_id(self) -> str:
        return self._epoch_id

    @property
    def messages(self) -> tuple[Message, ...]:
        return tuple(self._messages)

    def append(self, message: Message) -> None:
        """Add to the history. While calls are open, anything but their results waits for them."""
        if self._open and message.role != "tool":
            self._held.append(message)
            return
        self.note("message", **to_plain(message))
        self._add(message)
        self._emit(Appended(message))
        if self._held and not self._open:
            self.settle()

    def settle(self) -> None:
        """Give up on the open calls."""
        self._close_calls()
        held, self._held = self._held, []
        for message in held:
            self.append(message)

    def rebase(
        self, reason: str, epoch: Epoch | None = None, history: Sequence[Message] | None = None
    ) -> None:
        """Start a new epoch, with a new prefix, a new history or both. This costs the cache."""
        if self._open:
            raise DeepCodeError("The session cannot be rebased while tools are running.")
        record: dict[str, Any] = {"id": new_id(), "reason": reason}
        if epoch is not None:
            record["epoch"] = to_plain(epoch)
        if history is not None:
            known = {message.id: message for message in self._messages}
            record["history"] = [m.id if known.get(m.id) == m else to_plain(m) for m in history]
        self.note("rebase", **record)
        self._restart(record["id"], epoch, history)
        if history is not None:
            self._store.condense(self._condensed())
        self._emit(Rebased(reason))

    def recall(self, key: str, default: Any = None) -> Any:
        """What was last remembered under `key`, in this process or an earlier one."""
        return self._state.get(key, default)

    def remember(self, key: str, value: Any) -> None:
        """Keep JSON data with the session. The model does not see it."""
        if self._state.get(key) != value:
            self.note("state", key=key, value=value)
            self._state[key] = value

    def note(self, kind: str, /, **data: Any) -> None:
        """Write a record that only readers of the log will see."""
        self._store.append({"type": kind, "time": round(time.time(), 3), **data})

    def sync(self) -> None:
        self._store.sync()

    def encoded(self, encode: Callable[[Message], bytes]) -> tuple[bytes, ...]:
        """The history for a request, up to any open calls. A message is encoded once an epoch."""
        end = self._complete if self._open else len(self._messages)
        self._encoded += [encode(message) for message in self._messages[len(self._encoded) : end]]
        return tuple(self._encoded)

    def _condensed(self) -> Iterator[Mapping[str, Any]]:
        epoch = {"epoch": to_plain(self._epoch)} if self._epoch else {}
        yield {"type": "rebase", "id": self._epoch_id, **epoch}
        yield from ({"type": "state", "key": k, "value": v} for k, v in self._state.items())
        yield from ({"type": "message", **to_plain(message)} for message in self._messages)

    def _replay(self, record: Mapping[str, Any]) -> None:
        if record["type"] == "message":
            self._add(from_plain(record, Message))
        elif record["type"] == "state":
            self._state[record["key"]] = record["value"]
        elif record["type"] == "rebase":
            self._close_calls()
            epoch = from_plain(record["epoch"], Epoch) if "epoch" in record else None
            history = None
            if "history" in record:
                known = {message.id: message for message in self._messages}
                items = (
                    known.get(item) if isinstance(item, str) else from_plain(item, Message)
                    for item in record["history"]
                )
                history = [message for message in items if message]
            self._restart(record["id"], epoch, history)

    def _restart(self, name: str, epoch: Epoch | None, history: Sequence[Message] | None) -> None:
        self._epoch, self._epoch_id, self._encoded = epoch or self._epoch, name, []
        if history is not None:
            self._messages = []
            for message in history:
                self._add(message)
            self._close_calls()

    def _add(self, message: Message) -> None:
        if message.role != "tool":
            self._close_calls()
            self._open, self._complete = [call.id for call in message.calls], len(self._messages)
        elif message.call_id in self._open:
            self._open.remove(message.call_id)
        else:
            return  # its call was lost, and the API refuses a result without one
        self._messages.append(message)

    def _close_calls(self) -> None:
        for call_id in list(self._open):
            name = f"{self._messages[self._complete].id}-{call_id}"
            self._add(Message("tool", INTERRUPTED, call_id=call_id, is_error=True, id=name))
