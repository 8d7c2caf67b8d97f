"""Carries a session's events to its front ends, and their answers and queued messages back."""

import asyncio
from collections import deque
from collections.abc import Callable

from deepcode_kernel.protocol import Answer, Asked, Event, Question, Queued, Settled, Steer, Submit
from deepcode_kernel.values import Prompt, new_id

REPLAYABLE_EVENTS = 2_000
Listener = Callable[[int, Event], None]


class Channel:
    """Events are numbered from 1, and every listener gets all of them in that order."""

    def __init__(self, interactive: bool) -> None:
        self.interactive = interactive
        self.queue: list[Submit | Steer] = []
        self.wake: Callable[[], None] = lambda: None
        self._listeners: list[Listener] = []
        self._recent: deque[tuple[int, Event]] = deque(maxlen=REPLAYABLE_EVENTS)
        self._undelivered: deque[Event] = deque()
        self._count = 0
        self._questions: dict[str, asyncio.Future[Answer]] = {}
        self._one_question = asyncio.Lock()

    def subscribe(self, listener: Listener, after: int = 0) -> Callable[[], None]:
        for number, event in list(self._recent):
            if number > after:
                listener(number, event)
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def emit(self, event: Event) -> None:
        self._undelivered.append(event)
        if len(self._undelivered) > 1:
            return  # a listener is emitting: the others must first see the event before this one
        try:
            while self._undelivered:
                self._count += 1
                self._recent.append((self._count, self._undelivered[0]))
                for listener in list(self._listeners):
                    listener(self._count, self._undelivered[0])
                self._undelivered.popleft()
        finally:
            self._undelivered.clear()

    async def ask(self, question: Question) -> Answer | None:
        if not self.interactive:
            return None
        async with self._one_question:
            name = new_id()
            future = self._questions[name] = asyncio.get_running_loop().create_future()
            try:
                self.emit(Asked(name, question))
                answer = await future
            finally:
                del self._questions[name]
                self.emit(Settled(name))
        return answer if answer.choices or answer.text else None

    def answer(self, answer: Answer) -> None:
        future = self._questions.get(answer.id)
        if future and not future.done():
            future.set_result(answer)

    def requeue(self, queue: list[Submit | Steer]) -> None:
        if queue != self.queue:
            self.queue = queue
            self.emit(Queued(tuple(item.text for item in queue)))

    def take_steering(self) -> list[Prompt]:
        taken = [item for item in self.queue if isinstance(item, Steer)]
        self.requeue([item for item in self.queue if not isinstance(item, Steer)])
        return [Prompt(item.text, item.images, typed=item.typed) for item in taken]
