"""The unmodified agent SDK for TypeScript drives the installed command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from deepcode_sdk.testing import DONE, Say, call

PEER = Path(__file__).with_name("agent_sdk_peer")
pytestmark = pytest.mark.skipif(
    not (PEER / "node_modules").is_dir(), reason="it is opt-in: docs/headless.md says how to add it"
)


def test_queries_with_a_tool_a_hook_approvals_and_a_schema(deepcode):
    a, b, c = (call("Write", file_path=name, content="x") for name in "abc")
    answer = call("StructuredOutput", n=42)
    deepcode.replies[:] = [call("mcp__calc__add", a=40, b=2), a, answer, b, Say(DONE), c]
    command = "node", PEER / "host.mjs", Path(sys.executable).with_name("deepcode")
    output = subprocess.check_output(command, cwd=deepcode.project, timeout=120)
    results = [line for line in map(json.loads, output.splitlines()) if line["type"] == "result"]
    assert [len(result["permission_denials"]) for result in results] == [1, 0, 1]
    assert results[0]["structured_output"] == {"n": 42}
    first, added, refused, *_ = deepcode.api.log
    assert "You count." in first.prompt and "No writing." in refused.news
    assert "Sum 42." in added.news and "Hook saw mcp__calc__add." in added.news
    assert [name for name in "abc" if deepcode.path(name).exists()] == ["b"]
