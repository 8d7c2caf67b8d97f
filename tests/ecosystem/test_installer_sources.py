"""The ways to name a plugin."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.installer import sources
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import DeepCodeError


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("gh:ann/hi", Source("github", "ann/hi")),
        (" ann/hi.js ", Source("github", "ann/hi.js")),
        ("gh:ann/hi@feat/x#plugins/a/", Source("github", "ann/hi", "feat/x", "plugins/a")),
        ("https://github.com/ann/hi.git", Source("github", "ann/hi")),
        ("https://github.com/ann/hi/tree/main/a/b", Source("github", "ann/hi", "main", "a/b")),
        (
            "git+https://g.invalid/a/b.git@v1#subdirectory=c",
            Source("git", "https://g.invalid/a/b.git", "v1", "c"),
        ),
        ("git@g.invalid:a/b.git@v1", Source("git", "git@g.invalid:a/b.git", "v1")),
        ("ssh://git@g.invalid/a/b", Source("git", "ssh://git@g.invalid/a/b")),
        ("https://g.invalid/a.zip?x=1", Source("url", "https://g.invalid/a.zip?x=1")),
        ("DeepCode_Plugin_Hi>=1,<2", Source("index", "deepcode-plugin-hi", ">=1,<2")),
        ("hi==1.0@acme", Source("marketplace", "hi", "==1.0", marketplace="acme")),
        ("./a b", Source("path", "/nowhere/a b")),
    ],
)
def test_a_source_is_read_and_written_back(text, source):
    assert sources.parse(text, Path("/nowhere")) == source
    assert sources.parse(str(source), Path("/nowhere")) == source


@pytest.mark.parametrize(
    "text",
    [
        "",
        "requests",
        "deepcode-cli",
        "gh:a/b@--upload-pack=x",
        "gh:a/b#../c",
        "gh:a/..",
        "ext::sh",
        "https://u:pw@g.invalid/a",
    ],
)
def test_what_is_no_source_is_refused(text):
    with pytest.raises(DeepCodeError):
        sources.parse(text, Path("/nowhere"))


@given(st.sampled_from(["", "gh:", "https://", "git@", "~"]), st.text("ab/@#:.-=[ \0", max_size=20))
def test_any_text_is_a_source_or_a_clear_error(start, rest):
    try:
        assert sources.parse(start + rest, Path("/nowhere")).at
    except DeepCodeError as error:
        assert str(error)
