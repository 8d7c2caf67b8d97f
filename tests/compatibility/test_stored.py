"""What each release stored opens, whole, in this version."""

import re
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from deepcode_builtin.terminal.history import History
from deepcode_sdk import __version__
from deepcode_sdk.protocol import Shown
from deepcode_sdk.storage import project_folder
from deepcode_sdk.testing import call

from .record import GOAL, SESSION, layout

STORED = Path(__file__).parent / "stored"


@pytest.fixture(params=sorted(path.name for path in STORED.iterdir()))
def user(request, deepcode):
    """A user who comes back to the files of that release, before any have expired."""
    root, own = deepcode.home.parent, project_folder(Path(), deepcode.project).name
    for path in filter(Path.is_file, (sample := STORED / request.param).rglob("*")):
        name = str(path.relative_to(sample)).replace("dot.", ".").replace("@PROJECT@", own)
        name = re.sub(r"spend/[\d-]+", f"spend/{date.today()}", name)
        target = root / re.sub(r"(\.py|\.toml|\.md)\.txt$", r"\1", name)
        target.parent.mkdir(parents=True, exist_ok=True)
        data = path.read_bytes()
        for spelling in (bytes, lambda text: text.hex().upper().encode()):
            data = data.replace(spelling(b"@ROOT@"), spelling(bytes(root)))
        if target.suffix == ".sql":
            with closing(sqlite3.connect(target.with_suffix(""))) as database:
                database.executescript(f"{data.decode()}UPDATE blobs SET expires = 1 << 40;")
        else:
            target.write_bytes(data)
            target.chmod(0o600 if name.startswith("home") else 0o644)
    return deepcode


def test_this_version_has_a_sample():
    assert (STORED / __version__).is_dir(), "run: python tests/compatibility/record.py"


def test_a_session_goes_on_with_the_saved_key_and_settings(user, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    run = user.run(call("TaskList"), flags=["--resume", SESSION])
    assert run.ended.outcome == "done"
    for kept in ("把它改成蓝色", "Write tersely.", "Nothing else is red.", "It is blue now."):
        assert kept in run.exchanges[0].prompt
    assert "data:image/png" in str(run.exchanges[0].body)
    assert run.exchanges[0].body["reasoning_effort"] == "max"
    assert "Dry it" in run.told[0]
    assert "Paint it" in str(user.run(prompt="/todos", flags=["--resume", SESSION]).of(Shown))


def test_a_checkpoint_is_restored(user):
    run = user.run(prompt="/rewind 1 both", flags=["--resume", SESSION])
    assert user.path("colour.txt").read_text() == "红\n", run.of(Shown)


def test_the_spend_and_the_prompt_history_are_kept(user):
    assert '"requests": 8' in user.cli("status", "--json").stdout
    own = project_folder(user.path("~/.deepcode"), user.project)
    assert History(own / "history.jsonl").entries == ["把它改成蓝色"]


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("sessions search 蓝色", "Blue paint"),
        ("schedule list", "检查构建"),
        ("eval --report -o ../home/eval", "lean"),
        (f"-p --resume {GOAL} /goal", "It is smooth"),
        ("mcp get notes", "false"),
        ("plugin show sample", "1.0"),
        ("plugin marketplace list", "team"),
    ],
)
def test_a_command_finds_what_it_stored(user, command, kept):
    assert kept in user.cli(*command.split()).stdout


def test_the_desktop_app_keeps_its_layout(user):
    assert "light" in layout(user, "GET")


def test_a_trusted_folder_stays_trusted(user):
    assert user.cli("trust", "--show").code == 0
