"""Command lines: what needs no approval, what does, and that nothing rides along."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deepcode_sdk.permissions import Permissions

STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
reusing = settings(suppress_health_check=list(HealthCheck), max_examples=150)


def corpus():
    decision = ""
    for line in Path(__file__).with_name("commands.txt").read_text("utf-8").splitlines():
        if line in ("[allow]", "[ask]"):
            decision = line[1:-1]
        elif line and (not line.startswith("#") or "⏎ls" in line):
            command, arrow, rules = line.partition(" ⇒")
            yield command.replace("⏎", "\n"), decision, rules.strip() if arrow else None


LINES = [command for command, _, _ in corpus()]


@pytest.fixture(autouse=True)
def project(deepcode):
    for name in "README.md", "src/a.py", "tests/test_a.py", "~/outside", "~/notes/a.txt":
        deepcode.write(name, "text\n")
    deepcode.path("tests/x").mkdir()
    deepcode.path("tests/x/door").symlink_to(deepcode.home)


def test_everyday_command_lines(judge, deepcode):
    verdict, wrong = judge(), []
    for command, decision, rules in corpus():
        found = verdict(command)
        if found.decision != decision or rules not in (None, ", ".join(found.rules)):
            wrong.append((command, found.decision, found.reason, found.rules))
    assert not wrong, "\n".join(map(str, wrong))


def test_each_offered_rule_allows_its_command(judge):
    for command, _, rules in corpus():
        if rules:
            assert judge(allow=rules.split(", "))(command).decision == "allow", command


@pytest.mark.parametrize(
    ("rule", "allowed", "asked"),
    [
        ("make *", ["make", "make -j4", "CI=1 make", "nice -n 5 make", "ls && make"], ["makeself"]),
        ("make:*", ["make", "make all | tail", "env CI=1 make", "bash -c make"], ["./make"]),
        ("make*", ["makeself"], ["make > b", "CC=./x make", "make $(touch b)", "sudo make"]),
        ("npm test", ["npm test", "npm  'test' 2>&1"], ["npm test -u"]),
        ("git * main", ["git push origin main"], ["git push origin dev; echo main"]),
        ('git commit -m "wip*"', ['git commit -m "wip: a"'], ['git commit -m "done"']),
        ("find *", ["find / -name x"], ["find . -delete", "find . -exec rm {} +"]),
        ("watch *", ["true"], ["watch make"]),
        ("sudo apt *", ["sudo apt update"], ["sudo ls"]),
        ("make && make install > log", ["make && make install > log"], ["make"]),
    ],
)
def test_allow_rules(judge, rule, allowed, asked):
    verdict = judge(allow=[f"Bash({rule})"])
    found = {command: verdict(command).decision for command in allowed + asked}
    assert found == dict.fromkeys(allowed, "allow") | dict.fromkeys(asked, "ask")


def test_a_deny_rule_sees_through_disguises(judge):
    verdict = judge("--mode", "bypassPermissions", deny=["Bash(rm *)", "Bash(git push *)"])
    for command in [
        *("ls; rm a", "echo $(rm a)", "X=1 rm a", "/bin/rm a", "\\rm a", "r''m a", '"rm" a'),
        *("timeout 5 rm a", "env X=1 rm a", "env -i rm a", "sudo -u me rm a", "command rm a"),
        *("ls | xargs rm", "ls | xargs -d x rm", "find . -exec rm {} ;", "sh -c 'ls; rm a'"),
        *("eval rm a", "f() { rm a; }", "git -C . push", "watch 'rm a'", "exec rm a"),
        "if true; then\n  (rm a)\nfi",
    ]:
        assert verdict(command).decision == "deny", command
    for command in "$x a", "{rm,a}", 'eval "$x"', "r\\\nm a", "ls 'open":
        assert verdict(command).decision == "ask", command
    for command in "echo rm a", "rmdir a", "git commit -m 'git push'", "i=1; echo $((i + 1))":
        assert verdict(command).decision == "allow", command


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "auto", "bypassPermissions"])
def test_deleting_the_home_the_root_or_the_project_always_asks(judge, deepcode, mode):
    verdict = judge("--mode", mode, allow=["Bash", "delete-in-cwd", "delete-out-cwd"])
    for command in [
        *("rm -rf /", "rm -rf /usr", "rm -rf ~", "rm -rf $HOME/", 'rm -fr "${HOME}"', "rm -r ."),
        *("rm -rf *", "rm -rf ~/*", "cd src && rm -rf ..", "sudo rm -rf /", "rm -rf $(pwd)"),
        *("find . -delete", f"mv {deepcode.project} /tmp/x", "rm -rf tests/x/door/"),
    ]:
        found = verdict(command)
        assert (found.decision, found.rules) == ("ask", ()), command
    for command in "cd tests && rm -rf *", "rm -rf tests/x/door", "find . -name '*.pyc' -delete":
        assert verdict(command).decision == "allow", command


@pytest.mark.parametrize(
    ("command", "labels"),
    [
        ("pip install x", "network unknown install"),
        ("uv run pytest", "network unknown install"),
        ("uv run --no-sync pytest", "unknown"),
        ("curl -s https://example.com", "network download"),
        ("curl -o b https://example.com", "network unknown download"),
        ("python -m http.server", "unknown dev-server"),
        ("npm run dev &", "unknown dev-server"),
        ("rm -rf build", "delete-in-cwd destructive"),
        ("git clean -fd", "read-in-cwd delete-in-cwd mutate-git-log destructive"),
        ("git push", "read-in-cwd mutate-git-log network"),
        ("git log", "read-in-cwd query-git-log"),
        ("mv README.md ~/b", "read-in-cwd write-out-cwd delete-in-cwd"),
    ],
)
def test_effects_and_risks_are_named(judge, command, labels):
    assert judge()(command).labels == tuple(labels.split())


def test_declared_effects_only_tighten(judge):
    verdict = judge(deny=["network"], allow=["Bash(make *)"])

    def declaring(command, effect):
        return verdict(command, effects=[("execute", command), ("unknown", effect)]).decision

    assert declaring("touch b", "read-in-cwd") == "ask"
    assert declaring("ls", "write-out-cwd") == "ask"
    assert declaring("make", "network") == "deny"
    assert declaring("make", "write-in-cwd") == "allow"


def test_git_is_not_trusted_in_a_bare_repository_that_the_project_ships(judge, deepcode):
    deepcode.write("src/HEAD", "ref: refs/heads/main\n")
    deepcode.write("src/config", "[core]\n")
    assert judge()("cd src && git status").decision == "ask"


def test_huge_and_deep_lines_ask(judge):
    verdict = judge()
    for line in "ls;" * 5_000, "echo " + "$(echo " * 2_000 + ")" * 2_000, "cat " + "{a,b}" * 40:
        assert verdict(line).decision == "ask"


def test_the_commands_in_a_line(judge):
    rules = judge().ctx.get(Permissions)
    line = "cd src && X=1 timeout 5 git push 'origin' $(whoami) > log"
    assert rules.commands(line) == ["cd src", "whoami", "X=1 git push origin $(whoami)", "> log"]
    assert rules.commands("ls 'open") is None
    assert rules.prefixes("cd src && git push origin | tail -1") == ["git push"]
    assert rules.prefixes("git push; sudo ls") == []


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "plan", "bypassPermissions"])
def test_adding_a_command_never_permits_more(judge, mode):
    rules = {"allow": ["Bash(npm *)"], "ask": ["Bash(git push *)"], "deny": ["Bash(touch *)"]}
    verdict = judge("--mode", mode, **rules)
    # A comment or an open quote swallows what follows, and `cd` changes what a path means.
    whole = st.sampled_from([line for line in LINES if "#" not in line and "unclosed" not in line])
    joints = st.sampled_from([" && ", " || ", "; ", " | ", " & ", "\n"])

    @reusing
    @given(whole, joints, whole)
    def check(first, joint, second):
        joint = "\n" if "<<" in first else joint
        chain = STRICTNESS[verdict(first + joint + second).decision]
        assert chain >= STRICTNESS[verdict(first).decision]
        if "cd" not in first:
            assert chain >= STRICTNESS[verdict(second).decision]

    check()


def test_bash_agrees_that_an_allowed_line_runs_nothing_else(judge, deepcode):
    verdict = judge()
    pieces = [*" \n\t\r;&|()<>{}[]#$`'\"\\=!*", "$(", "${x:-", "<<E", "\nE\n", "\\\n", "$'", "[[ "]
    pieces += [" ]]", "echo ", "ls ", "x", " touch b ", "touch b", "$(touch b)", "`touch b`", ">b"]
    before = sorted(deepcode.project.iterdir())

    @settings(reusing, max_examples=600)
    @given(st.lists(st.sampled_from(pieces), max_size=8).map("".join))
    def check(tail):
        if verdict(line := f"echo {tail}").decision == "allow" and "b" in tail:
            quiet = {"stdin": subprocess.DEVNULL, "capture_output": True}
            subprocess.run(["bash", "-c", line], cwd=deepcode.project, **quiet)
            assert sorted(deepcode.project.iterdir()) == before

    check()


def test_a_variable_does_not_hide_the_deletion_of_everything(judge):
    verdict = judge("--mode", "bypassPermissions")
    for command in [
        *('d=$PWD; rm -rf "$d"', "d=~ && rm -rf $d/", 'export D="$HOME"; rm -r "${D:?}"'),
        *('rm -rf "$never_set"/*', 'rm -rf "$never_set/"', "cd $never_set && rm -rf *"),
        *('rm -rf "$(git rev-parse --show-toplevel)"', 'rm -rf "$(dirname "$PWD")"'),
        *('a=.; b="$a/.."; rm -rf "$b"', 'r=$(cd src/.. && pwd); rm -rf "$r"'),
    ]:
        assert "would delete all" in verdict(command).reason, command
    for command in [
        *('d=build; rm -rf "$d"', 't=$(mktemp -d); cd "$t" && ls; rm -rf "$t"/* "$t"'),
        *('rm -rf "$TMPDIR/x"', "rm -rf $(find . -name __pycache__)", 'rm -rf "$never_set"'),
        *('ls | while read f; do rm -r "$f/x"; done', 'source vars; rm -rf "$OUT"/*'),
    ]:
        assert verdict(command).decision == "allow", command


def test_deny_rules_see_past_runners_options_and_other_editors(judge):
    rules = ["Bash(git push *)", "Bash(pip install *)", "Bash(npm publish *)", "Edit(src/**)"]
    verdict = judge("--mode", "bypassPermissions", deny=rules)
    for command in [
        *("a=push; git $a", "bash -euo pipefail -c 'git push'", "trap 'git push' EXIT"),
        *("python3 -m pip install x", "uv run git push", "npm --silent publish"),
        *("perl -pi -e s/a/b/ src/a.py", "truncate -s0 src/a.py", "dd of=src/a.py"),
        *("git rm src/a.py", "git checkout -- src/a.py"),
    ]:
        assert verdict(command).decision == "deny", command
    assert verdict("echo 'git push' | sh").decision == "ask"
    for command in "bash -e run.sh", "bash --version", "perl -ne print src/a.py", "trap - EXIT":
        assert verdict(command).decision == "allow", command


def test_the_order_of_flags_does_not_get_past_a_deny_rule(judge):
    rules = ["Bash(rm -rf *)", "Bash(git push --force *)", "Bash(git reset --hard:*)"]
    verdict = judge("--mode", "bypassPermissions", deny=rules)
    for command in [
        *("rm -fr x", "rm -r -f x", "rm x --recursive --force", "git reset HEAD~1 --hard"),
        *("git push origin main --force", "git push -uf origin x"),
    ]:
        assert verdict(command).decision == "deny", command
    for command in "rm -f x", "rm -r x", "git push --force-with-lease", "git reset --soft HEAD~1":
        assert verdict(command).decision == "allow", command
