"""What the agent changes, by any means, comes back byte for byte; what others change stays."""

import asyncio
import os
import signal
import sqlite3
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deepcode_builtin.checkpoints import camera, scope, store, tree
from deepcode_builtin.checkpoints.watching import Watcher
from deepcode_sdk import DeepCodeError, Effect, tool
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.protocol import Cancel, Notice, Shown
from deepcode_sdk.testing import call

BYPASS = "--permission-mode", "bypassPermissions"


def picture(root):
    """All that a restore must bring back."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            found[path] = mode, os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[path] = mode, file.read()
    return found


class Bench:
    """One open session, whose commands run outside the sandbox, where they start sooner."""

    def __init__(self, deepcode, **values):
        deepcode.settings(sandbox={"enabled": False}, **values)
        self.deepcode, self.wait = deepcode, deepcode._runner.run
        self.ctx = deepcode.open(*BYPASS)
        self.service = self.ctx.get(Checkpoints)
        self.place = self.service.recorder.camera.place

    def call(self, name, **arguments):
        result = self.deepcode.call(name, **arguments)
        assert not result.is_error, result.text

    def bash(self, command):
        self.call("Bash", command=command)

    def script(self, text):
        """Only a scan can tell what this does."""
        self.bash(f"sh {self.deepcode.write('~/script.sh', text)}")

    def restore(self, point=0, **options):
        return self.wait(self.service.restore(point, **options))

    def preview(self):
        return self.wait(self.service.preview())

    def collect(self):
        (self.place / "lock").write_bytes(b"")
        self.service.recorder.camera.collect()

    def sql(self, query):
        with closing(sqlite3.connect(self.place / store.FILE)) as database, database:
            return database.execute(query).fetchall()

    @property
    def notices(self):
        return [event.text for event in self.deepcode.events if isinstance(event, Notice)]


def watchable():
    with suppress(OSError):
        Watcher(os.path.realpath(tempfile.gettempdir())).close()
        return True
    return False


def names(changes):
    return [change.path.name for change in changes]


def populate(deepcode):
    deepcode.write("a.txt", "red\r\nred")
    deepcode.write("run.sh", "#!/bin/sh\n").chmod(0o751)
    deepcode.write("src/库存.py", "# 库存\nn = 1\n".encode("gbk"))
    deepcode.write("src/deep/data.bin", bytes(range(256)))
    deepcode.write("src/empty", "")
    deepcode.write("gen.sh", "mkdir -p out/x; for n in 1 2 3; do echo $n > out/x/$n; done\n")
    deepcode.write(".env", "MODE=test\n").chmod(0o600)
    deepcode.write(".gitignore", ".env\n")
    deepcode.path("link").symlink_to("a.txt")
    deepcode.path("hollow").mkdir(0o750)


COMMANDS = [
    "sed -i.bak s/red/blue/ a.txt",
    "rm run.sh link",
    "mv src lib",
    "sh gen.sh",
    "rm -r src hollow; echo file > src",
    "rm a.txt; mkdir a.txt; echo inner > a.txt/b",
    "mv src moved; ln -s moved src",
    "rm link; ln -s nowhere link",
    "echo more >> link",
    "chmod -R a-w src; chmod 600 run.sh",
    "sh -c 'echo MODE=live > .env'",
    "cp -p a.txt stamp; printf 'RED\\r\\nRED' > a.txt; touch -r stamp a.txt; rm stamp",
    "mkdir -p new/__pycache__; touch new/m.py new/__pycache__/m.pyc",
    "touch 'odd\nname' ' -x'",
]


@pytest.mark.parametrize("how", [Bench.bash, Bench.script])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_taken_back_and_so_is_the_restore(deepcode, command, how):
    populate(deepcode)
    bench, before = Bench(deepcode), picture(deepcode.project)
    how(bench, command)
    after = {k: v for k, v in picture(deepcode.project).items() if "__pycache__" not in k}
    assert after != before
    restored = bench.restore()
    assert picture(deepcode.project) == before and not restored.left
    assert not bench.restore(restored.undo).left
    assert picture(deepcode.project) == after


@pytest.mark.parametrize("watched_from", [0, 1_000])
def test_any_run_of_commands_can_go_back_to_any_point(deepcode, monkeypatch, watched_from):
    monkeypatch.setattr(camera, "WATCHED_ENTRIES", watched_from)
    populate(deepcode)
    bench = Bench(deepcode)

    @settings(max_examples=6, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(COMMANDS[:9]), min_size=3, max_size=4), st.randoms())
    def check(commands, random):
        pictures = {bench.service.point(): picture(deepcode.project)}
        for command in commands:
            bench.script(f"{command}; echo $$ >> src/deep/data.bin; true")
            pictures[bench.service.point()] = picture(deepcode.project)
        for point in [*random.sample(list(pictures), len(pictures)), min(pictures)]:
            assert not bench.restore(point).left
            assert picture(deepcode.project) == pictures[point]

    check()


def test_edit_and_write_are_taken_back_in_the_sandbox_too(deepcode):
    populate(deepcode)
    before = picture(deepcode.project)
    deepcode.run(
        call("Read", file_path="src/库存.py"),
        call("Read", file_path="link"),
        call("Edit", file_path="src/库存.py", old_string="1", new_string="2"),
        call("Write", file_path="link", content="new"),
        call("Write", file_path="x/y/z.py", content="z"),
        call("Bash", command="rm run.sh"),
        flags=BYPASS,
    )
    run = deepcode.run(prompt="/diff", flags=["-c"])
    (shown,) = run.of(Shown)
    headers = [line[4:] for line in shown.display.text.splitlines() if line[:4] == "+++ "]
    assert headers == ["a.txt", "/dev/null", "src/库存.py", "x/y/z.py"]
    assert " # 库存\n-n = 1\n+n = 2\n" in shown.display.text
    ctx = deepcode.open("-c")
    deepcode._runner.run(ctx.get(Checkpoints).restore(0))
    assert picture(deepcode.project) == before
    assert "- src/库存.py: restored" in ctx.log.messages[-1].text


def test_a_project_that_was_removed_whole_comes_back(deepcode):
    populate(deepcode)
    bench, before = Bench(deepcode), picture(deepcode.project)
    bench.script(f"rm -r {deepcode.project}")
    assert not bench.restore().left and picture(deepcode.project) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_a_name_that_is_not_utf_8_survives_a_restart(deepcode):
    path = deepcode.write(os.fsdecode("库存".encode("gbk")), "old")
    deepcode.run(call("Bash", command="rm ./*"), flags=BYPASS)
    assert not path.exists()
    assert (
        "Restored:" in deepcode.run(prompt="/rewind 1 both", flags=["-c"]).of(Shown)[0].display.text
    )
    assert path.read_text() == "old"


def test_the_users_work_stays_and_shared_files_are_flagged(deepcode):
    for name in "a", "b", "between", "after":
        deepcode.write(name, "old\n")
    bench = Bench(deepcode)
    bench.script("for f in a between after; do echo agent >> $f; done; mkdir made")
    for name in "b", "c", "between", "made/mine":
        deepcode.write(name, "user\n")
    bench.bash("echo agent >> between")
    deepcode.write("after", "user\n")
    restored = bench.restore()
    assert names(restored.done) == ["a"] and names(restored.left) == ["after", "between", "made"]
    assert "between: also changed by you" in restored.report
    assert "made: it holds other files" in restored.report
    texts = [deepcode.path(name).read_text() for name in ("a", "b", "c", "between", "after")]
    assert texts == ["old\n", "user\n", "user\n", "user\nagent\n", "user\n"]
    forced = bench.restore(overwrite=[deepcode.path("after")])
    assert deepcode.path("after").read_text() == "old\n"
    bench.restore(forced.undo)
    assert deepcode.path("after").read_text() == "user\n"


def test_nothing_is_written_through_a_link_that_has_appeared(deepcode):
    deepcode.write("d/a", "old")
    deepcode.write("b", "old")
    bench = Bench(deepcode)
    bench.bash("echo new | tee d/a b d/added")
    for name in "a", "b", "added":
        deepcode.write(f"~/elsewhere/{name}", "new\n")
    deepcode.path("d").rename(deepcode.path("~/moved"))
    deepcode.path("d").symlink_to(deepcode.path("~/elsewhere"))
    deepcode.path("b").unlink()
    deepcode.path("b").symlink_to(deepcode.path("~/elsewhere/b"))
    before = picture(deepcode.path("~/elsewhere"))
    restored = bench.restore(overwrite=[change.path for change in bench.preview().changes])
    assert picture(deepcode.path("~/elsewhere")) == before
    assert deepcode.path("b").read_text() == "old" and "is a symbolic link now" in restored.report


def test_named_files_are_covered_outside_the_project_and_in_ignored_folders(deepcode):
    deepcode.write(".gitignore", "build/\n")
    named = [deepcode.write(name, "old") for name in ("build/a", "~/notes")]
    deepcode.write("build/b", "old")
    bench = Bench(deepcode)
    bench.bash("echo new > build/a; echo new >> ~/notes")
    bench.script("rm build/b")
    report = bench.restore().report
    assert [path.read_text() for path in named] == ["old", "old"]
    assert "Something changed in the ignored folder build" in report


@pytest.mark.parametrize(("first", "second"), [("build", ""), ("", "build")])
def test_a_change_of_ignore_rules_adds_and_removes_no_files(deepcode, first, second):
    deepcode.write(".gitignore", first)
    deepcode.write("build/precious", "old")
    bench = Bench(deepcode)
    bench.bash(f"echo {second} > .gitignore")
    assert names(bench.preview().changes) == [".gitignore"]


@pytest.mark.parametrize(
    ("rules", "covered"),
    [
        ("a/", set()),
        ("/b", {"a", "a/b", "a/c"}),
        ("b", {"a", "a/c"}),
        ("a/*\n!a/c", {"a", "a/c"}),
        ("*\n!*/", {"a", "a/b", "a/c"}),
        ("\ufeff**/c\r\n# b\r\n!\r\n[\r\nx\\", {"a", "a/b"}),
    ],
)
def test_folders_are_ignored_as_git_ignores_them(deepcode, rules, covered):
    deepcode.write(".gitignore", rules)
    for folder in "a/b", "a/c", "node_modules":
        deepcode.path(folder).mkdir(parents=True)
    bench = Bench(deepcode)
    bench.script("for d in a a/b a/c node_modules; do touch $d/f; done")
    found = {str(path.parent.relative_to(deepcode.project)) for path in bench.service.touched()}
    assert found == covered


def test_the_users_repository_is_left_alone(deepcode):
    deepcode.write("a", "old\r\n")
    deepcode.write(".gitattributes", "* text eol=lf\n")
    subprocess.run(["git", "init", "-q"], cwd=deepcode.project, check=True)
    bench, before = Bench(deepcode), picture(deepcode.project)
    bench.bash("echo new > a")
    bench.restore()
    assert picture(deepcode.project) == before
    bench.bash("git add a")
    assert "commits, branches and index are not rewound" in bench.restore().report


@pytest.mark.parametrize("name", ["a\0b", "x" * 5000, "loop/a", "/dev/null"], ids=len)
def test_a_name_that_cannot_be_a_file_is_left_to_the_tool(deepcode, name):
    deepcode.path("loop").symlink_to("loop")
    bench = Bench(deepcode)
    written = deepcode.call("Write", file_path=name, content="a")
    echoed = deepcode.call("Bash", command=f"echo a > '{name}'")
    assert "checkpoints" not in written.text + echoed.text
    assert not bench.notices and not bench.preview().changes


def test_reading_takes_no_checkpoint(deepcode):
    deepcode.write("a", "text")
    bench = Bench(deepcode)
    bench.bash("ls -l; cat a | grep t")
    bench.call("Read", file_path="a")
    assert not bench.place.exists()


@pytest.mark.parametrize("flags", [("--no-session-persistence",), ("--settings", "off.json")])
def test_checkpoints_can_be_off(deepcode, flags, monkeypatch):
    monkeypatch.chdir(deepcode.write("off.json", '{"checkpoints": {"enabled": false}}').parent)
    ctx = deepcode.open(*BYPASS, *flags)
    deepcode.call("Write", file_path="a", content="a")
    assert "Checkpoints are off" in deepcode._runner.run(ctx.get(Checkpoints).restore(0)).report
    assert deepcode.path("a").exists() and not list(deepcode.home.rglob("checkpoints"))


def test_what_is_too_large_or_hidden_is_named_and_not_copied(deepcode):
    os.truncate(deepcode.write("huge", ""), 5_000_000_000)
    deepcode.write("hidden", "old")
    deepcode.write(".deepcodeignore", "hidden\n")
    bench = Bench(deepcode, checkpoints={"maxFileMB": 1})
    grow = "dd if=/dev/zero bs=1 count=1"
    bench.script(f"echo x | tee -a huge hidden; {grow} of=vast seek=200000000")
    bench.script(f"{grow} of=big seek=2000000")
    restored = bench.restore()
    assert names(restored.done) == ["big"]
    assert "huge: it was too large" in restored.report
    assert "hidden: your rules hide it" in restored.report
    assert "vast: no copy of it can be kept" in restored.report
    assert (bench.place / store.FILE).stat().st_size < 100_000
    assert stat.S_IMODE((bench.place / store.FILE).stat().st_mode) == 0o600


def test_a_home_folder_is_not_scanned(deepcode):
    deepcode.project = deepcode.home
    deepcode.write("a", "old")
    bench = Bench(deepcode)
    bench.bash("echo new > a")
    bench.script("touch b")
    restored = bench.restore()
    assert names(restored.done) == ["a"] and "it is a home or root folder" in restored.report
    assert not bench.sql("SELECT * FROM heads")


def test_too_many_files_cost_one_warning(deepcode):
    populate(deepcode)
    bench = Bench(deepcode, checkpoints={"maxFiles": 5})
    bench.bash("sh gen.sh")
    bench.bash("rm a.txt")
    (warning,) = bench.notices
    restored = bench.restore()
    assert "it has too many" in warning and "it has too many" in restored.report
    assert names(restored.done) == ["a.txt"]


def test_what_there_was_no_time_for_is_named_and_caught_up_on(deepcode, monkeypatch):
    deepcode.write("a", "old")
    deepcode.write("b", "old")
    monkeypatch.setattr(scope, "COPY_SECONDS", -1)
    bench = Bench(deepcode)
    bench.script("rm a")
    bench.wait(asyncio.wait([bench.service.recorder._warming]))
    bench.script("rm b")
    restored = bench.restore()
    assert names(restored.done) == ["b"] and "a: there had been no time" in restored.report


def test_a_destructive_command_waits_for_the_copy(deepcode, monkeypatch):
    deepcode.write("folder/a", "old")
    monkeypatch.setattr(scope, "COPY_SECONDS", -1)
    bench = Bench(deepcode)
    bench.bash("rm -rf folder")
    assert names(bench.restore().done) == ["folder", "a"]


def test_a_scan_that_is_too_slow_is_given_up(deepcode, monkeypatch):
    monkeypatch.setattr(tree, "WALK_SECONDS", -100)
    bench = Bench(deepcode)
    bench.script("touch a")
    assert "too slow to scan" in bench.notices[0]


def test_an_unchanged_file_is_not_read_again(deepcode, monkeypatch):
    populate(deepcode)
    later = time.time_ns() + 10**10
    monkeypatch.setattr(tree.time, "time_ns", lambda: later)
    Bench(deepcode).bash("touch first")
    bench, read = Bench(deepcode), []
    monkeypatch.setattr(bench.service.recorder.camera._rules, "readable", read.append)
    bench.bash("sh -c true")
    assert read == []


@pytest.mark.skipif(not watchable(), reason="needs inotify and a local disk")
@pytest.mark.parametrize(
    "command",
    [
        "echo new >> a/b/c/f",
        "mkdir -p a/b/new/inner; touch a/b/new/inner/f",
        "mv a/b spare; mv x/y a/b; mv spare x/y",
        "rm -r a/b; mkdir -p a/b/c; echo new > a/b/c/f",
        "chmod 700 a/b/c",
        "echo > .gitignore",
    ],
)
def test_a_watcher_spares_quiet_folders_and_misses_nothing(deepcode, monkeypatch, command):
    for name in "a/b/c/f", "x/y/c/f", "z/kept/f":
        deepcode.write(name, name)
    deepcode.write(".gitignore", "kept")
    monkeypatch.setattr(camera, "WATCHED_ENTRIES", 0)
    bench, listed, real = Bench(deepcode), [], tree.Scan._list
    bench.script("true")
    monkeypatch.setattr(tree.Scan, "_list", lambda *a: listed.append(a[1]) or real(*a))
    bench.script("true")
    assert set(listed) == {str(deepcode.project)}
    deepcode.write("a/b/c/f", "the user's")
    before = picture(deepcode.project)
    bench.script(command)
    bench.script("for f in a/b/c/f z/kept/f; do grep -q kept .gitignore || echo new > $f; done")
    bench.script("echo later >> a/b/c/f")
    assert not bench.restore().left and picture(deepcode.project) == before


@pytest.mark.parametrize("damage", ["garbage", "newer"])
def test_a_broken_store_is_a_warning(deepcode, damage):
    bench = Bench(deepcode)
    bench.bash("touch a")
    if damage == "newer":
        bench.sql("PRAGMA user_version = 2")
    else:
        (bench.place / store.FILE).write_bytes(b"garbage" * 1000)
    bench.bash("touch b")
    bench.call("Write", file_path="c", content="c")
    (warning,) = bench.notices
    assert str(bench.place) in warning and ("format 2" in warning) == (damage == "newer")
    with pytest.raises(DeepCodeError):
        bench.restore()
    (bench.place / store.FILE).unlink()
    assert "A checkpoint could not be taken" in bench.restore().report
    assert sorted(os.listdir(deepcode.project)) == ["b", "c"]


def test_damaged_content_is_never_restored(deepcode):
    deepcode.write("a", "old")
    bench = Bench(deepcode)
    bench.bash("echo new > a")
    bench.sql("UPDATE blobs SET data = x'789c4b040000620062'")  # the letter a
    assert "a: its copy has expired or is damaged" in bench.restore().report
    assert os.listdir(deepcode.project) == ["a"] and deepcode.path("a").read_text() == "new\n"


def test_collection_spares_the_latest_scan_and_waits_for_open_calls(deepcode):
    deepcode.write("a", "old")
    deepcode.write("b", "old b")
    bench = Bench(deepcode)
    bench.bash("echo new > a")
    bench.sql("UPDATE blobs SET expires = 0")
    with store.hold(bench.place):
        bench.collect()
    assert not bench.preview().changes[0].obstacle
    bench.collect()
    bench.script("rm b")
    restored = bench.restore()
    assert names(restored.done) == ["b"] and "a: its copy has expired" in restored.report


def test_the_store_stays_within_its_limit_and_idle_ones_go(deepcode):
    idle = deepcode.write(f"~/.deepcode/projects/idle/checkpoints/{store.FILE}", "")
    os.utime(idle, (0, 0))
    bench = Bench(deepcode, checkpoints={"maxStoreMB": 1})
    for _ in range(8):
        bench.bash("head -c 200000 /dev/urandom > noise")
        assert (bench.place / store.FILE).stat().st_size <= 1_000_000
    assert not idle.exists()
    assert names(bench.restore(7).done) == ["noise"]


def test_each_file_has_a_history(deepcode):
    path, bench = deepcode.path("a"), Bench(deepcode)
    bench.call("Write", file_path="a", content="one")
    bench.bash("touch b")
    bench.bash("printf two > a")
    bench.restore(1, only=[path])
    versions = [(version.point, version.tool) for version in bench.service.history(path)]
    assert versions == [(0, "Write"), (2, "Bash"), (3, "rewind")] and deepcode.path("b").exists()
    contents = [bench.wait(bench.service.content(path, point)) for point in range(5)]
    assert contents == [None, b"one", b"one", b"two", b"one"]
    with pytest.raises(DeepCodeError, match="no checkpoint for the message"):
        bench.service.point("unknown")


def test_sub_agents_that_overlap_are_recorded_once_in_the_root(deepcode):
    both = asyncio.Barrier(2)

    @tool(effects=[Effect("unknown")])
    async def scribble(ctx, name: str) -> str:
        """Write a file while another call is open."""
        await both.wait()
        (ctx.project / name).write_text(name)
        with pytest.raises(DeepCodeError, match="still changing files"):
            await ctx.get(Checkpoints).restore(0)
        await both.wait()
        return "done"

    async def child(name):
        async with bench.ctx.spawn() as session:
            return (await session.ctx.call("scribble", {"name": name})).text

    async def children():
        return await asyncio.gather(child("a"), child("b"))

    deepcode.add(scribble)
    bench = Bench(deepcode)
    assert bench.wait(children()) == ["done", "done"]
    bench.script("touch c")
    assert bench.service.point() == 2 and names(bench.restore().done) == ["a", "b", "c"]


def test_a_cancelled_call_belongs_to_its_own_turn(deepcode):
    @tool(effects=[Effect("unknown")])
    async def stall(ctx) -> str:
        """Write a file, and wait to be stopped."""
        (ctx.project / "half").write_text("half")
        session.send(Cancel())
        return await asyncio.Future()

    async def work():
        async with session:
            assert (await session.run("One.")).outcome == "cancelled"
            await session.run("Two.")
            service, second = session.ctx.get(Checkpoints), session.ctx.log.messages[-2]
            assert second.text == "Two." and service.point(second.id) == 1
            assert names((await service.restore(0)).done) == ["half"]

    deepcode.add(stall)
    deepcode.replies[:] = [call("stall")]
    session = deepcode.session(*BYPASS)
    asyncio.run(work())


def test_a_call_that_the_process_died_in_is_recovered_and_flagged(deepcode):
    path = deepcode.write("a", "old")
    deepcode.write("slow.sh", "rm a; sleep 60")
    deepcode.replies[:] = [call("Bash", command="sh slow.sh")]
    with deepcode.start("-p", "Go.", *BYPASS) as process:
        while path.exists() and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    service, wait = deepcode.open("-c").get(Checkpoints), deepcode._runner.run
    assert "a: changed during or after a call that never" in wait(service.restore(0)).report
    wait(service.restore(0, [path]))
    assert path.read_text() == "old"
