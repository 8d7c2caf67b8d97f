"""Tab completion, in each real shell that is installed."""

import os
import shutil
import sys

import pexpect
import pytest

from deepcode_sdk import App

SHELLS = {
    "bash": (["--norc", "--noprofile"], 'eval "$(deepcode completion bash)"'),
    "zsh": (["-f"], 'autoload -U compinit; compinit -uD; eval "$(deepcode completion zsh)"'),
    "fish": (["--no-config"], "deepcode completion fish | source"),
}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["doc"], ["doctor"]),
        (["--works"], ["--workspace"]),
        (["run", "--output-format", "s"], ["stream-json"]),
        (["--permission-mode", "acc"], ["acceptEdits"]),
        (["--model=deepseek-v"], ["deepseek-v4-pro"]),
        (["config", "se"], ["set"]),
        (["config", "set", "maxT"], ["maxTurns"]),
        (["config", "set", "--scope", ""], ["user", "project", "local"]),
        (["--workspace", ""], []),
        (["--nonsense", "x", "y"], []),
    ],
)
def test_candidates_even_with_broken_settings(deepcode, capsys, monkeypatch, words, expected):
    monkeypatch.chdir(deepcode.project)
    deepcode.write("~/.deepcode/settings.json", "{")
    App().main(["completion", "bash", "--", "deepcode", *words])
    assert capsys.readouterr().out.split() == expected


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(deepcode, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    # The real command completes; any other line is only echoed.
    real = f'[ "$1" = completion ] && exec "{sys.executable}" -m deepcode "$@"'
    deepcode.write("~/bin/deepcode", f'#!/bin/sh\n{real}\necho "ran<$*>"\n').chmod(0o755)
    deepcode.write("some-file.json", "")
    env = os.environ | {"PATH": f"{deepcode.home}/bin:{os.environ['PATH']}", "TERM": "dumb"}
    flags, line = SHELLS[shell]
    with pexpect.spawn(shell, flags, cwd=deepcode.project, env=env, timeout=60) as child:
        child.sendline(f"{line}; deepcode ready")
        child.expect_exact("ran<ready>")
        for typed, whole in [
            ("confi\tget maxT\t", "config get maxTurns"),
            ("--effort=xh\t--settings some-f\t", "--effort=xhigh --settings some-file.json"),
        ]:
            child.sendline(f"deepcode {typed}")
            child.expect("ran<(.*?)>")
            assert child.match[1].decode() == whole
