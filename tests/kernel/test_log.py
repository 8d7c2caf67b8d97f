"""The prefix only grows: the log is append-only, and replays to the same history."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_kernel.log import Log
from deepcode_sdk import DeepCodeError, Display, Epoch, Image, Message, ToolCall


class MemoryStore:
    def __init__(self, lines=()):
        self.lines, self.condensed = list(lines), (0, [])

    def read(self):
        return map(json.loads, self.lines)

    def append(self, record):
        self.lines.append(json.dumps(record))

    def condense(self, records):
        self.condensed = len(self.lines), [json.dumps(record) for record in records]


def opened(store):
    return Log(store, lambda event: None)


texts = st.text(st.characters(exclude_categories=()), max_size=8)
actions = st.one_of(
    st.tuples(st.sampled_from(["user", "answer", "result", "state"]), texts),
    st.tuples(st.sampled_from(["calls", "rebase"]), st.integers(0, 3)),
    st.tuples(st.sampled_from(["restart", "settle"]), st.none()),
)


def check_paired(messages):
    waiting = []
    for message in messages:
        if message.role == "tool":
            waiting.remove(message.call_id)
        else:
            assert not waiting
            waiting = [call.id for call in message.calls]
    assert not waiting


def play(script):
    store = MemoryStore()
    log, waiting = opened(store), []
    for number, (action, value) in enumerate(script):
        before = log.messages
        if action == "user":
            log.append(Message("user", value, images=(Image("image/png", "AA=="),)))
        elif action == "state":
            log.remember("key", value)
        elif action == "result" and waiting:
            shown = Display("table", rows=(("a", "b"),))
            log.append(Message("tool", value, call_id=waiting.pop(), display=shown))
        elif action in ("restart", "settle"):
            log.settle()
            log, waiting = opened(store) if action == "restart" else log, []
        elif action == "answer" and not waiting:
            log.append(Message("assistant", value, reasoning=value))
        elif action == "calls" and not waiting:
            waiting = [f"c{number}-{n}" for n in range(value)]
            log.append(Message("assistant", calls=tuple(ToolCall(c, "t", "{}") for c in waiting)))
        elif action == "rebase" and not waiting:
            log.rebase("test", Epoch("p", "m", str(value)), [Message("user"), *before[value:]])
            continue
        assert log.messages[: len(before)] == before
    log.settle()
    return log, store


@given(st.lists(actions, max_size=30))
def test_any_history_only_grows_stays_valid_and_replays_the_same(script):
    log, store = play(script)
    again = opened(store)
    assert (again.messages, again.epoch, again.epoch_id) == (log.messages, log.epoch, log.epoch_id)
    assert repr(again.recall("key")) == repr(json.loads(json.dumps(log.recall("key"))))
    check_paired(log.messages)
    "".join(message.text + message.reasoning for message in log.messages).encode()


@given(st.lists(actions, max_size=30))
def test_the_condensed_records_stand_for_all_before_them(script):
    _, store = play(script)
    count, records = store.condensed
    whole, short = opened(store), opened(MemoryStore(records + store.lines[count:]))
    for name in "messages", "epoch", "epoch_id":
        assert getattr(short, name) == getattr(whole, name)
    assert short.recall("key") == whole.recall("key")


@given(st.lists(actions, min_size=1, max_size=30), st.sets(st.integers(0, 30)))
def test_lost_records_never_leave_a_call_or_a_result_alone(script, lost):
    _, store = play(script)
    kept = [line for number, line in enumerate(store.lines) if number not in lost]
    check_paired(opened(MemoryStore(kept)).messages)


def test_each_message_is_encoded_once_an_epoch():
    log, seen = opened(MemoryStore()), []

    def encode(message):
        seen.append(message.text)
        return message.text.encode()

    for text in "ab":
        log.append(Message("user", text))
        log.encoded(encode)
    log.rebase("model", Epoch("p", "m", "low"))
    assert log.encoded(encode) == (b"a", b"b") and seen == ["a", "b", "a", "b"]


def test_there_is_no_rebase_while_calls_are_open():
    log = opened(MemoryStore())
    log.append(Message("assistant", calls=(ToolCall("c", "t", "{}"),)))
    with pytest.raises(DeepCodeError, match="while tools are running"):
        log.rebase("test", history=[])
