"""The reader of gettext catalogues agrees with polib."""

from pathlib import Path

import polib
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_sdk import i18n

ROOT = Path(__file__).parents[2]
TEXT = st.text('ab 中"\\\n\t#{}', max_size=100)
KINDS = ({}, {"flags": ["fuzzy"]}, {"obsolete": True}, {"msgctxt": "menu"}, {"comment": "a b"})


def agree(path):
    entries = polib.pofile(str(path)).translated_entries()
    assert i18n._read.__wrapped__(path) == {entry.msgid: entry.msgstr for entry in entries}


def test_on_every_shipped_catalogue():
    shipped = [*ROOT.glob("builtin_plugins/**/*.po"), *ROOT.glob("plugin_sdk/**/*.po")]
    assert shipped
    for path in shipped:
        agree(path)


def test_on_whatever_an_editor_writes(tmp_path):
    @settings(max_examples=60)
    @given(st.lists(st.tuples(TEXT, TEXT, st.sampled_from(KINDS))), st.sampled_from(["\n", "\r\n"]))
    def check(rows, newline):
        catalogue = polib.POFile(wrapwidth=30)
        catalogue.append(polib.POEntry(msgid="one", msgid_plural="many", msgstr_plural={0: ""}))
        for key, text, more in rows:
            catalogue.append(polib.POEntry(msgid=f"k{key}", msgstr=text, **more))
        catalogue.save(str(tmp_path / "a.po"), newline=newline)
        agree(tmp_path / "a.po")

    check()
