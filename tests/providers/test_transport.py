"""Failures on the way to the model and back, and which of them are tried again."""

import json
import socket
import time
from email.utils import formatdate

import pytest

from deepcode_builtin.transport import retries
from deepcode_sdk import ModelError, chat_link, hookimpl
from deepcode_sdk.protocol import Cancel, Delta, Retrying
from deepcode_sdk.testing import DONE, Say, call

TODO = call("TodoWrite", todos=[])
QUEUE_FULL = "We were unable to start processing your request within the 900-second timeout limit."


def event(finish=None, **delta):
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish}]})}\n\n"


def failure(deepcode, say):
    """The error that one reply gives."""
    errors = []

    class Witness:
        @hookimpl(tryfirst=True)
        def deepcode_request_failed(self, error):
            errors.append(error)
            raise error

    deepcode.settings(disabledPlugins=["repair"])
    deepcode.plugins["witness"] = Witness()
    deepcode.run(say)
    return errors[0]


@pytest.mark.parametrize(
    "say",
    [
        Say("Service is too busy.", status=503),
        Say("Your current concurrency is 40. Please top up your balance.", status=429),
        Say(status=502, raw=["<html><head><title>502 Bad Gateway</title></head></html>"]),
        Say(calls=TODO.calls * 2, cut_events=4),
        Say(raw=[event(content="Half an ans")]),
        Say(raw=[event(content="Half"), 'data: {"choices": [{"del']),
        Say(raw=["\n\n\n\n"]),
        Say(raw=["\n\n", json.dumps({"error": {"message": QUEUE_FULL}}, indent=2)]),
        Say(raw=[event(content="Half"), 'data: {"choices": [], "error": {"message": "Lost"}}\n\n']),
        Say(raw=[event("insufficient_system_resource", content="Half"), "data: [DONE]\n\n"]),
    ],
)
def test_a_passing_failure_is_retried_and_leaves_no_trace(deepcode, say):
    run = deepcode.run(say)
    assert (run.ended.text, len(run.of(Retrying)), run.results) == (DONE, 1, [])
    assert run.exchanges[0].body == run.exchanges[1].body


@pytest.mark.parametrize(
    "say",
    [
        Say(DONE, cut_events=1),
        Say(raw=[event(content=DONE), "data: [DONE]"]),
        Say(raw=["\ufeff", *event("stop", content=DONE).replace("\n", "\r\n").replace(": ", ":")]),
        Say(raw=["\n", json.dumps({"choices": [{"message": {"content": DONE}}]}, indent=1)]),
        Say(raw=[event("stop", content=DONE), "data: [DONE]\n\n", 600]),
    ],
    ids=["no end mark", "no reason", "bytewise", "not streamed", "left open"],
)
def test_a_complete_reply_counts_however_it_is_wrapped(deepcode, monkeypatch, say):
    monkeypatch.setattr(chat_link, "GOODBYE_SECONDS", 0.1)
    run = deepcode.run(say)
    assert (run.ended.text, len(run.exchanges)) == (DONE, 1)


@pytest.mark.parametrize(
    ("say", "kind"),
    [
        (Say("This model's maximum context length is 65536 tokens.", status=400), "overflow"),
        (Say("the request exceeds the available context size", status=500), "overflow"),
        (Say("Request Entity Too Large", status=413), "overflow"),
        (Say("Content Exists Risk", status=400), "filter"),
        (Say("insufficient_quota", status=429), "balance"),
        (Say("Too many tokens, please wait", status=429), "busy"),
        (Say("Failed to deserialize", status=422), "request"),
        (Say("No", status=200, raw=['data: {"error": {"message": "No", "code": 400}}']), "request"),
    ],
)
def test_errors_are_classified_and_keep_their_words(deepcode, say, kind):
    error = failure(deepcode, say)
    assert error.kind == kind and say.text in str(error)


def test_a_redirect_is_reported_and_not_followed(deepcode):
    moved = Say(status=308, raw=[], headers={"Location": f"{deepcode.api.url}/v2/chat/completions"})
    run = deepcode.run(moved)
    assert "moved to" in run.ended.text and len(run.exchanges) == 1


def test_an_error_cannot_write_to_the_terminal(deepcode):
    assert str(failure(deepcode, Say("a\x1b[2J\nb" + "c" * 9000, status=400))).isprintable()


def test_keep_alives_are_no_progress(deepcode, monkeypatch):
    monkeypatch.setattr(chat_link, "WAIT_NOTICE_SECONDS", 0.01)
    deepcode.settings(stallTimeoutSeconds=0.5, maxRetries=0)
    stalled = [event(reasoning_content="Hm"), *[": keep-alive\n\n", event(content=""), 0.05] * 2000]
    run = deepcode.run(Say(raw=stalled))
    assert "nothing for 0.5 s" in run.ended.text
    assert "Still waiting" in run.notices[0]


def test_the_deadline_can_be_turned_off(deepcode):
    deepcode.settings(stallTimeoutSeconds=0, maxRetries=0)
    assert deepcode.run(Say(raw=[0.05, event("stop", content=DONE)])).ended.text == DONE


async def test_a_stalled_reply_can_be_interrupted(deepcode):
    deepcode.replies.append(Say(raw=[event(content="Hm"), 600]))
    async with deepcode.session() as session:
        session.subscribe(
            lambda _, heard: (
                isinstance(heard, Delta) and heard.text == "Hm" and session.send(Cancel())
            )
        )
        assert (await session.run("Hello.")).outcome == "cancelled"
        assert (await session.run("Again.")).text == DONE


def test_the_last_try_is_not_streamed(deepcode):
    run = deepcode.run(*[Say("Cut.", cut_events=2)] * 3, Say(calls=TODO.calls * 2))
    assert [e.body["stream"] for e in run.exchanges] == [True, True, True, False, True]
    assert (len(run.results), run.ended.text) == (2, DONE)


def test_blank_bodies_end_in_a_clear_error(deepcode):
    run = deepcode.run(*[Say(raw=["\n\n\n\n"])] * 9)
    assert (run.ended.outcome, len(run.exchanges)) == ("error", 4)
    assert "broke off" in run.ended.text


def test_retries_end(deepcode):
    deepcode.settings(maxRetries=2)
    run = deepcode.run(*[Say("Too busy.", status=503)] * 9)
    assert len(run.exchanges) == 3 and "503: Too busy." in run.ended.text


@pytest.mark.parametrize(
    ("header", "seconds"),
    [({"Retry-After": "7"}, 7), ({"retry-after-ms": "250"}, 0.25), ({"Retry-After": "soon"}, None)],
)
def test_retry_after_is_read(deepcode, header, seconds):
    assert failure(deepcode, Say("Wait.", status=429, headers=header)).retry_after == seconds


def test_retry_after_may_be_a_date(deepcode):
    header = {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}
    assert 3000 < failure(deepcode, Say("Wait.", status=503, headers=header)).retry_after <= 3600


def test_delays_grow_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY_SECONDS", 0.5)
    delays = [retries.advise(ModelError("", "busy"), n, 8).delay for n in range(1, 9)]
    assert delays[:6] == sorted(delays[:6]) and delays[0] <= 0.5 and 22 < delays[-1] <= 30
    asked = (retries.advise(ModelError("", "busy", 429, after), 1, 8).delay for after in (7, 9e9))
    assert list(asked) == [7, 300]


def test_a_service_that_was_never_reached_is_given_up_soon(deepcode, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEEPSEEK_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        run = deepcode.run()
    assert "The connection to http://127.0.0.1" in run.ended.text
    assert len(run.of(Retrying)) == 2


def test_steps_share_one_connection(deepcode):
    accepted, accept = [], deepcode.api.verify_request
    deepcode.api.verify_request = lambda *args: accepted.append(args) or accept(*args)
    run = deepcode.run(TODO, Say("Busy.", status=503), TODO)
    assert (len(run.exchanges), len(accepted)) == (4, 1)
