"""The terminal's routes and socket, with a real shell."""

import json
import re
import subprocess
import sys

import pytest
from websockets.exceptions import ConnectionClosed

from deepcode_builtin.panels.pty import WINDOW_BYTES, Pty
from deepcode_sdk import App
from deepcode_sdk.testing.standin import KEY


def read(socket, pattern):
    """Draws the output until it has the pattern, and returns the match."""
    seen = b""
    while not (found := re.search(pattern.encode(), seen)):
        if isinstance(data := socket.recv(60), bytes):
            seen += data
    return found


def ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


def jobs(socket):
    """The shell, a job in the background and one in the foreground."""
    socket.send(b"""sleep 900 & sh -c "echo pids $$ $! \\$\\$.; exec sleep 901"\n""")
    return list(map(int, read(socket, r"pids (\d+) (\d+) (\d+)\.").groups()))


def test_a_terminal_is_a_real_one_and_outlives_its_socket(deepcode, served):
    route = f"terminals/{served.post('terminals', columns=90, rows=30)['id']}"
    with served.socket(route) as first:
        first.send("stty size; pwd; env; echo 你''好\n".encode())
        output = read(first, "你好").string.decode()
        assert "30 90" in output and str(deepcode.project) in output
        assert KEY not in output and "PAGER=cat" not in output and "TERM=xterm" in output
        first.send(json.dumps({"columns": 120, "rows": 40}))
        first.send(b"stty size; sh -c 'echo wait\"\"ing; exec sleep 900'\n")
        assert b"40 120" in read(first, "waiting").string
        first.send(b"\x03")
        first.send(b"echo code $?\n")
        read(first, "code 130")
        first.send("echo 好\x7fa | wc -c | tr 2 B\n".encode())
        read(first, "B\r\n[^B]*B\r\n")

        with served.socket(route) as second:
            read(second, "你好")
            with pytest.raises(ConnectionClosed, match="4409"):
                read(first, "never")

            second.send(b"yes\n")
            ahead = 0
            while ahead < 250_000:
                ahead += len(second.recv(60))
            with pytest.raises(TimeoutError):  # nothing was drawn, so the flood waits
                while ahead < 400_000:
                    ahead += len(second.recv(0.2))
            second.send(b"\x03")
            second.send(json.dumps({"drawn": 10**9}))
            second.send(b"exit 7\n")
            assert json.loads(list(second)[-1]) == {"exit": 7}
    served.ok("DELETE", route, {})
    assert served.get("terminals") == {"terminals": []}
    with served.socket(route) as late, pytest.raises(ConnectionClosed, match="4404"):
        late.recv(60)


def test_no_process_outlives_its_tab_or_the_server(served):
    closed, left = (f"terminals/{served.post('terminals')['id']}" for _ in range(2))
    with served.socket(closed) as one, served.socket(left) as two:
        first, second = jobs(one), jobs(two)
    served.ok("DELETE", closed, {})
    served.until(lambda: all(map(ended, first)))
    assert not any(map(ended, second))
    served.process.terminate()
    served.until(lambda: all(map(ended, second)))
    served.process.wait(60)


@pytest.mark.skipif(sys.platform == "darwin", reason="there a shell waits until its output is read")
async def test_all_that_a_shell_wrote_before_it_ended_is_kept(deepcode, monkeypatch):
    shell = deepcode.write("~/shell", "#!/bin/sh\nprintf %6000s END")
    shell.chmod(0o700)
    monkeypatch.setenv("SHELL", str(shell))
    app = App()
    async with app.context(app.settings(deepcode.project)) as ctx:
        pty = await Pty.start(ctx, 80, 24)
        pty.watching(-WINDOW_BYTES)  # a page that has fallen behind
        await pty.process.wait()
        await pty.close()
    assert pty.since(0) == b"END".rjust(6000)
