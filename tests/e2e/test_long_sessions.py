"""Seeded sessions that mix faults, interrupts, crashes, changes of mode and compactions.

Whatever happens, DeepSeek's validator refuses no request but for its size, the prefix changes only
in a rebase that has a cause, standing rules reach the model, and the session can go on.

`LONG_SESSIONS=500` runs that many; `-k seed-17.` runs one again.
"""

import asyncio
import json
import os
import random

import pytest
from PIL import Image

from deepcode_sdk.protocol import (
    Answer,
    Asked,
    CallStarted,
    Cancel,
    Configure,
    Rebased,
    Retrying,
    Steer,
)
from deepcode_sdk.testing import DONE, Say, tool_markup

SESSIONS = int(os.environ.get("LONG_SESSIONS", 16))
RULE = "Leave vendor/ alone."
MODES = ("default", "acceptEdits", "plan", "dontAsk", "bypassPermissions")
COMMANDS = ("/compact", "/compact the tests", "/pin", "/pin 用中文", "/btw why?", "/context")
WORDS = [
    "parse",
    "解析",
    "token\n",
    "cache",
    "缓存",
    "index",
    "42",
    "🙂",
    "</summary>",
    "retry\n",
    "错误",
    "build",
    "3.14",
    "{x}",
]
FAILURES = (
    (429, "Rate limit reached"),
    (500, "Internal error"),
    (503, "Service is too busy."),
    (402, "Insufficient Balance"),
    (400, "Content Exists Risk"),
)


def prose(rng, most):
    return " ".join(f"{rng.choice(WORDS)}{rng.randrange(99)}" for _ in range(rng.randrange(most)))


def stream(delta, finish="stop"):
    """A reply that DeepSeek's own library would not make."""
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
    return Say(raw=[f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"])


def some_call(rng):
    name = f"{rng.randrange(4)}.txt"
    return rng.choice(
        [
            *[("Read", {"file_path": name, "offset": rng.randrange(1, 30)})] * 4,
            ("Write", {"file_path": f"new{rng.randrange(999)}.txt", "content": prose(rng, 300)}),
            ("Edit", {"file_path": name, "old_string": "42", "new_string": "43"}),
            ("Bash", {"command": f"seq {rng.randrange(900)}"}),
            ("TodoWrite", {"todos": [{"content": f"Do {name}", "status": "pending"}]}),
            ("ToolSearch", {"query": "read"}),
            ("Read", {"file_path": "shot.png"}),
            ("NoSuchTool", {}),
            ("Read", {"wrong": None}),
        ]
    )


def some_fault(rng):
    calls = [some_call(rng)]
    status, message = rng.choice(FAILURES)
    twin = {"id": "c1", "function": {"name": "Read", "arguments": '{"file_path": "0.txt",}'}}
    return rng.choice(
        [
            Say(message, status=status),
            Say(raw=['data: {"error": {"message": "Please try again later."}}\n\n']),
            Say("Reading.", calls, cut_events=rng.randrange(2, 5)),
            Say("", calls, drop_tail=rng.randrange(30, 70), hit_length=rng.random() < 0.5),
            Say("The first half", hit_length=True),
            Say(reasoning=rng.choice(["", "Hm."])),
            Say(tool_markup(calls).replace("｜", "｜｜")),
            stream({"content": "Half a pair: \ud83e"}),
            stream({"tool_calls": [{**twin, "index": n} for n in (0, 1)]}, "tool_calls"),
        ]
    )


class Story:
    """One session's life. The model and the user draw on separate streams of chance."""

    def __init__(self, deepcode, seed):
        self.deepcode, self.loop = deepcode, asyncio.get_running_loop()
        self.user, self.model = random.Random(f"user {seed}"), random.Random(f"model {seed}")
        self.mode, self.changed, self.calm = self.user.choice(MODES), set(), False
        self.session, self.crashed_at, self.lapses, self.rule = None, None, [], RULE
        for number in range(4):
            deepcode.write(f"{number}.txt", prose(self.user, 1_200))
        Image.new("RGB", (8, 8)).save(deepcode.path("shot.png"))
        deepcode.settings(autoCompactWindow=self.user.choice([9_000, 500_000]))
        deepcode.api.window = self.user.choice([10_000, 14_000])
        deepcode.api.script = self.reply
        deepcode.answers = [] if self.user.random() < 0.5 else None

    def reply(self, exchange):
        rng, step = self.model, exchange.purpose == "step"
        if step and self.rule not in exchange.prompt:
            self.lapses.append("the user's rule was lost")
        if step and self.mode == "plan" and "Plan mode is on" not in exchange.prompt:
            self.lapses.append("the model was not told of plan mode")
        chance = 1 if self.calm else rng.random()
        if chance < 0.06:
            act = rng.choice([self.interrupt, self.crash])
            say = Say(prose(rng, 200), [some_call(rng)], pace=30)
            say.before = lambda: self.loop.call_soon_threadsafe(act)
            return say
        if chance < 0.22:
            return some_fault(rng)
        if not step:
            return Say(f"<summary>The work is half done. {prose(rng, 20)}</summary>")
        if chance > 0.85:
            return Say(DONE)
        calls = [some_call(rng) for _ in range(rng.randrange(1, 4))]
        return Say(prose(rng, 150), calls, prose(rng, 150))

    def hear(self, number, event):
        rng = self.user
        if isinstance(event, Asked):
            picked = (rng.choice(event.question.choices).id,) if event.question.choices else ()
            self.session.send(Answer(event.id, () if picked == ("edit",) else picked))
        elif event == Rebased("content filter"):
            if not any(RULE in message.text for message in self.session.ctx.log.messages):
                self.rule = ""  # it was the newest material, and the user is told that it went
        elif isinstance(event, Rebased) and not event.reason.startswith(("compact", "start")):
            if not {*event.reason.split(", ")} <= self.changed:
                self.lapses.append(f"a rebase with no cause: {event.reason}")
            self.changed.clear()
        elif isinstance(event, CallStarted | Retrying) and not self.calm and rng.random() < 0.1:
            rng.choice([self.interrupt, self.crash, self.steer])()

    def interrupt(self):
        self.session.send(Cancel())

    def steer(self):
        self.session.send(Steer("Also check the docs."))

    def crash(self):
        """Nothing that is logged from here on will reach the disk, as after a SIGKILL."""
        self.crashed_at = self.crashed_at or self.log_file().stat().st_size
        self.loop.call_soon(self.session.ctx.take_steering)  # queued messages die too
        self.interrupt()

    def log_file(self):
        return next(self.deepcode.home.rglob(f"{self.session.ctx.session_id}.jsonl"))

    def configure(self):
        key, cause, values = self.user.choice(
            [("model", "model", ["flash", "pro"]), ("effortLevel", "effort", ["off", "low", "max"])]
        )
        self.changed.add(cause)
        self.session.send(Configure(key, self.user.choice(values)))

    async def sitting(self, *flags, last=False):
        """Start DeepCode, and work until it crashes or the user leaves."""
        rng = self.user
        self.session = self.deepcode.session("--permission-mode", self.mode, *flags)
        self.session.subscribe(self.hear)
        async with self.session as session:
            if last:
                self.calm = True
                return await session.run("Wrap up.")
            await session.run("Go on." if flags else RULE)
            for _ in range(4):
                await session.idle()
                if self.crashed_at:
                    break
                if (chance := rng.random()) < 0.15:
                    self.configure()
                elif chance < 0.4:
                    self.mode = rng.choice(MODES)
                    await session.run(f"/mode {self.mode}")
                await session.run(rng.choice([rng.choice(COMMANDS), f"Next: {prose(rng, 8)}"]))
            await session.idle()
        if self.crashed_at:
            os.truncate(self.log_file(), self.crashed_at + rng.choice([0, 9]))
            self.crashed_at = None
        return None


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """Retries come at once."""
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(min(seconds, 0.002)))


@pytest.mark.parametrize("seed", range(SESSIONS), ids="seed-{}.".format)
async def test_no_mishap_breaks_a_session_or_its_prefix(deepcode, seed):
    story = Story(deepcode, seed)
    async with asyncio.timeout(120):
        await story.sitting()
        await story.sitting("--continue")
        ended = await story.sitting("--continue", last=True)
    refusals = [exchange.refusal for exchange in deepcode.api.log if exchange.refusal]
    assert [text for text in refusals if "maximum context length" not in text] == []
    assert deepcode.api.find_rewrite() == ""
    assert [text for text in map(str, deepcode.events) if "plugin disable" in text] == []
    assert story.lapses == []
    assert (ended.outcome, ended.text) == ("done", DONE)
