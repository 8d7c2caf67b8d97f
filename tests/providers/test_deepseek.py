"""The DeepSeek provider: what it sends, what it makes of replies, and what they cost."""

import asyncio
import calendar
import json
import subprocess
import sys
import time

import pytest

from deepcode_builtin.deepseek import catalogue
from deepcode_sdk import DeepCodeError, Message, ModelError, ToolCall, Usage
from deepcode_sdk.credentials import Account, Balance
from deepcode_sdk.doctor import Check
from deepcode_sdk.models import Models
from deepcode_sdk.protocol import Delta, Requested
from deepcode_sdk.testing import DONE, KEY, Say, call

TODO = call("TodoWrite", todos=[])


def beijing(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%d %H:%M")) - 8 * 3600


def test_a_reply_streams_and_its_reasoning_is_passed_back(deepcode):
    first = Say("Looking\u2028你好 around.", TODO.calls * 2, reasoning="想一想。")
    run = deepcode.run(first)
    sent = next(m for m in run.exchanges[1].body["messages"] if m["role"] == "assistant")
    assert (sent["content"], sent["reasoning_content"]) == (first.text, "想一想。")
    assert len({item["id"] for item in sent["tool_calls"]}) == 2
    assert "".join(d.text for d in run.of(Delta) if d.channel == "text") == first.text + DONE


def test_a_history_without_reasoning_is_accepted_with_thinking_on(deepcode):
    deepcode.run(TODO, flags=["--effort", "off"])
    run = deepcode.run(TODO, flags=["--continue", "--effort", "max"])
    messages = run.exchanges[0].body["messages"]
    assert [m["reasoning_content"] for m in messages if m["role"] == "assistant"] == ["", ""]
    assert run.ended.text == DONE


async def test_nothing_in_the_history_draws_a_refusal(deepcode):
    async with deepcode.session() as session:
        await session.run("Hello \ud83e")
        for message in [
            Message("assistant"),
            Message("assistant", calls=(ToolCall("a", "", '{"a": "cut'), ToolCall("b", "f", "[]"))),
            Message("tool", "x\udcff.txt", call_id="a"),
            Message("tool", call_id="b"),
        ]:
            session.ctx.log.append(message)
        assert (await session.run("Go on.")).text == DONE
    calls = [c for m in deepcode.api.log[-1].body["messages"] for c in m.get("tool_calls", ())]
    assert [item["function"]["arguments"] for item in calls] == ["{}", "{}"]


@pytest.mark.parametrize(("peak", "share"), [(True, 1), (False, 0.5)])
def test_each_request_is_priced_when_it_happens(deepcode, monkeypatch, peak, share):
    monkeypatch.setattr(catalogue, "is_peak", lambda when: peak)
    run = deepcode.run(TODO, flags=["--model", "pro"])
    exchange, usage = run.exchanges[1], run.of(Requested)[1].usage
    hit, miss = exchange.hit_tokens, exchange.prompt_tokens - exchange.hit_tokens
    assert hit and (usage.hit, usage.miss, usage.output) == (hit, miss, exchange.output_tokens)
    assert usage.usd * 1e6 == pytest.approx(
        share * (0.044 * hit + 1.32 * miss + 3.96 * usage.output)
    )
    assert usage.cny * 1e6 == pytest.approx(share * (0.3 * hit + 9 * miss + 27 * usage.output))


@pytest.mark.parametrize(
    ("moment", "peak"),
    [
        ("2026-12-23 08:59", False),
        ("2026-12-23 09:00", True),
        ("2026-12-23 12:00", False),
        ("2026-12-23 17:59", True),
        ("2026-12-23 18:00", False),
        ("2026-12-26 10:00", False),  # a Saturday
        ("2027-01-01 10:00", False),  # a holiday
    ],
)
def test_peak_hours(moment, peak):
    assert catalogue.is_peak(beijing(moment)) is peak


def test_settings_override_the_catalogue(deepcode):
    prices = {"cny": {"hit": 1, "miss": 2, "output": 3}}
    deepcode.settings(models={"deepseek-flash": {"contextWindow": 64000, "prices": prices}})
    models = deepcode.open().get(Models)
    assert models.choose("sonnet").model[:4] == ("deepseek-flash", 64000, 393216, True)
    priced = models.price(Usage(hit=10**6, output=10**6))
    assert (priced.usd, priced.cny) == (None, 4)
    assert models.price(Usage(miss=5), models.choose("deepseek-v9")) == Usage(miss=5)


@pytest.mark.parametrize(
    ("entry", "named"),
    [({"contextWindow": "1M"}, "contextWindow"), ({"prices": {"usd": {"hit": 1}}}, "prices.usd")],
)
def test_a_wrong_override_is_named(deepcode, entry, named):
    deepcode.settings(models={"deepseek-flash": entry})
    with pytest.raises(DeepCodeError, match=f"models.deepseek-flash.{named} must be"):
        deepcode.run()


async def test_limits_are_refreshed_after_the_first_reply_unless_offline(deepcode, monkeypatch):
    deepcode.api.window = 500_000
    cache = deepcode.path("~/.deepcode/cache/deepseek-models.json")
    async with deepcode.session() as session:
        await session.run("Hello.")
    assert not cache.exists()
    monkeypatch.delenv("DEEPCODE_OFFLINE")
    async with deepcode.session() as session, asyncio.timeout(30):
        await session.run("Hello.")
        while not cache.exists():
            await asyncio.sleep(0.01)
    for url, window in (deepcode.api.url, 500_000), (f"{deepcode.api.url}/other", 1_048_576):
        monkeypatch.setenv("DEEPSEEK_BASE_URL", url)
        async with deepcode.session() as session:
            model = session.ctx.get(Models).choose("deepseek-v4-flash").model
        assert (model.id, model.context_window) == ("deepseek-flash", window)


@pytest.mark.parametrize("content", ["{", "[]", '{"version": 2}'])
def test_a_damaged_cache_is_ignored(deepcode, content):
    deepcode.write("~/.deepcode/cache/deepseek-models.json", content)
    run = deepcode.run()
    assert (run.ended.text, run.notices) == (DONE, [])


@pytest.mark.parametrize("path", ["/", "/v1/", "/v1/chat/completions", "/anthropic"])
def test_the_address_may_be_written_in_the_usual_ways(deepcode, monkeypatch, path):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", deepcode.api.url + path)
    assert deepcode.run().ended.text == DONE


def test_an_unusable_address_is_named(deepcode, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", "localhost:1")
    assert "(DEEPSEEK_BASE_URL) must be an address" in deepcode.run().ended.text


def test_an_empty_balance_is_not_retried_and_the_turn_can_be_resumed(deepcode):
    run = deepcode.run(TODO, Say("Insufficient Balance", status=402), prompt="Mend the gate.")
    assert (len(run.exchanges), run.ended.status) == (2, 402)
    assert "Top up" in run.ended.text and "DEEPSEEK_API_KEY" in run.ended.text
    again = deepcode.run(prompt="Go on.", flags=["--continue"])
    assert again.ended.text == DONE and "Mend the gate." in again.exchanges[0].prompt


async def test_the_account_checks_a_key_and_tells_the_balance(deepcode):
    async with deepcode.session() as session:
        account = session.ctx.get(Account)
        assert await account.balance() == await account.balance(KEY) == Balance(True, {"CNY": 42})
        with pytest.raises(ModelError, match="refused") as caught:
            await account.balance("sk-another-key-entirely")
        assert caught.value.kind == "auth"
        checks = session.ctx.registry.all(Check)
        found = [
            f
            for name in ("key", "account", "model", "network")
            for f in await checks[name].run(session.ctx)
        ]
    assert [finding.status for finding in found] == ["ok"] * 4
    assert found[0].source == "DEEPSEEK_API_KEY" and "42.00 CNY" in found[1].text


def test_a_plain_run_imports_nothing_heavy(deepcode):
    code = (
        "import json, sys; from deepcode_sdk import App; App().main(['-p', 'Hello.']);"
        "print(json.dumps([name for name, module in sys.modules.items() if module]))"
    )
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=deepcode.project, capture_output=True, input=b""
    )
    assert DONE.encode() in ran.stdout
    loaded = set(json.loads(ran.stdout.splitlines()[-1]))
    assert not loaded & {"openai", "keyring", "dotenv", "PIL", "rich", "pygments"}
