"""The unmodified claude-agent-sdk drives the installed command."""

import asyncio
import sys
from pathlib import Path

import pytest

from deepcode_sdk.testing import DONE, Say, call

sdk = pytest.importorskip(
    "claude_agent_sdk", reason="claude-agent-sdk is opt-in: docs/headless.md says how to add it"
)


@pytest.fixture
def options(deepcode, caplog):
    """With `cli_path`, the binary that the SDK bundles never runs."""
    command = Path(sys.executable).with_name("deepcode")
    yield lambda **more: sdk.ClaudeAgentOptions(cli_path=command, cwd=deepcode.project, **more)
    assert [record.message for record in caplog.get_records("call")] == []


async def turn(client, prompt):
    await client.query(prompt)
    return [message async for message in client.receive_response()]


async def test_a_query_with_partial_messages_and_structured_output(deepcode, options):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    deepcode.replies[:] = [call("Write", file_path="a", content="x"), call("StructuredOutput", n=3)]
    given = options(
        output_format={"type": "json_schema", "schema": schema},
        include_partial_messages=True,
        include_hook_events=True,
        setting_sources=[],
        model="sonnet",
        fallback_model="haiku",
        thinking={"type": "enabled", "budget_tokens": 4000, "display": "summarized"},
        max_turns=5,
        max_budget_usd=1,
    )
    *messages, result = [message async for message in sdk.query(prompt="Count.", options=given)]
    assert (result.structured_output, len(result.permission_denials)) == ({"n": 3}, 1)
    kinds = {sdk.SystemMessage, sdk.StreamEvent, sdk.AssistantMessage, sdk.UserMessage}
    assert {type(message) for message in messages} == kinds


async def test_a_client_with_approvals_a_hook_and_an_in_process_tool(deepcode, options):
    @sdk.tool("add", "Add two numbers.", {"a": int, "b": int})
    async def add(arguments):
        return {"content": [{"type": "text", "text": f"Sum {arguments['a'] + arguments['b']}."}]}

    async def can_use_tool(name, arguments, context):
        if name == "Write":
            return sdk.PermissionResultDeny(message="No writing.")
        return sdk.PermissionResultAllow(updated_permissions=context.suggestions)

    async def hook(payload, tool_use_id, context):
        note = f"Hook saw {payload['tool_name']}."
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": note}}

    given = options(
        mcp_servers={"calc": sdk.create_sdk_mcp_server("calc", tools=[add])},
        can_use_tool=can_use_tool,
        hooks={"PostToolUse": [sdk.HookMatcher(hooks=[hook])]},
        agents={"scout": sdk.AgentDefinition("Looks.", "You scout.")},
    )
    async with sdk.ClaudeSDKClient(given) as client:
        deepcode.replies[:] = [call("mcp__calc__add", a=40, b=2)]
        init, *_, first = await turn(client, "Add.")
        assert "scout" in init.data["agents"] and "mcp__calc__add" in deepcode.api.log[0].prompt
        assert "Sum 42." in (told := deepcode.api.log[-1].news) and "Hook saw mcp__calc" in told
        deepcode.replies[:] = [call("Write", file_path="a", content="x")]
        second = (await turn(client, "Write."))[-1]
        assert "No writing." in deepcode.api.log[-1].news and not deepcode.path("a").exists()
        assert (await client.get_mcp_status())["mcpServers"][0]["status"] == "connected"
    assert (first.result, first.session_id) == (DONE, second.session_id)


async def test_interrupt_mode_model_and_resume(deepcode, options):
    asked, loop = asyncio.Event(), asyncio.get_running_loop()
    deepcode.replies[:] = [Say(raw=[60.0], before=lambda: loop.call_soon_threadsafe(asked.set))]
    async with sdk.ClaudeSDKClient(options()) as client:
        await client.query("Remember the otter.")
        await asked.wait()
        await client.interrupt()
        stopped = [message async for message in client.receive_response()][-1]
        await client.set_permission_mode("acceptEdits")
        await client.set_model("pro")
        deepcode.replies[:] = [call("Write", file_path="a", content="x")]
        assert (await turn(client, "Write."))[-1].result == DONE
    assert stopped.is_error and deepcode.path("a").exists()
    resumed = [m async for m in sdk.query(prompt="Go.", options=options(resume=stopped.session_id))]
    assert resumed[-1].result == DONE and "otter" in deepcode.api.log[-1].prompt


async def test_a_background_agent_and_a_fork_from_an_earlier_message(deepcode, options):
    deepcode.replies[:] = [call("Task", prompt="Look.", run_in_background=True)]
    given = options(forward_subagent_text=True, skills=[], sandbox={"enabled": True})
    async with sdk.ClaudeSDKClient(given) as client:
        *messages, first = await turn(client, "Remember the otter.")
        await turn(client, "Remember the heron.")
    said = [message for message in messages if isinstance(message, sdk.AssistantMessage)]
    assert [sdk.TextBlock(DONE)] in [m.content for m in said if m.parent_tool_use_id]
    assert {sdk.TaskStartedMessage, sdk.TaskNotificationMessage} <= set(map(type, messages))
    fork = options(resume=first.session_id, fork_session=True, resume_session_at=said[-1].uuid)
    *_, result = [message async for message in sdk.query(prompt="Go.", options=fork)]
    assert "otter" in (sent := deepcode.api.log[-1].prompt) and "heron" not in sent
    assert result.session_id != first.session_id
