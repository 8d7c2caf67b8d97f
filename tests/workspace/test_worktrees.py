import asyncio
import os
import re
import subprocess

import pytest

from deepcode_sdk import DeepCodeError, tool
from deepcode_sdk.protocol import Shown, Switch
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.testing import Say, call
from deepcode_sdk.worktrees import Worktrees

BYPASS = ("--permission-mode", "bypassPermissions")
EDITS = ("--permission-mode", "acceptEdits")


def git(folder, *arguments):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(deepcode, files):
    for name, text in files.items():
        deepcode.write(name, text)
    git(deepcode.project, "add", "-A")
    git(deepcode.project, "commit", "-qm", "Work")


@pytest.fixture
def repo(deepcode):
    git(deepcode.project, "init", "-qb", "main")
    ignored = "node_modules/\n.env*\n*.log\n"
    commit(deepcode, {"src/a.py": "a = 1\n", "lib/b.py": "b = 1\n", ".gitignore": ignored})
    return deepcode.project


def tree(repo, name="x"):
    return repo / ".deepcode/worktrees" / name


def write(path, content="new\n"):
    return call("Write", file_path=str(path), content=content)


def test_work_is_kept_on_a_branch_that_merges(deepcode, repo):
    steps = call("EnterWorktree", name="x"), write("src/新.py"), call("Glob", pattern="**/*.py")
    run = deepcode.run(*steps, call("ExitWorktree", action="remove"), write("after"), flags=EDITS)
    assert not any(result.is_error for result in run.results)
    assert f"You work in the git worktree {tree(repo)}" in run.told[0]
    assert "src/新.py" in run.results[2].text
    assert "git merge worktree-x" in run.results[3].text
    assert not tree(repo).exists()
    assert git(repo, "status", "--porcelain") == "?? after"
    git(repo, "merge", "worktree-x")
    assert (repo / "src/新.py").read_text() == "new\n"


def test_an_unchanged_worktree_leaves_nothing(deepcode, repo):
    deepcode.call("EnterWorktree", name="fix/登录")
    assert (tree(repo, "fix+登录") / "src/a.py").exists()
    assert "Nothing was changed" in deepcode.call("ExitWorktree").text
    assert git(repo, "branch", "--format=%(refname:short)") == "main"
    assert len(git(repo, "worktree", "list").splitlines()) == 1
    assert "no worktree" in deepcode.call("ExitWorktree").text


@pytest.mark.parametrize(
    ("script", "survivor"),
    [
        ("echo 1 > report.log", "report.log"),
        ("git init -q inner; echo 1 > inner/f", "inner/f"),
        ("git checkout -q --detach; echo 1 > f", "f"),
        ("echo 1 > f; touch $(git rev-parse --git-dir)/index.lock", "f"),
    ],
)
def test_what_no_commit_holds_is_never_removed(deepcode, repo, script, survivor):
    deepcode.call("EnterWorktree", name="x")
    subprocess.run(script, shell=True, cwd=tree(repo), check=True)
    assert "is kept" in deepcode.call("ExitWorktree", action="remove", discard_changes=True).text
    assert (tree(repo) / survivor).exists()


def test_a_worktree_that_another_session_uses_stays(deepcode, repo):
    deepcode.call("EnterWorktree", name="x")
    assert "Another session" in deepcode.run(flags=["-w", "x"]).notices[-1]
    assert tree(repo).exists()


def test_the_flag_commits_at_the_end_and_resuming_goes_back(deepcode, repo):
    done = deepcode.cli("-p", "Go.", "-w", "x", *EDITS, replies=[write("one")])
    assert done.code == 0
    assert "git merge worktree-x" in done.stderr
    git(repo, "worktree", "remove", str(tree(repo)))
    deepcode.run(write("two"), flags=["-c", *EDITS])
    assert git(repo, "diff", "--name-only", "main", "worktree-x") == "one\ntwo"
    assert git(repo, "status", "--porcelain") == ""


async def test_clearing_stays_in_the_worktree(deepcode, repo):
    async with deepcode.session("-w") as old:
        await old.run("/clear")
        app, settings, folder = old.ctx.app, old.ctx.settings, old.ctx.cwd
    (switch,) = (event for event in deepcode.events if isinstance(event, Switch))
    async with app.session(settings.overlay(switch.values, **switch.options)) as new:
        assert new.ctx.cwd == folder != repo


def test_a_sub_agent_is_isolated(deepcode, repo):
    task = call("Task", description="Add", prompt="Add it.", isolation="worktree")
    run = deepcode.run(task, write("n"), write(repo / "m"), flags=BYPASS)
    assert git(repo, "status", "--porcelain") == ""
    git(repo, "merge", re.search(r"git merge (\S+)", run.results[-1].text)[1])
    assert (repo / "n").exists()


async def test_background_agents_can_be_isolated_by_a_setting(deepcode, repo):
    deepcode.settings(worktree={"bgIsolation": "worktree"})
    deepcode.answers, asked = [], asyncio.Event()
    loop = asyncio.get_running_loop()
    deepcode.replies[:] = [Say("Done.", before=lambda: loop.call_soon_threadsafe(asked.set))]
    async with deepcode.session() as session:
        task = {"description": "Look", "prompt": "Look.", "run_in_background": True}
        await session.ctx.call("Task", task)
        await asyncio.wait_for(asked.wait(), 60)
    assert "You work in the git worktree" in deepcode.api.log[0].prompt


@pytest.mark.parametrize("flags", [EDITS, BYPASS, ("--allowedTools", "Edit", "Write", "Bash")])
def test_the_main_checkout_is_not_changed_unasked(deepcode, repo, flags):
    shell = call("Bash", command=f"cd {repo} && echo 2 > src/a.py")
    read = call("Read", file_path=str(repo / "src/a.py"))
    steps = write(repo / "new"), shell, call("ExitWorktree"), read
    run = deepcode.run(*steps, flags=["-w", "x", *flags])
    assert [result.denied for result in run.results] == [True, True, True, False]
    assert git(repo, "status", "--porcelain") == ""


def test_the_sandbox_follows(deepcode, repo):
    ctx = deepcode.open("-w", "x", *BYPASS)
    if deepcode._runner.run(ctx.get(Sandbox).strength()) != "strong":
        pytest.skip("no strong sandbox here")
    deepcode.write(".deepcode/worktrees/x/go.sh", f"echo 2 > {repo}/src/a.py; cat {repo}/lib/b.py")
    assert "b = 1" in deepcode.call("Bash", command="sh go.sh").text
    assert (repo / "src/a.py").read_text() == "a = 1\n"
    line = "git add -A && git -c user.name=T -c user.email=t@example.com commit -qm Mine"
    assert not deepcode.call("Bash", command=line).is_error
    assert git(repo, "log", "-1", "--format=%s", "worktree-x") == "Mine"


def test_rules_and_instructions_follow(deepcode, repo):
    files = {"CLAUDE.md": "TOP RULE", "src/CLAUDE.md": "SRC RULE", "keys/k": "secret"}
    commit(deepcode, {**files, ".deepcodeignore": "/lib/b.py"})
    rules = "--allowedTools", "Edit(/src/**)", "--disallowedTools", "Read(./keys/**)"
    reads = (call("Read", file_path=name) for name in ("keys/k", "lib/b.py", "src/a.py"))
    run = deepcode.run(write("src/n"), write("lib/n"), *reads, flags=["-w", "x", *rules])
    assert [result.denied for result in run.results] == [False, True, True, True, False]
    prompt = run.exchanges[-1].prompt
    assert (prompt.count("TOP RULE"), prompt.count("SRC RULE")) == (1, 1)


def test_checkpoints_follow(deepcode, repo):
    deepcode.run(call("Bash", command="sh -c 'echo 2 > src/a.py'"), flags=["-w", "x", *BYPASS])
    run = deepcode.run(prompt="/diff", flags=["-c"])
    assert any("+2" in shown.display.text for shown in run.of(Shown))


@pytest.mark.parametrize("flags", [(), ("-w", "x")])
def test_children_work_side_by_side_under_their_parents_rules(deepcode, repo, flags):
    async def child(ctx, name):
        async with ctx.spawn() as session:
            await session.ctx.get(Worktrees).enter()
            paths = f"src/{name}", f"lib/{name}", str(ctx.cwd / "src" / name)
            calls = [
                await session.ctx.call("Write", {"file_path": p, "content": ""}) for p in paths
            ]
            assert [result.denied for result in calls] == [False, True, True]
            return (await session.ctx.get(Worktrees).leave(keep=False)).branch

    @tool(effects=())
    async def fan(ctx):
        return " ".join(await asyncio.gather(*(child(ctx, name) for name in "pqr")))

    deepcode.add(fan)
    result = deepcode.run(call("fan"), flags=[*flags, "--allowedTools", "Edit(/src/**)"]).results[
        -1
    ]
    git(repo, "merge", "-q", "--no-edit", *result.text.split())
    assert sorted(os.listdir(repo / "src")) == ["a.py", "p", "q", "r"]


def test_links_copies_and_sparse_paths(deepcode, repo):
    commit(deepcode, {".worktreeinclude": "\ufeff# local\r\n.env* \r\n!.env.prod\r\nloose\r\n"})
    for name in "node_modules/m/i.js", ".env", "src/.env", ".env.prod", ".env.key", "loose":
        deepcode.write(name, "1")
    shape = {"symlinkDirectories": ["node_modules", "absent"], "sparsePaths": ["src/"]}
    deepcode.settings(worktree=shape, permissions={"deny": ["Read(./.env.key)"]})
    deepcode.call("EnterWorktree", name="x")
    assert {*os.listdir(tree(repo))} == {
        *(".git", ".gitignore", ".worktreeinclude", ".env", "src", "node_modules")
    }
    assert (tree(repo) / "node_modules").readlink() == repo / "node_modules"
    assert (tree(repo) / "src/.env").exists()
    assert (repo / "lib/b.py").exists()
    deepcode.call("Write", file_path="docs/new", content="1")
    deepcode.call("ExitWorktree", action="remove")
    assert git(repo, "diff", "--name-only", "main", "worktree-x") == "docs/new"
    assert not tree(repo).exists()
    assert (repo / "node_modules/m/i.js").exists()


@pytest.mark.parametrize(("base", "has"), [("head", True), ("fresh", False), ("main~1", False)])
def test_base_ref(deepcode, repo, base, has):
    git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    commit(deepcode, {"later": ""})
    deepcode.settings(worktree={"baseRef": base})
    deepcode.call("EnterWorktree", name="x")
    assert (tree(repo) / "later").exists() == has


def test_a_project_in_a_subfolder_works_in_its_copy(deepcode, repo):
    deepcode.run(write("n"), flags=["--workspace", str(repo / "src"), "-w", "x", *EDITS])
    assert git(repo, "diff", "--name-only", "main", "worktree-x") == "src/n"


def test_a_dirty_tree_is_pointed_out(deepcode, repo):
    deepcode.write("src/a.py", "a = 2\n")
    assert "uncommitted changes to src/a.py" in deepcode.call("EnterWorktree").text
    assert "already" in deepcode.call("EnterWorktree").text


@pytest.mark.parametrize(
    ("arguments", "settings", "problem"),
    [
        ({"name": "../up"}, {}, "cannot name a worktree"),
        ({"name": "-b"}, {}, "cannot name a worktree"),
        ({"baseBranch": "--help"}, {}, "There is no branch"),
        ({"path": "src"}, {}, "is no worktree"),
        ({}, {"symlinkDirectories": ["../x"]}, "must be a folder in the repository"),
        ({}, {"sparsePaths": [3]}, "must be a folder in the repository"),
    ],
)
def test_bad_input(deepcode, repo, arguments, settings, problem):
    deepcode.settings(worktree=settings)
    assert problem in deepcode.call("EnterWorktree", **arguments).text
    assert git(repo, "branch") == "* main"


def test_a_folder_that_is_no_repository_or_has_no_commit(deepcode):
    with pytest.raises(DeepCodeError, match="needs a git repository"):
        deepcode.run(flags=["-w"])
    git(deepcode.project, "init", "-q")
    assert "no commit yet" in deepcode.call("EnterWorktree").text


def test_a_repositorys_programs_do_not_run(deepcode, repo):
    ran = deepcode.home / "ran"
    for name in "post-checkout", "pre-commit", "post-commit", "reference-transaction", "monitor":
        deepcode.write(f".git/hooks/{name}", f"#!/bin/sh\ntouch {ran}\n").chmod(0o755)
    git(repo, "config", "core.fsmonitor", str(repo / ".git/hooks/monitor"))
    deepcode.run(write("n"), flags=["-w", "x", *EDITS])
    deepcode.write(".git/info/attributes", "* filter=f")
    git(repo, "config", "filter.f.smudge", f"touch {ran}; cat")
    assert "--trust" in deepcode.call("EnterWorktree").text
    assert not ran.exists()
    deepcode.run(flags=["-w", "y", "--trust"])
    assert ran.exists()


def test_the_command(deepcode, repo):
    def slash(text):
        return deepcode.run(prompt=text).of(Shown)[0].display

    assert "no worktrees" in slash("/worktree").text
    deepcode.run(write("n"), flags=["-w", "x", *EDITS])
    assert slash("/worktree").rows[1][:2] == ("x", "worktree-x")
    assert "folder was removed" in slash("/worktree remove x").text
    assert "Now in the worktree" in slash("/worktree x").text
    assert (tree(repo) / "n").exists()


def hook(deepcode, create, remove="true"):
    events = {"WorktreeCreate": create, "WorktreeRemove": remove}
    groups = {e: [{"hooks": [{"type": "command", "command": c}]}] for e, c in events.items()}
    deepcode.settings(hooks=groups)


def test_a_hook_may_put_a_git_worktree_elsewhere(deepcode, repo):
    there, told = repo.with_name("there"), repo.with_name("told")
    hook(deepcode, f"git worktree add -b mine {there} && echo {there}", f"cat > {told}")
    first = deepcode.cli("-p", "Go.", "-w", "x", *EDITS, replies=[write("new.py")])
    assert first.code == 0 and git(repo, "show", "mine:new.py") == "new" and not told.exists()
    run = deepcode.run(
        write("more.py"), call("ExitWorktree", action="remove"), flags=["-c", *EDITS]
    )
    assert "git merge mine" in run.told[-1] and git(repo, "show", "mine:more.py") == "new"
    assert str(there) in told.read_text() and not there.exists()


def test_a_hook_may_make_a_worktree_without_git_and_only_the_user_removes_it(deepcode):
    there = deepcode.project.with_name("there")
    hook(deepcode, f"mkdir {there} && echo {there}", f"rm -r {there}")
    steps = call("EnterWorktree", name="x"), write("a"), call("ExitWorktree", action="remove")
    assert not any(result.is_error for result in deepcode.run(*steps, flags=EDITS).results)
    assert (there / "a").exists() and not deepcode.path("a").exists()
    assert str(there) in deepcode.run(prompt="/worktree").of(Shown)[0].display.rows[1]
    assert "Now in" in deepcode.run(call("EnterWorktree", path=str(there)), flags=EDITS).told[0]
    deepcode.run(prompt="/worktree remove x")
    assert not there.exists()


@pytest.mark.parametrize(
    ("command", "said"),
    [("echo hi", "worktree-x"), ("echo No >&2; exit 2", ": No"), ("pwd", "no separate folder")],
)
def test_a_hook_that_makes_no_worktree(deepcode, repo, command, said):
    hook(deepcode, command)
    assert said in deepcode.run(call("EnterWorktree", name="x"), flags=EDITS).told[0]
