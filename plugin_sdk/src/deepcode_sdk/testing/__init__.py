"""The test kit. Add `pytest_plugins = ["deepcode_sdk.testing"]` to a conftest.py.

It needs the `test` extra of DeepCode.
"""

from collections.abc import Iterator
from pathlib import Path

import pytest

from deepcode_sdk.testing.harness import DONE, Harness, Process, Run
from deepcode_sdk.testing.script import Exchange, Say, call, tool_markup
from deepcode_sdk.testing.standin import KEY, StandIn

__all__ = [
    "DONE",
    "KEY",
    "Exchange",
    "Harness",
    "Process",
    "Run",
    "Say",
    "StandIn",
    "call",
    "deepcode",
    "tool_markup",
]


@pytest.fixture
def deepcode(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Harness]:
    """DeepCode with a scratch home, a scratch project and a scripted model."""
    with Harness(tmp_path, monkeypatch) as harness:
        yield harness


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    """Fail a test that passed, if one of its requests rewrote the prefix outside a rebase."""
    yield
    for value in getattr(item, "funcargs", {}).values():
        checked = isinstance(value, Harness) and value.check_prefix
        if checked and (rewrite := value.api.find_rewrite()):
            pytest.fail(rewrite, pytrace=False)
