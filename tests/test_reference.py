"""The reference pages come from the code, and nothing in the SDK goes unexplained."""

import runpy
from pathlib import Path

GENERATE = runpy.run_path(str(Path(__file__).parents[1] / "docs/reference/generate.py"))


def test_every_hook_service_and_export_has_a_docstring():
    assert GENERATE["undocumented"]() == []


def test_the_pages_are_current():
    stale = [path.name for path, text in GENERATE["pages"]().items() if path.read_text() != text]
    assert not stale, "run: python docs/reference/generate.py"
