"""Other services, through the `providers` list."""

import socket

import pytest

from deepcode_sdk import DeepCodeError
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.models import Models
from deepcode_sdk.protocol import Requested
from deepcode_sdk.testing import DONE, KEY, Say, call

RELAY = ["--model", "relay"]


@pytest.fixture
def relay(deepcode, monkeypatch):
    """Sets up the stand-in as a provider called `relay`, with the given changes."""
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    monkeypatch.setenv("RELAY_KEY", KEY)
    entry = {"name": "relay", "baseURL": f"{deepcode.api.url}/v1", "apiKeyEnv": "RELAY_KEY"}
    entry["models"] = ["deepseek-v4-flash"]
    return lambda **changes: deepcode.settings(providers=[entry | changes])


def test_a_relay_runs_tools_and_is_retried(deepcode, relay):
    relay(headers={"X-Team": "blue"}, body={"top_p": 0.9})
    todo = call("TodoWrite", todos=[])
    run = deepcode.run(Say("Busy.", status=503), Say("Cut.", cut_events=2), todo, flags=RELAY)
    last = run.exchanges[-1]
    assert (run.ended.text, len(run.exchanges), len(run.results)) == (DONE, 4, 1)
    assert (last.headers["x-team"], last.body["top_p"]) == ("blue", 0.9)
    assert last.body["reasoning_effort"] == "high" and todo.reasoning in last.prompt
    assert run.of(Requested)[-1].usage.usd is None


def test_a_server_that_is_not_running_is_named(deepcode, relay):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        relay(baseURL=(url := f"http://127.0.0.1:{deaf.getsockname()[1]}"))
        assert f"The connection to {url} failed" in deepcode.run(flags=RELAY).ended.text


def test_prices_are_the_entrys_own(deepcode, relay):
    relay(models={"deepseek-v4-flash": {"prices": {"usd": {"hit": 0, "miss": 0, "output": 1e6}}}})
    usage = deepcode.run(flags=RELAY).of(Requested)[0].usage
    assert (usage.usd, usage.cny) == (usage.output, None)


@pytest.mark.parametrize(("style", "fields"), [("none", set()), ("effort", {"reasoning_effort"})])
def test_other_models_get_none_of_deepseeks_fields(deepcode, relay, style, fields):
    relay(thinking=style)
    deepcode.run(flags=RELAY)
    body = deepcode.run(flags=["--continue"]).exchanges[0].body
    assert body.keys() & {"thinking", "reasoning_effort"} == fields
    assert not any("reasoning_content" in message for message in body["messages"])


def test_no_other_key_or_account_is_sent(deepcode, relay, monkeypatch):
    for name in "OPENAI_API_KEY", "OPENAI_ORG_ID", "DEEPSEEK_API_KEY":
        monkeypatch.setenv(name, "not-for-this-service")
    relay(apiKeyEnv="")
    run = deepcode.run(flags=RELAY)
    headers = run.exchanges[0].headers
    assert "authorization" not in headers and "not-for-this-service" not in str(headers)
    assert run.ended.outcome == "bad_key" and "apiKeyEnv" in run.ended.text


async def test_a_missing_key_is_named_and_a_saved_one_is_used(deepcode, relay, monkeypatch):
    monkeypatch.delenv("RELAY_KEY")
    relay()
    async with deepcode.session(*RELAY) as session:
        assert "Set RELAY_KEY" in (await session.run("Hello.")).text
        await session.ctx.get(Credentials).save("provider:relay", KEY)
        assert (await session.run("Hello.")).text == DONE


def test_its_key_is_hidden_even_while_it_is_not_in_use(deepcode, relay):
    relay()
    assert KEY not in deepcode.open().get(Credentials).mask(f"Bearer {KEY}")


def test_tiers_stay_with_the_provider_in_use(deepcode, relay):
    relay(models={"big:70b": {}, "small": {"aliases": ["haiku"]}}, contextWindow=8192)
    models = deepcode.open("--model", "big:70b").get(Models)
    chosen = [models.choose(name)[:2] for name in ("haiku", "opus", "pro", "relay:new:1b")]
    assert [(provider, model.id, model.context_window) for provider, model in chosen] == [
        ("relay", "small", 8192),
        ("relay", "big:70b", 8192),
        ("deepseek", "deepseek-v4-pro", 1_048_576),
        ("relay", "new:1b", 8192),
    ]


def test_a_slip_in_a_name_sends_nothing_anywhere(deepcode, relay, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    relay(models=["qwen3"])
    run = deepcode.run(flags=["--model", "qwen"])
    assert "Choose one of qwen3" in run.ended.text and not run.exchanges


def test_a_toml_entry_may_take_deepseeks_place(deepcode, relay):
    text = f"""default_model = "deepseek"
[[providers]]
name = "deepseek"
kind = "openai"
base_url = "{deepcode.api.url}"
models = ["deepseek-v4-flash", "deepseek-v4-pro"]
default = "deepseek-v4-pro"
api_key_env = "RELAY_KEY"
context_window = 1000000
"""
    deepcode.write("~/.deepcode/settings.toml", text)
    run = deepcode.run()
    assert (run.ended.text, run.notices) == (DONE, [])
    assert run.exchanges[0].body["model"] == "deepseek-v4-pro"


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"name": "a:b"}, ".name must be"),
        ({"baseURL": "localhost:11434"}, ".baseURL must be"),
        ({"apiKeyEnv": KEY}, ".apiKeyEnv must be the name of a variable"),
        ({"models": []}, ".models must be"),
        ({"default": "absent"}, ".default must be"),
        ({"kind": "anthropic"}, ".kind must be"),
        ({"headers": {"A": "b\r\nC: d"}}, ".headers must be"),
        ({"contextWindow": 0}, ".contextWindow must be"),
        ({"modles": []}, "Did you mean models?"),
    ],
)
def test_a_wrong_entry_stops_the_run_and_is_named(deepcode, relay, changes, said):
    relay(**changes)
    with pytest.raises(DeepCodeError, match=r"settings.json: providers\[0\]") as caught:
        deepcode.run()
    assert said in str(caught.value) and KEY not in str(caught.value)
