import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_sdk import DeepCodeError
from deepcode_sdk.settings_files import change_setting
from deepcode_sdk.storage import parse

JSON = '// top\n{\n  "a": 1, // one\n  "p": {\n    "deny": [\n      "x", // why\n    ],\n  },\n}\n'
TOML = '# top\na = 1 # one\n[p]\ndeny = [\n  "x", # why\n]\n'


@pytest.mark.parametrize(("name", "text"), [("s.json", JSON), ("s.toml", TOML)])
def test_comments_and_other_keys_are_kept(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    change_setting(path, "p.deny", lambda old: [*old, "规则"])
    change_setting(path, "q.new", lambda old: True)
    after = path.read_text()
    assert parse(after, name) == {"a": 1, "p": {"deny": ["x", "规则"]}, "q": {"new": True}}
    assert all(word in after for word in ("top", "one", "why"))


values = st.none() | st.integers() | st.text('a"/,') | st.lists(st.integers(0, 2), max_size=3)


@given(
    st.sampled_from(["", "{}", '{"a":1,"b":[0,1]}', JSON, JSON.replace("\n", "\r\n")]),
    st.lists(st.tuples(st.sampled_from(["a", "b", "p.deny", "p.ask"]), values), max_size=6),
)
def test_any_series_of_changes_reads_back(tmp_path_factory, text, changes):
    (path := tmp_path_factory.getbasetemp() / "series.json").write_bytes(text.encode())

    def flat():
        data = parse(path.read_text(), "x")
        return {f"p.{key}": item for key, item in data.pop("p", {}).items()} | data

    expected = flat()
    for key, value in changes:
        change_setting(path, key, lambda old, value=value: value)
        expected = {k: v for k, v in {**expected, key: value}.items() if v is not None}
        assert flat() == expected


def test_a_broken_file_is_never_overwritten(tmp_path):
    (path := tmp_path / "s.json").write_text('{"a": ')
    with pytest.raises(DeepCodeError, match=r"s\.json:1:7"):
        change_setting(path, "a", lambda old: 1)
    assert path.read_text() == '{"a": '


def test_a_full_disk_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "s.json").write_text(JSON)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(DeepCodeError, match="No space left"):
        change_setting(path, "a", lambda old: 2)
    assert path.read_text() == JSON and list(tmp_path.iterdir()) == [path]


def test_writers_in_several_processes_lose_nothing(tmp_path):
    script = """if True:
        import pathlib, sys
        from deepcode_sdk.settings_files import change_setting
        for n in range(10):
            rule = f"{sys.argv[2]}{n}"
            change_setting(pathlib.Path(sys.argv[1]), "rules", lambda old: [*(old or []), rule])
    """
    path = tmp_path / "s.json"
    writers = [subprocess.Popen([sys.executable, "-c", script, path, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(set(json.loads(path.read_text())["rules"])) == 40
