"""A small task, a small agent that is not DeepCode, and a way to run `deepcode eval` on them."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

import pytest

from deepcode_sdk import EXIT_CODES, App, DeepCodeError
from deepcode_sdk.testing import DONE, Process, Say

AGENT = Path(__file__).with_name("small_agent.py")


@cache
def has_sandbox():
    trial = "bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc true"
    return sys.platform == "darwin" or not subprocess.run(trial, shell=True).returncode


class Bench:
    def __init__(self, deepcode):
        self.deepcode, self.out = deepcode, deepcode.path("eval-results")
        deepcode.check_prefix = False  # several agents talk at once

    def task(self, name="greet", more=""):
        check = "check = 'sh \"$CHECK/run.sh\"'"
        self.deepcode.write(f"tasks/{name}/task.toml", f"version = 1\n{check}\n{more}")
        self.deepcode.write(f"tasks/{name}/prompt.md", f"Make greet.txt say hello ({name}).")
        self.deepcode.write(f"tasks/{name}/project/greet.txt", "hi\n")
        self.deepcode.write(f"tasks/{name}/check/run.sh", "grep -q hello greet.txt # CHECK-SECRET")
        self.deepcode.write(f"tasks/{name}/solution/greet.txt", "hello SOLUTION-SECRET\n")
        return self.deepcode.path(f"tasks/{name}")

    def agent(self, name="chat", protocol="chat"):
        line = shlex.join([os.path.realpath(sys.executable), "-S", str(AGENT), protocol])
        return ["--agent", f"{name}={line} {{prompt}}", "--show", str(AGENT)]

    def script(self, *replies):
        """Each conversation gets these replies in turn, whatever the others are doing."""

        def reply(exchange):
            step = sum(message["role"] == "assistant" for message in exchange.body["messages"])
            return replies[step] if step < len(replies) else Say(DONE)

        self.deepcode.api.script = reply

    def run(self, *arguments):
        """In this process, which spares a start. The agents and checks are real processes."""
        log, problem = self.deepcode.api.log, ""
        seen = len(log)
        with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
            try:
                code = App().main(["eval", *arguments])
            except DeepCodeError as error:
                code, problem = EXIT_CODES[error.outcome], str(error)
        return Process(log[seen:], code, out.getvalue(), err.getvalue() + problem)

    def read(self, name, run=""):
        text = (self.out / ("runs" if run else "") / run / name).read_text()
        return json.loads(text) if name.endswith(".json") else text


@pytest.fixture
def bench(deepcode, monkeypatch):
    monkeypatch.chdir(deepcode.project)
    if not has_sandbox():
        pytest.skip("there is no strong sandbox here")
    return Bench(deepcode)
