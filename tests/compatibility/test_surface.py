"""The public surface changes only on purpose."""

import runpy
from pathlib import Path

SURFACE = runpy.run_path(str(Path(__file__).with_name("surface.py")))


def test_the_surface_is_the_recorded_one(deepcode):
    recorded = SURFACE["SNAPSHOT"].read_text().splitlines()
    assert SURFACE["surface"]().splitlines() == recorded, "if this is meant, run: make surface"
