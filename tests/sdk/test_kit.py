"""The test kit itself: it refuses what DeepSeek refuses, and catches a rewritten prefix."""

import httpx

from deepcode_sdk.testing import KEY

REWRITE = """
import httpx
from deepcode_sdk.testing import KEY

def test_rewrite(deepcode):
    for text in "ab":
        body = {"model": "deepseek-flash", "messages": [{"role": "user", "content": text}]}
        url, headers = deepcode.api.url, {"Authorization": f"Bearer {KEY}"}
        httpx.post(f"{url}/chat/completions", json=body, headers=headers).raise_for_status()
"""


def test_a_test_that_rewrites_the_prefix_fails(pytester):
    pytester.makeconftest('pytest_plugins = ["deepcode_sdk.testing"]')
    pytester.makepyfile(REWRITE)
    result = pytester.runpytest_subprocess("-p", "no:asyncio")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*request 2 rewrote the prefix outside a rebase*"])


def test_the_stand_in_refuses_a_result_with_no_call(deepcode):
    messages = [{"role": "tool", "tool_call_id": "c", "content": "x"}]
    response = httpx.post(
        f"{deepcode.api.url}/chat/completions",
        json={"model": "deepseek-flash", "messages": messages},
        headers={"Authorization": f"Bearer {KEY}"},
    )
    assert response.status_code == 400 and "must be a response to a preceding" in response.text
