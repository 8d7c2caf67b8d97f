import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.lsp import pools, positions, server
from deepcode_sdk.components import Bundle
from deepcode_sdk.protocol import Asked
from deepcode_sdk.testing import call

FAULTY = str(Path(__file__).with_name("lsp_peers") / "faulty.py")
TRUSTED = ("--trust", "--permission-mode", "acceptEdits")
HOVER = {"operation": "hover", "file_path": "a.x", "symbol": "name"}


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(server, "QUIET_SECONDS", 0)


def entry(fault="", **more):
    arguments = ["-I", "-S", FAULTY, fault]
    return {"command": sys.executable, "args": arguments, "extensionToLanguage": {".x": "x"}} | more


def set_up(deepcode, fault="", flags=TRUSTED, text="name\n", **lsp):
    deepcode.settings(lspServers={"faulty": entry(fault)}, lsp=lsp)
    deepcode.write("a.x", text)
    return deepcode.open(*flags)


def hover(deepcode, **more):
    return deepcode.call("LSP", **HOVER | more)


def starts(deepcode):
    path = deepcode.path("starts")
    return path.read_text().split() if path.exists() else []


def edit(deepcode, old, new):
    deepcode.call("Read", file_path="a.x")
    result = deepcode.call("Edit", file_path="a.x", old_string=old, new_string=new)
    assert not result.is_error
    return result.text.partition("New errors:\n")[2]


@pytest.mark.parametrize(
    ("answer", "works", "asked_again"),
    [("always", True, False), ("session", True, True), ("no", False, True)],
)
def test_the_user_is_asked_once_at_first_use(deepcode, answer, works, asked_again):
    def questions():
        return [event.question for event in deepcode.events if isinstance(event, Asked)]

    deepcode.answers = [answer, "no"]
    set_up(deepcode, flags=())
    assert not questions()
    assert [hover(deepcode).is_error for _ in range(2)] == [not works] * 2
    (question,) = questions()
    assert FAULTY in question.display.text and len(starts(deepcode)) == works
    deepcode.open()
    hover(deepcode)
    assert len(questions()) == 1 + asked_again


def test_a_headless_run_needs_trust_which_the_command_gives_and_takes(deepcode):
    set_up(deepcode, flags=("--permission-mode", "bypassPermissions"))
    run = deepcode.run(call("LSP", **HOVER))
    assert "not trusted" in run.told[0] and "deepcode trust" in run.notices[0]
    assert hover(deepcode).is_error and not starts(deepcode)
    assert "is trusted" in deepcode.cli("trust").stdout
    assert not hover(deepcode).is_error
    deepcode.cli("trust", "--revoke")
    deepcode.open()
    assert hover(deepcode).is_error


def test_a_project_s_own_server_waits_for_trust(deepcode):
    deepcode.write("a.x", "name")
    deepcode.write(".deepcode/settings.json", json.dumps({"lspServers": {"own": entry()}}))
    assert "No language server is set up" in hover(deepcode).text
    deepcode.answers = ["trust"]
    deepcode.open()
    assert not hover(deepcode).is_error


def test_a_missing_server_says_how_to_install_it(deepcode, monkeypatch):
    monkeypatch.setenv("PATH", "bin")
    monkeypatch.chdir(deepcode.project)
    deepcode.write("bin/gopls", "#!/bin/sh\n").chmod(0o755)
    deepcode.write("a.go", "name")
    deepcode.open(*TRUSTED)
    assert "go install golang.org/x/tools/gopls" in hover(deepcode, file_path="a.go").text


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_bundle_brings_a_server(deepcode, wrapped):
    servers = {"b": entry(env={"WORD": "${CLAUDE_PLUGIN_ROOT}"}, settings={"a": {"b": 5}})}
    text = json.dumps({"lspServers": servers} if wrapped else servers)
    root = deepcode.write("~/bundle/.lsp.json", text).parent

    def deepcode_contributions():
        return [Bundle("b", root, root)]

    deepcode.add(deepcode_contributions)
    deepcode.write("a.x", "name")
    deepcode.open(*TRUSTED)
    assert json.loads(hover(deepcode).text)[1:] == [[5], str(root)]


def test_wrong_entries_are_named_and_the_rest_work(deepcode):
    wrong = {"a": "x", "b": {"command": "x"}, "c": entry(args="--stdio"), "gopls": False}
    whole_line = {"command": f"{sys.executable} {FAULTY}", "extensionToLanguage": {"X": "x"}}
    deepcode.settings(lspServers={**wrong, "d": whole_line})
    deepcode.write("a.x", "name")
    run = deepcode.run(call("LSP", **HOVER), flags=TRUSTED)
    assert not run.results[0].is_error
    assert [notice.partition("settings.json: lspServers.")[2] for notice in run.notices] == [
        "a: It must be an object, or false.",
        "b: extensionToLanguage is missing.",
        "c: args must have the form […].",
    ]
    report = deepcode.cli("doctor").stdout
    assert "d (.x)" in report and "args must have" in report and "gopls" not in report


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ("dead", "exited with code 1. It said:\nno toolchain here"),
        ("garbled", "sent something that is not LSP"),
        ("malformed", "gave a malformed answer"),
        ("mute", "gave no answer in 0.3 s"),
        ("silent", "gave no answer in 0.3 s"),
        ("outdated", '"character": 0'),
    ],
)
def test_a_faulty_server_gives_a_clear_result(deepcode, fault, told):
    set_up(deepcode, fault, timeoutSeconds=0.3 if "0.3" in told else 60)
    assert told in hover(deepcode).text


def test_a_crashed_server_is_started_again_but_not_for_ever(deepcode):
    set_up(deepcode, text="name CRASH")
    assert "it fell over" in hover(deepcode).text
    deepcode.write("a.x", "name")
    assert not hover(deepcode).is_error
    assert "cannot do incomingCalls" in hover(deepcode, operation="incomingCalls").text
    deepcode.write("a.x", "name CRASH")
    told = [hover(deepcode).text for _ in range(5)]
    assert "keeps failing" in told[-1] and len(starts(deepcode)) == 4


def test_only_the_errors_that_an_edit_adds_are_reported(deepcode):
    set_up(deepcode, text="name\nBAD old\nend\n", editSeconds=60)
    assert edit(deepcode, "end", "BAD unseen") == "" and not starts(deepcode) and not pools
    hover(deepcode)
    assert edit(deepcode, "name", "name\n\nmoved") == ""
    assert edit(deepcode, "moved", "BAD new") == "a.x:3:1 error: bad word"
    assert edit(deepcode, "BAD old", "BAD reworded") == ""
    made = deepcode.call("Write", file_path="b.x", content="BAD\n" * 12)
    assert made.text.endswith("b.x:10:1 error: bad word\nand 2 more")
    assert made.summary.endswith("new errors: 12")


def test_an_edit_waits_for_a_server_that_builds_on_saving(deepcode):
    set_up(deepcode, "builds", editSeconds=60)
    hover(deepcode)
    assert edit(deepcode, "name", "BAD") == "a.x:1:1 error: bad word"


@pytest.mark.parametrize("word", ["HANG", "CRASH"])
def test_an_edit_goes_ahead_whatever_the_server_does(deepcode, word):
    set_up(deepcode, editSeconds=0.2)
    hover(deepcode)
    assert edit(deepcode, "name", f"{word} BAD") == ""
    assert edit(deepcode, "BAD", "fine") == ""
    assert deepcode.path("a.x").read_text() == f"{word} fine\n"


async def test_children_share_the_server_which_ends_with_the_session(deepcode):
    deepcode.settings(lspServers={"faulty": entry()})
    deepcode.write("a.x", "name")
    async with deepcode.session(*TRUSTED) as session:
        async with session.ctx.spawn() as child:
            assert not (await child.ctx.call("LSP", HOVER)).is_error
        assert not (await session.ctx.call("LSP", HOVER)).is_error
    (pid,) = starts(deepcode)
    assert not pools
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_a_symbol_is_found_without_counting_columns(deepcode):
    def at(**more):
        return tuple(json.loads(hover(deepcode, **more).text)[0].values())

    set_up(deepcode, text="# name\nrename('name', '价😀', name, b.name)\n\n\nname\n")
    assert at() == at(line=2) == at(line=3) == (1, 22)
    assert at(symbol="b.name()") == at(line=2, character=31) == (1, 30)
    assert at(symbol="", line=2, character=21) == (1, 22)
    assert at(line=99) == (4, 0)
    assert "is not in this file" in hover(deepcode, symbol="nam").text
    assert "needs a symbol" in hover(deepcode, symbol="").text
    assert "no line 99" in hover(deepcode, symbol="", line=99, character=1).text
    assert "does not exist" in hover(deepcode, file_path="b.x").text


@settings(derandomize=True, deadline=None)
@given(st.text("a价😀 ", max_size=9), st.integers(0, 9), st.text("a 价%#?", min_size=1))
def test_positions_and_uris_come_back_as_they_were(text, column, name):
    units = positions.position([text], 0, column)["character"]
    assert positions.column_of(text, units) == min(column, len(text))
    assert positions.path_of(Path("/", name).as_uri()) == Path("/", name)


@pytest.mark.parametrize("folder", [".venv/bin", "node_modules/.bin"])
def test_a_server_among_the_projects_tools_is_found_and_needs_trust(deepcode, folder):
    script = f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'
    deepcode.write(f"{folder}/own-server", script).chmod(0o755)
    deepcode.settings(lspServers={"own": entry(command="own-server")})
    deepcode.write("a.x", "name\n")
    assert "not trusted" in hover(deepcode).text and not starts(deepcode)
    deepcode.open(*TRUSTED)
    assert not hover(deepcode).is_error and len(starts(deepcode)) == 1
