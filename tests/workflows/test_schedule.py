import asyncio
import json
import os
import plistlib
import shutil
import subprocess
import sys
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.schedule import timers_of, times
from deepcode_builtin.schedule.daemon import Daemon
from deepcode_builtin.schedule.jobs import Jobs
from deepcode_sdk import App, DeepCodeError
from deepcode_sdk.protocol import Asked, Notice, Shown, Submit
from deepcode_sdk.testing import Say, call

BYPASS = ("--permission-mode", "bypassPermissions")
NEW_YORK, SHANGHAI = "America/New_York", "Asia/Shanghai"
DURABLE = {"cron": "0 9 * * *", "durable": True, "timezone": SHANGHAI}


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.fixture
def jobs(deepcode, monkeypatch):
    monkeypatch.chdir(deepcode.project)
    monkeypatch.setenv("TZ", "UTC")
    return Jobs(deepcode.path("~/.deepcode"))


@pytest.fixture
def programs(deepcode, monkeypatch):
    """Stand-ins that record their arguments. They come first on PATH, so no real one runs."""
    calls = deepcode.write("~/calls", "")
    for name in "systemctl", "launchctl", "notify-send", "osascript":
        script = f'#!/bin/sh\necho {name} "$@" >> {calls}\n[ ! -e ~/broken ]\n'
        deepcode.write(f"~/bin/{name}", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(deepcode.path("~/bin")), prepend=os.pathsep)
    return calls.read_text


def main(*arguments):
    return App().main(arguments)


def add(jobs, *arguments):
    main("schedule", "add", *arguments)
    return list(jobs.read().values())[-1]


async def tick(now):
    """Start a daemon at this time, let it finish what is due, and stop it."""
    app, lines = App(), []
    async with app.context(app.settings()) as ctx:
        daemon = Daemon(ctx, lines.append, lambda: now)
        daemon.tick()
        daemon.tick()
        await asyncio.gather(*daemon.running.values())
    return lines


async def advance(session, seconds):
    timers = timers_of(session.ctx)
    now = timers.clock() + seconds
    timers.clock = lambda: now
    timers.tick()
    await session.idle()


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-14T00:00-05:00", "2027-03-14T03:00-04:00"),  # skipped: right after
        ("30 1 * * *", "2027-11-07T00:00-04:00", "2027-11-07T01:30-04:00"),  # repeated: once
        ("30 1 * * *", "2027-11-07T01:30-04:00", "2027-11-08T01:30-05:00"),
        ("30 1 * * *", "2027-11-07T01:10-05:00", "2027-11-08T01:30-05:00"),
        ("30 * * * *", "2027-11-07T01:30-04:00", "2027-11-07T01:30-05:00"),
        ("0 9 * * MON-fri", "2027-01-01T09:00-05:00", "2027-01-04T09:00-05:00"),
        (" @daily", "2027-01-01T09:00-05:00", "2027-01-02T00:00-05:00"),
    ],
)
def test_cron_across_changes_of_the_clocks(cron, after, expected):
    assert times.next_match(cron, NEW_YORK, at(after)) == at(expected)


def test_cron_may_be_typed_in_full_width():
    wide = "".join(chr(ord(c) + 0xFEE0) if c != " " else "\u3000" for c in "0 9,18 * * 1-5")
    assert times.next_match(wide, NEW_YORK, 1.8e9) == times.next_match(
        "0 9,18 * * 1-5", NEW_YORK, 1.8e9
    )


@given(
    st.lists(st.text("0123456789*/,-L#Wmon²", min_size=1, max_size=4) | st.just("*"), max_size=6)
)
def test_any_expression_gives_a_later_time_or_a_clear_error(fields):
    try:
        later, problem = times.next_match(" ".join(fields), NEW_YORK, 1.8e9), ""
    except DeepCodeError as error:
        later, problem = 0, str(error)
    assert later > 1.8e9 or "no usable cron expression" in problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5m check it", (300, "check it")),
        ("every 2 hours: check it", (7200, "check it")),
        ("check it every 90s", (90, "check it")),
        ("每5分钟检查部署", (300, "检查部署")),
        ("3 dogs need names", (None, "3 dogs need names")),
    ],
)
def test_intervals(text, expected):
    assert times.split_interval(text) == expected


async def test_a_loop_repeats_until_it_is_stopped(deepcode):
    deepcode.answers = []
    deepcode.write("~/.deepcode/commands/look.md", "Look at $ARGUMENTS.")
    async with deepcode.session() as session:
        await session.run("/loop 5m /look the build")
        for seconds, requests in (0, 1), (299, 1), (1, 2), (3_000, 3), (1, 3):
            await advance(session, seconds)
            assert len(deepcode.api.log) == requests
        assert "Look at the build." in deepcode.api.log[-1].news
        await session.run("/loop stop")
        await advance(session, 600)
    assert len(deepcode.api.log) == 3


@pytest.mark.parametrize("text", ["/mode bypassPermissions", "!touch ran"])
async def test_what_the_model_schedules_is_no_command_and_not_the_users(deepcode, text):
    deepcode.answers = []
    deepcode.replies[:] = [call("CronCreate", cron="* * * * *", prompt=text, recurring=False)]
    async with deepcode.session() as session:
        await session.run("Go.")
        await advance(session, 61)
        await advance(session, 61)
        (told,) = [m for m in session.ctx.log.messages if m.role == "user" and text in m.text]
        assert told.source == "reminder"
        assert session.ctx.settings["permissions.defaultMode"] == "default"
    assert not deepcode.path("ran").exists()


async def test_a_wakeup_waits_for_the_turn_survives_a_restart_and_reaches_stop_hooks(deepcode):
    stop = [{"hooks": [{"type": "command", "command": "cat > ~/stop"}]}]
    deepcode.settings(hooks={"Stop": stop})
    deepcode.answers = []
    deepcode.replies[:] = [call("ScheduleWakeup", delaySeconds=1, prompt="See CI.")]
    async with deepcode.session() as session:
        await session.run("/loop watch CI")
    (cron,) = json.loads(deepcode.path("~/stop").read_text())["session_crons"]
    assert cron == {"id": "wakeup", "schedule": "1m", "recurring": False, "prompt": "See CI."}
    async with deepcode.session("-c") as session:
        session.send(Submit("Something else."))
        await advance(session, 61)
        assert "See CI." not in deepcode.api.log[-1].news
        await advance(session, 0)
        assert "See CI." in deepcode.api.log[-1].news


async def test_loops_stop_when_nobody_has_been_there_for_a_week(deepcode):
    deepcode.answers = []
    async with deepcode.session() as session:
        await session.run("/loop 1h Look.")
        await advance(session, 8 * 86_400)
        assert not timers_of(session.ctx).all
    assert not deepcode.api.log
    assert any("7 days" in event.text for event in deepcode.events if isinstance(event, Notice))


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "0 0 30 2 *", "durable": True}, "bad day-of-month"),
        ({"timezone": "../Mars"}, "no time zone"),
        ({"prompt": " "}, "Give a prompt"),
        ({"offPeak": True}, "needs durable"),
        ({"durable": True, "budgetUsd": 0}, "above 0"),
        ({}, "cannot be woken"),
    ],
)
def test_bad_requests(deepcode, jobs, arguments, problem):
    result = deepcode.call("CronCreate", **{"cron": "* * * * *", "prompt": "Go.", **arguments})
    assert problem in result.text
    assert not jobs.path.exists()


def test_a_job_needs_the_user_even_in_bypass_mode(deepcode, jobs):
    flags = [*BYPASS, "--allowedTools", "CronCreate"]
    assert deepcode.run(call("CronCreate", prompt="Go.", **DURABLE), flags=flags).results[0].denied
    assert not jobs.path.exists()


def test_an_approved_job_runs_with_the_rights_that_it_was_made_with(deepcode, jobs, programs):
    deepcode.answers = ["yes", "yes"]
    wish = {"prompt": "/mode bypassPermissions", "allowedTools": "Edit(ok*)", **DURABLE}
    made = deepcode.run(call("CronCreate", **wish), prompt="/schedule daily at nine")
    approval, offer = (asked.question.text for asked in made.of(Asked))
    assert "Mode: default\nAllowed: Edit(ok*)\nLimits of a run: $1, 120 min" in approval
    assert "Install it" in offer
    assert "enable --now" in programs() or "bootstrap" in programs()
    wider = {"allow": ["Edit"], "defaultMode": "bypassPermissions", "deny": ["Edit(ok2)"]}
    deepcode.settings(permissions=wider)
    deepcode.replies[:] = [call("Write", file_path=n, content="") for n in ("ok", "ok2", "other")]
    (job,) = jobs.read().values()
    assert main("schedule", "run", job.id) == 3
    assert os.listdir(deepcode.project) == ["ok"]
    assert "no message from the user" in deepcode.api.log[-4].news
    assert "lacked the right to use Write" in jobs.find(job.id).last.text
    assert job.id in deepcode.run(prompt="/schedule").of(Shown)[0].display.rows[1]
    assert deepcode.call("CronDelete", id=job.id).text == f"Removed {job.id}."
    assert not jobs.read()


@pytest.mark.parametrize(
    "limit",
    [("--max-budget-usd", "0.0000001"), ("--settings", '{"schedule.timeoutMinutes": 0.001}')],
)
def test_a_run_stops_at_its_limits(deepcode, jobs, programs, limit):
    job = add(jobs, *limit, "Go.")
    deepcode.replies[:] = [Say(calls=[("Glob", {"pattern": "*"})], pace=0.02)]
    assert main("schedule", "run", job.id) == 2
    assert jobs.find(job.id).last.outcome == "limit"


def test_a_job_in_a_worktree_says_where_its_changes_are(deepcode, jobs):
    identity = "-c user.name=T -c user.email=t@example.com"
    script = f"git init -q && git {identity} commit -qm First --allow-empty"
    subprocess.run(script, shell=True, check=True)
    job = add(jobs, "-w", "nightly", "--mode", "acceptEdits", "--notify", "silent", "Go.")
    deepcode.replies[:] = [call("Write", file_path="report", content="1")]
    assert main("schedule", "run", job.id) == 0
    assert "git merge worktree-nightly" in jobs.find(job.id).last.text
    assert not deepcode.path("report").exists()


async def test_the_daemon_fires_once_across_restarts(deepcode, jobs, programs):
    flags = "--cron", "0 9 * * *", "--timezone", SHANGHAI, "--mode", "acceptEdits"
    job = await asyncio.to_thread(add, jobs, *flags, "Write the report.")
    deepcode.replies[:] = [call("Write", file_path="report", content="1"), Say("It is written.")]
    assert await tick(job.due - 1) == []
    assert await tick(job.due) == [f"{job.id}: started", f"{job.id}: done"]
    assert await tick(job.due) == await tick(job.due + 3_600) == await tick(job.due - 60) == []
    assert deepcode.path("report").exists()
    assert f"{job.id}: It is written." in programs()
    assert len(await tick(job.due + 5.5 * 86_400)) == 2  # five missed runs become one
    assert jobs.find(job.id).due == job.due + 6 * 86_400
    assert len(deepcode.api.log) == 3


async def test_a_job_never_overlaps_itself(deepcode, jobs):
    job = await asyncio.to_thread(add, jobs, "--cron", "* * * * *", "Go.")
    with jobs.holding(job.id):
        (line,) = await tick(job.due)
    assert "skipped" in line
    assert await tick(job.due) == []
    assert not deepcode.api.log


async def test_a_run_that_cannot_start_is_reported(deepcode, jobs, programs):
    (gone := deepcode.path("gone")).mkdir()
    job = await asyncio.to_thread(add, jobs, "--workspace", str(gone), "Go.")
    gone.rmdir()
    await tick(job.due)
    assert "is not a folder" in jobs.find(job.id).last.text
    assert "is not a folder" in programs()


async def test_off_peak_follows_the_providers_tariff(deepcode, jobs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: at("2026-12-21T09:30+08:00"))
        job = await asyncio.to_thread(add, jobs, "--off-peak", "Go.")
    assert job.due == at("2026-12-21T12:00+08:00")
    assert await tick(at("2026-12-21T15:00+08:00")) == []  # late, and at peak again
    assert datetime.fromtimestamp(jobs.find(job.id).due, ZoneInfo(SHANGHAI)).hour == 18


@pytest.mark.parametrize(
    ("policy", "count"), [("silent", 0), ("notify-on-result", 1), ("notify-always", 2)]
)
def test_notification_policies(deepcode, jobs, programs, policy, count):
    assert main("schedule", "run", add(jobs, "--notify", policy, "Go.").id) == 0
    assert len(programs().splitlines()) == count


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"version": 2, "jobs": []}', '{"version": 1, "jobs": [{}]}']
)
def test_a_damaged_file_is_left_alone(deepcode, jobs, text):
    deepcode.write("~/.deepcode/cron.json", text)
    with pytest.raises(DeepCodeError, match="damaged or from a newer"):
        add(jobs, "Go.")
    assert jobs.path.read_text() == text


def test_the_real_daemon_runs_a_job_alone_and_stops_on_a_signal(deepcode, jobs):
    job = add(jobs, "--notify", "silent", "Go.")
    with deepcode.start("daemon") as daemon:
        try:
            lines = [daemon.stdout.readline().decode() for _ in range(3)]
            assert main("daemon", "status") == 0
            assert "running already" in deepcode.cli("daemon").stderr
        finally:
            daemon.terminate()
    assert (lines[2].endswith(f"{job.id}: done\n"), daemon.returncode) == (True, 0)


def test_installing_with_systemd(deepcode, jobs, programs, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("DEEPCODE_HOME", str(deepcode.path('~/a "b" 100%')))
    main("daemon", "install")
    unit = deepcode.path("~/.config/systemd/user/deepcode.service")
    assert 'a \\"b\\" 100%%"' in unit.read_text()
    assert os.environ["DEEPSEEK_API_KEY"] not in unit.read_text()
    if shutil.which("systemd-analyze"):
        checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True)
        assert (checked.returncode, b"deepcode.service" in checked.stderr) == (0, False)
    main("daemon", "uninstall")
    verbs = [line.split()[2] for line in programs().splitlines()]
    assert (verbs, unit.exists()) == (["daemon-reload", "enable", "disable"], False)
    deepcode.write("~/broken", "")
    with pytest.raises(DeepCodeError, match="was not installed"):
        main("daemon", "install")
    assert not unit.exists()


def test_installing_with_launchd(deepcode, jobs, programs, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    main("daemon", "install")
    (path,) = deepcode.path("~/Library/LaunchAgents").iterdir()
    assert plistlib.loads(path.read_bytes())["ProgramArguments"][-2:] == ["deepcode", "daemon"]
    main("daemon", "uninstall")
    assert [line.split()[1] for line in programs().splitlines()] == ["bootstrap", "bootout"]


def test_the_model_has_a_skill_for_each_command(deepcode):
    run = deepcode.run(call("Skill", skill="loop"), call("Skill", skill="schedule"))
    assert "- loop: " in run.exchanges[0].prompt and "- schedule: " in run.exchanges[0].prompt
    assert "ScheduleWakeup" in run.told[0] and "durable: true" in run.told[1]
    assert "no command /skill:loop" in deepcode.run(prompt="/skill:loop x").ended.text
