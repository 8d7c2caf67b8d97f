"""Each example's own tests pass with the example in DeepCode's process, and in a worker."""

import runpy
import sys
import tomllib
from pathlib import Path

import pytest

from deepcode_sdk.capabilities import GROUP

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("deepcode-plugin-*"))
TESTS = [
    pytest.param(example, test, id=name)
    for example in EXAMPLES
    for file in example.glob("tests/test_*.py")
    for name, test in runpy.run_path(str(file)).items()
    if name.startswith("test_")
]
MAIN_HOOKS = "tools providers modes hook_handlers skills statuslines commands agents"


@pytest.mark.parametrize("trusted", [True, False], ids=["in-process", "worker"])
@pytest.mark.parametrize(("example", "test"), TESTS)
def test_an_example(deepcode, put, example, test, trusted):
    points = tomllib.loads((example / "pyproject.toml").read_text())["project"]["entry-points"]
    ((name, module),) = points["deepcode"].items()
    fields = {"entry_point": module, "editable": str(example), "trusted": trusted}
    put(name, None, *points.get(GROUP, ()), **fields)
    try:
        test(deepcode)
    finally:
        sys.modules.pop(module, None)


def test_the_examples_use_all_the_main_hooks():
    source = "".join(file.read_text() for e in EXAMPLES for file in e.glob("src/*.py"))
    assert all(f"def deepcode_{hook}(" in source for hook in MAIN_HOOKS.split())
