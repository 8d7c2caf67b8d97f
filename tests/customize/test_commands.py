"""Markdown commands: arguments, inline shell and attached files."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.skills.template import Values, pieces
from deepcode_sdk import DeepCodeError
from deepcode_sdk.protocol import Asked
from deepcode_sdk.testing import call


def command(deepcode, body, head=""):
    deepcode.write("~/.claude/commands/go.md", f"---\n{head}\n---\n{body}")


def said(deepcode, prompt="/go"):
    return deepcode.run(prompt=prompt).exchanges[0].news


def test_a_command_works_with_p(deepcode):
    deepcode.write("~/.claude/commands/git/ship.md", "# Ship\r\nShip $ARGUMENTS today.\r\n")
    process = deepcode.cli("-p", "/git:ship v2 eu")
    assert process.code == 0 and "# Ship\nShip v2 eu today." in process.exchanges[0].news


@pytest.mark.parametrize(
    ("body", "arguments", "filled"),
    [
        ("$0 then $1, $2", "a 'b c'", "a then b c, $2"),
        ("$1 then $2", "a b", "a then b"),
        ("$ARGUMENTS[1] $1", "a b", "b b"),
        ("$ARGUMENTS!", "it's $1 ${DIR}", "it's $1 ${DIR}!"),
        (
            r"\$1 \$ARGUMENTS $1.50 $1st \$x ${DIR} $HOME",
            "a",
            r"$1 $ARGUMENTS $1.50 $1st \$x /d $HOME",
        ),
        ("修复$1的问题，$ARGUMENTS吧", "甲\u3000乙", "修复甲的问题，甲\u3000乙吧"),
    ],
)
def test_placeholders(body, arguments, filled):
    assert Values(body, arguments, (), {"DIR": "/d"}).text(body) == filled


def test_named_arguments_and_those_with_no_place(deepcode):
    command(deepcode, "From $src to $dst.$more", "arguments: [src, dst, more]")
    assert said(deepcode, "/go a b").endswith("From a to b.")
    command(deepcode, "Go.")
    assert said(deepcode, "/go a b").endswith("Go.\n\nARGUMENTS: a b")


def test_a_skill_s_code_samples_are_left_alone(deepcode):
    body = "```sql\nWHERE id = $1 !`false`\n```"
    deepcode.write("~/.claude/skills/go/SKILL.md", body)
    assert body in said(deepcode, "/go users")


def test_inline_shell_runs_through_the_gate(deepcode):
    deepcode.write("sub/a.txt", "inside")
    body = "Has: !`cd sub && cat a.txt`\n```!\ntouch $ARGUMENTS\n```\nNot!`false` nor `!` this `x`."
    command(deepcode, body, "allowed-tools: Bash(touch:*)")
    assert "Has: inside\n\nNot!`false`" in said(deepcode, "/go 'x; touch y' !`false`")
    assert {p.name for p in deepcode.project.iterdir()} == {"sub", "x; touch y", "!`false`"}


@pytest.mark.parametrize("rules", [{}, {"ask": ["Bash(touch *)"]}, {"deny": ["Bash(touch *)"]}])
def test_inline_shell_never_asks(deepcode, rules):
    deepcode.answers = []
    deepcode.settings(permissions=rules)
    command(deepcode, "!`touch made`", "allowed-tools: Bash" if rules else "")
    run = deepcode.run(prompt="/go")
    assert "`touch made` is not allowed" in run.ended.text
    assert not (run.of(Asked) or run.exchanges or deepcode.path("made").exists())


def test_a_failed_command_or_an_empty_file_stops_it(deepcode):
    command(deepcode, "!`cat missing`")
    assert "No such file" in deepcode.run(prompt="/go").ended.text
    command(deepcode, "")
    assert "no instructions" in deepcode.run(prompt="/go").ended.text


def test_files_are_attached_for_the_user_and_the_model_under_the_rules(deepcode):
    deepcode.write("a b.txt", "Alpha.")
    deepcode.write("b.txt", "Beta.")
    deepcode.write(".env", "SECRET=1")
    deepcode.settings(permissions={"deny": ["Read(.env)"]})
    command(deepcode, "Read @$1, @.env and `@x`. 看看@b.txt的问题")
    by_model = deepcode.run(call("Skill", skill="go", args="'a b.txt'")).told[0]
    for told in said(deepcode, "/go 'a b.txt'"), by_model:
        assert told.count("Alpha.") == told.count("Beta.") == 1 and "SECRET" not in told


def test_a_command_replaces_a_built_in_skill(deepcode):
    deepcode.write("~/.claude/commands/init.md", "My own.")
    run = deepcode.run(prompt="/init")
    assert run.exchanges[0].news.endswith("My own.") and not run.notices


@pytest.mark.parametrize(
    "template",
    [
        'bash -c "echo $1"',
        "echo $(echo $1)",
        "cat <<E\n$1\nE",
        "echo $(($1))",
        "echo # $1",
        """python3 -u -c "print('$1')" """,
        "node -e 'f(\"$1\")'",
        "perl -ne 'print if /$1/' a",
        "psql db -c \"select '$1'\"",
        "sed -n 's/$1/x/p' a",
        "python3 - <<'E'\nprint('$1')\nE",
        "cat <<'E' | sh\necho $1\nE",
    ],
)
def test_a_value_that_the_shell_would_read_twice_is_refused(template):
    assert "$1" not in Values(template, "12", (), {}).command(template)
    with pytest.raises(DeepCodeError, match="cannot be put safely"):
        Values(template, "'$(date)'", (), {}).command(template)


@pytest.mark.parametrize(
    "template",
    [
        "python3 -c 'import sys; print(sys.argv[1])' $1",
        'python3 tool.py "$1"',
        "jq --arg q $1 '.[$q]' a.json",
        "sed -n 1p $1",
        "python3 tool.py <<'E'\n$1\nE",
    ],
)
def test_a_value_beside_a_programs_code_is_passed(template):
    assert "a(b)" in Values(template, "'a(b)'", (), {}).command(template)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.text("a中 \n'\"\\$`;&|<>()*!#{}~", min_size=1, max_size=12))
def test_bash_gets_each_value_as_it_was(value):
    template = """printf '%s\\0' ${V} "x\\"${V}" 'y${V}' "it's" ${V}; cat <<'END'\n${V}\nEND"""
    code = Values("", "", (), {"V": value}).command(template)
    printed = subprocess.run(["bash", "-c", code], capture_output=True, text=True).stdout
    assert printed.split("\0") == [value, f'x"{value}', f"y{value}", "it's", value, f"{value}\n"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("`~ \nab$1"))
def test_text_with_no_commands_or_files_stays_whole(body):
    assert "".join(piece.text for piece in pieces(body, True)) == body
