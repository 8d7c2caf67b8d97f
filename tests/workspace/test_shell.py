"""The process runner, as hooks and servers use it."""

import asyncio
import json
import os
import select
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.shell.output import Live, Output
from deepcode_sdk import DeepCodeError
from deepcode_sdk.shell import Command, Shell, script
from deepcode_sdk.testing import call


@pytest.fixture
async def shell(deepcode):
    async with deepcode.session() as session:
        yield session.ctx.get(Shell)


async def test_input_is_written_while_both_outputs_are_read(shell):
    finished = await shell.run(
        Command(script("cat /dev/stdin; echo oops >&2; exit 2")), input=b"x" * 2**20
    )
    assert finished[:3] == (2, "x" * 2**20, "oops\n") and not finished.lingering


@pytest.mark.parametrize(
    ("text", "timeout", "stopped", "lingering"),
    [("true", 30, "", False), ("sleep 60 &", 30, "", True), ("sleep 60", 0.2, "timeout", False)],
)
async def test_unread_input_holds_nothing_up(shell, text, timeout, stopped, lingering):
    finished = await shell.run(Command(script(text)), input=b"x" * 2**20, timeout=timeout)
    assert (finished.stopped, finished.lingering) == (stopped, lingering)


async def test_a_server_is_spoken_to_and_first_asked_to_leave_by_eof(shell):
    server = await shell.start(Command(["cat"]))
    server.stdin.write(b"ping\n")
    assert await server.stdout.readline() == b"ping\n" and server.code is None
    await server.stop(patience=30)
    assert server.code == 0


async def test_cancelling_stops_the_command(shell):
    said = asyncio.get_running_loop().create_future()
    command = Command(script("echo $$; exec sleep 60"))
    task = asyncio.create_task(shell.run(command, on_output=said.set_result))
    pid = int(await said)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_what_cannot_start_says_why(shell, deepcode):
    with pytest.raises(DeepCodeError, match="no-such-program did not start: No such file"):
        await shell.run(Command(["no-such-program"]))
    with pytest.raises(DeepCodeError, match=r"true did not start in .*gone"):
        await shell.run(Command(["true"], deepcode.path("gone")))


async def test_variables_can_be_changed_removed_or_all_replaced(shell):
    changed = await shell.run(Command(["env"], env={"A": "1", "HOME": None}))
    assert "A=1" in changed.stdout.split() and "\nHOME=" not in f"\n{changed.stdout}"
    assert (await shell.run(Command(["env"], env={"A": "1"}, inherit=False))).stdout == "A=1\n"


def test_the_env_setting_counts_only_from_trusted_files(deepcode):
    deepcode.write("~/.claude/settings.json", json.dumps({"env": {"THEIRS": 1, "PAGER": "most"}}))
    deepcode.write(".deepcode/settings.json", json.dumps({"env": {"PROJECT": "yes"}}))
    ctx = deepcode.open()
    variables = ctx.get(Shell).environment()
    assert (variables["THEIRS"], variables["PAGER"]) == ("1", "most") and "PROJECT" not in variables
    ctx.reload(trusted=True)
    assert ctx.get(Shell).environment()["PROJECT"] == "yes"


@pytest.mark.parametrize(
    ("ending", "sandboxed"),
    [(ending, False) for ending in (None, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL)]
    + [(signal.SIGKILL, True)],
)
def test_no_child_outlives_deepcode(deepcode, ending, sandboxed):
    deepcode.settings(sandbox={"enabled": sandboxed})
    os.mkfifo(deepcode.path("alive"))
    deepcode.replies = [call("Bash", command="exec 3>alive; sleep 300 & echo >&3")]
    if ending:
        deepcode.replies.append(call("Bash", command="echo >alive; sleep 300"))
    with deepcode.start("-p", "Go.", "--permission-mode", "bypassPermissions") as process:
        pipe = os.open(deepcode.path("alive"), os.O_RDONLY | os.O_NONBLOCK)

        def read():
            assert select.select([pipe], [], [], 60)[0]
            return os.read(pipe, 1)

        assert read() == b"\n"
        if ending:
            assert read() == b"\n"
            process.send_signal(ending)
        assert read() == b""  # the pipe's last writer is gone
        process.communicate()
        os.close(pipe)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("aé世😀\n", max_size=200), st.integers(1, 9))
def test_no_cut_splits_a_character(text, size):
    shown, data = [], text.encode()
    output, live = Output(41), Live(shown.append)
    for start in range(0, len(data), size):
        output.add(data[start : start + size])
        live.add(data[start : start + size])
        live.flush()
    assert "".join(shown) == text
    head, _, rest = output.text().partition("\n[… ")
    assert text.startswith(head) and text.endswith(rest.partition("…]\n")[2])
