import json

import pytest

from deepcode_sdk import tool
from deepcode_sdk.testing import call


def made(name, description, deferred=True):
    def run(city: str) -> str:
        return f"{name} in {city}"

    return tool(name=name, description=description, deferred=deferred)(run)


@pytest.fixture(autouse=True)
def shelf(deepcode):
    deepcode.add(made("GetWeather", "查询城市天气. Slowly."), made("book_hotel", "Reserve rooms."))


def test_a_deferred_tool_is_listed_found_and_called_with_no_change_to_the_tool_list(deepcode):
    run = deepcode.run(
        call("ToolSearch", query="select:GetWeather,book_hotle"),
        call("CallTool", name="GetWeather", arguments={"city": "杭州"}),
        call("GetWeather", city="Oslo"),
        flags=["--allowedTools", "GetWeather"],
    )
    assert "- GetWeather: 查询城市天气\n" in run.exchanges[0].news
    assert '"city"' in run.told[0] and "Similar: book_hotel" in run.told[0]
    assert run.told[1:] == ["GetWeather in 杭州", "GetWeather in Oslo"]
    assert "GetWeather" not in run.exchanges[-1].tools


@pytest.mark.parametrize(
    ("query", "found"),
    [("weather", "GetWeather"), ("明天天气如何", "GetWeather"), ("hotels", "book_hotel")],
)
def test_keywords(deepcode, query, found):
    assert deepcode.call("ToolSearch", query=query).summary == found


def test_rules_see_the_real_tool_and_never_the_bridge(deepcode):
    bridged = call("CallTool", name="book_hotel", arguments={"city": "Rome"})
    assert deepcode.run(bridged, flags=["--allowedTools", "CallTool"]).results[0].denied


@pytest.mark.parametrize("rest", [{"arguments": '{"city": "Rome"}'}, {"city": "Rome"}])
def test_the_bridge_forgives_slips_with_one_meaning(deepcode, rest):
    assert deepcode.call("CallTool", name="book_hotel", **rest).text == "book_hotel in Rome"


def test_added_tools_are_sent_in_full_within_the_budget(deepcode):
    deepcode.add(made("small", "Tiny.", False), made("huge", "Words. " * 5_000, False))
    first = deepcode.run().exchanges[0]
    assert "small" in first.tools and "huge" not in first.tools and "- huge: Words" in first.news


def test_the_user_chooses_what_is_sent_in_full(deepcode):
    deepcode.add(made("huge", "Words. " * 5_000))
    wishes = {"huge": True, "WebFetch": True, "Agent": False, "ToolSearch": False}
    tools = {name: {"alwaysLoad": wish} for name, wish in wishes.items()}
    first = deepcode.run(flags=["--settings", json.dumps({"tools": tools})]).exchanges[0]
    assert {"huge", "WebFetch", "ToolSearch"} <= set(first.tools) and "Task" not in first.tools
    assert "- Task: " in first.news and "- WebFetch" not in first.news


def test_a_wish_beats_lean_mode_and_a_faulty_one_is_named(deepcode):
    wish = {"alwaysLoad": True}
    tools = {"TodoWrite": wish, "Raed": wish, "Skill": True, "mcp__db__query": wish}
    run = deepcode.run(flags=["--lean", "--settings", json.dumps({"tools": tools})])
    assert "TodoWrite" in run.exchanges[0].tools and "Skill" not in run.exchanges[0].tools
    assert [text.split()[0] for text in run.notices] == [f"tools.{name}" for name in tools][1:]


def test_a_large_family_gets_one_line(deepcode):
    deepcode.add(*(made(f"mcp__db__query{n}", "Query a table.") for n in range(500)))
    first = deepcode.run().exchanges[0]
    assert "- mcp__db__* (500 tools)" in first.news and "- book_hotel" in first.news


def test_without_the_search_every_tool_is_sent(deepcode):
    deepcode.settings(disabledPlugins=["tool_search"])
    assert "GetWeather" in deepcode.run().exchanges[0].tools


def test_tools_that_come_and_go_in_a_session_never_change_the_tool_list(deepcode):
    offers = [[made("early", "First.", False)], [made("late", "Second.", False)], []]

    def deepcode_session_start(ctx):
        ctx.offer("server", offers.pop(0))

    def deepcode_after_call(ctx):
        ctx.offer("server", offers.pop(0) if offers[1:] else [])
        ctx.configure("permissions.defaultMode", "bypassPermissions")

    deepcode.add(deepcode_session_start, deepcode_after_call, name="server")
    first = deepcode.run(call("TodoWrite", todos=[]), call("late", city="Rome"))
    assert "- late: Second" in first.told[0] and "late in Rome" in first.told[1]
    deepcode.run(flags=["--continue"])
    (tools,) = {tuple(exchange.tools) for exchange in deepcode.api.log}
    assert "early" in tools and "late" not in tools
