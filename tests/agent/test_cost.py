"""What is spent is counted once, survives a restart, is capped, and is explained."""

import asyncio
import json
import subprocess
import sys
import time
from datetime import date, timedelta
from types import SimpleNamespace

import pytest

from deepcode_builtin.cost import cache
from deepcode_builtin.cost.ledger import Entry, Ledger
from deepcode_sdk import Message, Usage
from deepcode_sdk.cost import Cost, Spend
from deepcode_sdk.protocol import Asked, Cancel, Delta, Requested, Shown
from deepcode_sdk.testing import DONE, Say, call
from deepcode_sdk.text import plain_text

LONG = " ".join(map(str, range(2_000)))
CONTINUE = ["--continue"]


def billed(usd, *, more=True):
    """A reply that costs this much at the prices of `priced`, and may ask for another step."""
    function = {"name": "Read", "arguments": json.dumps({"file_path": f"{time.time_ns()}"})}
    delta = {"tool_calls": [{"index": 0, "function": function}]} if more else {"content": DONE}
    chunk = {
        "choices": [{"delta": delta, "finish_reason": "tool_calls" if more else "stop"}],
        "usage": {"prompt_tokens": 100, "prompt_cache_hit_tokens": 75, "completion_tokens": usd},
    }
    return Say(raw=[f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"])


def priced(deepcode, **settings):
    """An output token costs $1 or ¥7 at any hour, and input is free."""
    prices = {c: {"hit": 0, "miss": 0, "output": n * 1e6} for c, n in (("usd", 1), ("cny", 7))}
    models = {"deepseek-flash": {"prices": prices}, "mystery": {}}
    deepcode.settings(models=models, **settings)


def command(deepcode, text, *flags):
    run = deepcode.run(prompt=text, flags=flags)
    return "\n".join(plain_text(shown.display) for shown in run.of(Shown)) or run.ended.text


def ledger(deepcode):
    return Ledger(deepcode.path("~/.deepcode"))


def test_totals_are_the_bill_and_survive_a_resume(deepcode):
    runs = [deepcode.run(call("Read", file_path="a")), deepcode.run(flags=CONTINUE)]
    usages = [event.usage for run in runs for event in run.of(Requested)]
    spend = deepcode.open("--continue").get(Cost).session()
    assert spend.requests == 3 and spend == ledger(deepcode).today()
    assert spend.usd == pytest.approx(sum(usage.usd for usage in usages))
    hits, tokens = (
        sum(getattr(e, n) for e in deepcode.api.log) for n in ("hit_tokens", "prompt_tokens")
    )
    assert spend.hit_rate == hits / tokens


def test_past_spend_keeps_its_price(deepcode):
    priced(deepcode)
    deepcode.run(billed(3, more=False))
    deepcode.settings()
    assert "This session: $3.00" in command(deepcode, "/cost", "--continue")


async def test_children_and_side_requests_count_once(deepcode):
    priced(deepcode)
    deepcode.replies[:] = [billed(usd, more=False) for usd in (1, 2, 4, 8)]
    async with deepcode.session() as session:
        await session.run("Go.")
        await session.ctx.complete("title", [Message("user", "A title?")])
        async with session.ctx.spawn() as child, child.ctx.spawn() as grandchild:
            await child.run("Look.")
            await grandchild.run("Look.")
            assert child.ctx.get(Cost).session().usd == 12
        await session.run("/cost")
    rows = [event for event in deepcode.events if isinstance(event, Shown)][-1].display.rows
    assert rows[1:] == (
        ("Conversation · deepseek-flash", "1", "100", "75.0%", "1", "$1.00"),
        ("Side requests · deepseek-flash", "1", "100", "75.0%", "2", "$2.00"),
        ("Sub-agents · deepseek-flash", "2", "200", "75.0%", "12", "$12.00"),
        ("Total", "4", "400", "75.0%", "15", "$15.00"),
    )
    assert ledger(deepcode).today().usd == 15


def test_a_reply_that_is_given_up_is_estimated_and_counts_against_the_cap(deepcode):
    priced(deepcode, budget={"dayUsd": 100})
    run = deepcode.run(Say("Let me see. " * 1_000))
    assert (run.ended.outcome, len(run.exchanges)) == ("limit", 1)
    streamed = "".join(delta.text for delta in run.of(Delta))
    assert ledger(deepcode).today().usd == round(0.3 * len(streamed))
    assert "Ended early (estimated)" in command(deepcode, "/cost", "--continue")


async def test_a_childs_interrupted_reply_is_counted_once_and_a_refusal_not_at_all(deepcode):
    deepcode.replies[:] = [Say("No.", status=400), Say(LONG, pace=0.01)]
    async with deepcode.session() as session, session.ctx.spawn() as child:
        await child.run("Look.")
        child.ctx.listen(lambda event: isinstance(event, Delta) and child.send(Cancel()))
        assert (await child.run("Look.")).outcome == "cancelled"
        await child.idle()
        assert session.ctx.get(Cost).session().requests == ledger(deepcode).today().requests == 1


def test_amounts_are_written_in_the_users_currency(deepcode):
    write = deepcode.open().get(Cost).format
    amounts = [write(Usage(usd=usd, cny=1)) for usd in (0, 0.00001, 0.01234, 0.5, 1234.567)]
    assert amounts == ["$0.00", "<$0.0001", "$0.0123", "$0.50", "$1,234.57"]
    assert (write(Usage(cny=2)), write(Usage())) == ("¥2.00", "unknown")
    assert write(Spend(requests=2, usd=1, no_usd=1, no_cny=1)) == "$1.00 + unknown"
    for settings, amount in [
        ({"currency": "CNY"}, "¥7.00"),
        ({"language": "Chinese"}, "¥7.00"),
        ({"language": "Chinese", "currency": "USD"}, "$1.00"),
        ({}, "$1.00"),
    ]:
        deepcode.settings(**settings)
        assert deepcode.open().get(Cost).format(Usage(usd=1, cny=7)) == amount


def test_an_unknown_price_is_not_zero_and_a_cap_says_so(deepcode):
    deepcode.settings(models={"deepseek-flash": {"prices": {}}}, budget={"sessionUsd": 1})
    run = deepcode.run(billed(5))
    assert run.notices == ["budget.sessionUsd cannot count requests whose price is unknown."]
    assert "This session: unknown" in command(deepcode, "/cost", "--continue")


@pytest.mark.parametrize(
    ("key", "limit"), [("sessionUsd", 5), ("sessionCny", 35), ("dayUsd", 5), ("dayCny", 35)]
)
def test_a_cap_warns_and_then_stops_across_restarts(deepcode, key, limit):
    priced(deepcode, budget={key: limit})
    run = deepcode.run(*(billed(2) for _ in range(9)))
    assert (run.ended.outcome, len(run.exchanges), len(run.notices)) == ("limit", 3, 1)
    assert f"raise budget.{key}" in run.ended.text
    assert not deepcode.run(flags=CONTINUE).exchanges
    assert bool(deepcode.run().exchanges) == key.startswith("session")


def test_the_flag_caps_one_run(deepcode):
    priced(deepcode)
    flag = ("--max-budget-usd", "3")
    done = deepcode.cli("-p", "Go.", *flag, replies=[billed(2) for _ in range(9)])
    assert (done.code, len(done.exchanges)) == (2, 2)
    assert "$4.00 of $3.00" in done.stderr
    assert deepcode.run(billed(1, more=False), flags=[*CONTINUE, *flag]).ended.text == DONE


def test_the_day_cap_sees_other_processes_at_once(deepcode):
    priced(deepcode, budget={"dayUsd": 5})
    first = billed(1)
    first.before = lambda: ledger(deepcode).add(Entry("/other", "m", Spend(1, usd=4)))
    assert len(deepcode.run(first).exchanges) == 1


def test_someone_who_is_there_may_raise_a_cap(deepcode):
    priced(deepcode, budget={"sessionUsd": 2})
    deepcode.answers = [
        "raise",
        (["amount"], "lots"),
        (["amount"], "3"),
        (["amount"], "$7"),
        "stop",
    ]
    run = deepcode.run(*(billed(1) for _ in range(20)))
    assert (run.ended.outcome, len(run.exchanges)) == ("limit", 7)
    assert "above $4.00" in run.of(Asked)[2].question.text


async def test_sub_agents_share_the_cap_and_one_question(deepcode):
    priced(deepcode, budget={"sessionUsd": 2})
    deepcode.answers, deepcode.replies[:] = ["stop", "raise"], [billed(3, more=False)]
    async with deepcode.session() as session:
        await session.run("Go.")
        lax = {"budget.sessionUsd": 99}
        async with session.ctx.spawn(lax) as one, session.ctx.spawn() as two:
            endings = await asyncio.gather(one.run("Look."), two.run("Look."))
        assert [ending.outcome for ending in endings] == ["limit", "limit"]
        assert deepcode.answers == ["raise"]
        deepcode.replies[:] = [billed(1, more=False)]
        assert (await session.run("Go on.")).text == DONE


def test_a_drop_names_the_change_behind_it(deepcode):
    assert deepcode.run(call("Read", file_path="a"), prompt=LONG).notices == []
    assert deepcode.run(flags=CONTINUE).notices == []
    notice = deepcode.run(flags=[*CONTINUE, "--effort", "low"]).notices[-1]
    assert "fell to 0% because of a change of effort" in notice and "cost: $0.00" in notice
    assert deepcode.run(flags=CONTINUE).notices == []
    assert notice in command(deepcode, "/cost", "--continue")


@pytest.mark.parametrize(
    ("reason", "cause"),
    [("compact: prune", "compaction:"), ("tidying", "a rewrite of the history (tidying)")],
)
def test_a_rebase_in_an_earlier_run_is_named(deepcode, reason, cause):
    deepcode.run(prompt=LONG)
    log = deepcode.open("--continue").log
    log.rebase(reason, history=[Message("user", "Earlier."), *log.messages])
    deepcode.open()
    assert f"because of {cause}" in deepcode.run(flags=CONTINUE).notices[0]


@pytest.mark.parametrize(("hours", "cause"), [(9, "a pause of 9.0 hours"), (0, "the service")])
def test_a_drop_with_no_change_is_explained_too(deepcode, monkeypatch, hours, cause):
    deepcode.run(call("Read", file_path="a"), prompt=LONG)
    deepcode.api.cache = type(deepcode.api.cache)()
    monkeypatch.setattr(cache, "time", SimpleNamespace(time=lambda: time.time() + hours * 3600))
    assert f"because of {cause}" in deepcode.run(flags=CONTINUE).notices[0]


def day_file(deepcode, back, *records):
    lines = "".join(json.dumps({"version": 1, "model": "m", **r}) + "\n" for r in records)
    return deepcode.write(f"~/.deepcode/spend/{date.today() - timedelta(back)}.jsonl", lines)


def test_status_shows_the_balance_and_spend_by_day_and_project(deepcode):
    priced(deepcode)
    day_file(deepcode, 1, {"project": "/other\x1b[2J", "requests": 1, "miss": 100, "usd": 5})
    day_file(deepcode, 20, {"project": "/old", "requests": 1, "usd": 50})
    deepcode.run(billed(2, more=False))
    text = deepcode.cli("status").stdout
    assert "Balance: 42.00 CNY" in text and "\x1b" not in text and "/old" not in text
    assert ["Total", "2", "200", "37.5%", "2", "$7.00"] in [row.split() for row in text.split("\n")]
    data = json.loads(deepcode.cli("status", "--json", "--days", "30").stdout)
    assert [spend["usd"] for spend in data["days"].values()] == [2, 5, 50]
    assert data["projects"][str(deepcode.project)]["hit_rate"] == 0.75
    assert "$57.00" in command(deepcode, "/usage 30")
    assert "from 1 to 400" in command(deepcode, "/usage soon")


def test_usage_works_without_a_balance(deepcode):
    deepcode.api.key = "another"
    text = command(deepcode, "/usage")
    assert "Balance: unknown" in text and "refused" in text and "Nothing was spent" in text


def test_processes_share_the_ledger_without_loss(deepcode):
    source = (
        "import sys, pathlib\n"
        "from deepcode_builtin.cost.ledger import Entry, Ledger, Spend\n"
        "for _ in range(300): Ledger(pathlib.Path(sys.argv[1])).add(Entry('p', 'm', Spend(1)))"
    )
    home = deepcode.path("~/.deepcode")
    writers = [subprocess.Popen([sys.executable, "-c", source, home]) for _ in range(3)]
    reader = Ledger(home)
    while any(writer.poll() is None for writer in writers):
        reader.today()
        time.sleep(0.005)
    assert reader.today().requests == 900


def test_damage_costs_only_the_damaged_lines(deepcode):
    good = {"project": "p", "requests": 1, "usd": 1}
    bad = [{"version": 2}, {"usd": -9}, {"usd": "1"}, {"usd": float("nan")}]
    path = day_file(deepcode, 0, good, *(good | change for change in bad))
    path.write_bytes(path.read_bytes() + b'[]\n\xff\x00\n{"version":1,"proj')
    ledger(deepcode).add(Entry("p", "m", Spend(1, usd=2)))
    assert ledger(deepcode).today() == Spend(2, usd=3)


def test_old_days_are_folded_and_the_oldest_deleted(deepcode):
    line = {"project": "p", "requests": 1, "usd": 0.25}
    long = day_file(deepcode, 2, *[line] * 1_000, {"version": 2})
    oldest = day_file(deepcode, 400, line)
    ledger(deepcode).add(Entry("p", "m", Spend(1)))
    assert not oldest.exists() and len(long.read_text().splitlines()) == 2
    assert list(ledger(deepcode).recent(3).values())[1] == [Entry("p", "m", Spend(1_000, usd=250))]


def test_a_ledger_that_cannot_be_written_costs_one_warning(deepcode):
    priced(deepcode, budget={"dayUsd": 3})
    deepcode.write("~/.deepcode/spend", "")
    run = deepcode.run(*(billed(1) for _ in range(9)))
    assert sum("ledger" in notice for notice in run.notices) == 1
    assert (run.ended.outcome, len(run.exchanges)) == ("limit", 3)
