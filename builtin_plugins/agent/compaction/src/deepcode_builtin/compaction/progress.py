"""Notices an agent that only fetches again what each compaction took out."""

from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Appended, Event, TurnStarted

_ = translator(__file__)
MOST_FRUITLESS = 3
REMEMBERED_CALLS = 10_000


class Progress:
    """A compaction is fruitless if nothing new was said or found since the one before."""

    def __init__(self, ctx: Context) -> None:
        self._seen: set[int] = set()
        self._calls: dict[str, tuple[str, str]] = {}
        self._fruitless = 0
        ctx.listen(self._hear)

    def check(self) -> None:
        """Count a compaction, and end the turn after too many fruitless ones in a row."""
        self._fruitless += 1
        if self._fruitless > MOST_FRUITLESS:
            text = _(
                "Stopped: the context filled up {count} times with nothing new in between. The "
                "task needs more at once than the window holds. Split it up, or see /context."
            )
            raise DeepCodeError(text.format(count=MOST_FRUITLESS))

    def _hear(self, event: Event) -> None:
        if isinstance(event, TurnStarted) or len(self._seen) > REMEMBERED_CALLS:
            self._seen, self._fruitless = set(), 0
        if not isinstance(event, Appended):
            return
        message = event.message
        if message.calls:
            self._calls = {call.id: (call.name, call.arguments) for call in message.calls}
        elif not message.source:
            mark = hash((self._calls.get(message.call_id), message.text))
            if mark not in self._seen:
                self._seen.add(mark)
                self._fruitless = 0
