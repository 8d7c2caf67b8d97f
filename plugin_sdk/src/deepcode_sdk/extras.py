"""Tells the user how to add the libraries that only some features need."""

import re
import shlex
import sys
from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

from deepcode_kernel.errors import DeepCodeError
from deepcode_sdk.i18n import translator

__all__ = ["install_command", "require"]

_ = translator(__file__)
_DISTRIBUTION = "deepcode-cli"


def require(extra: str, *modules: str) -> None:
    """Raise `DeepCodeError` unless these top-level modules, which `extra` brings, are there."""
    if missing := [name for name in modules if find_spec(name) is None]:
        command = install_command(*_libraries(extra) or missing)
        text = _("This needs DeepCode's {extra} extra. Add it with: {command}")
        raise DeepCodeError(text.format(extra=extra, command=command))


def install_command(*libraries: str) -> str:
    """The command line that adds libraries to this copy, with the installer that made it.

    It never asks for DeepCode itself: a package of that name on an index is not ours.
    """
    if Path(sys.prefix, "pipx_metadata.json").exists():
        start = ["pipx", "inject", Path(sys.prefix).name]
    elif find_spec("pip"):
        start = [sys.executable, "-m", "pip", "install"]
    else:
        start = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*start, *libraries])


def _libraries(extra: str) -> list[str]:
    try:
        declared = distribution(_DISTRIBUTION).requires or ()
    except PackageNotFoundError:
        return []
    marker = rf"""\bextra == ['"]{re.escape(extra)}['"]"""
    return [line.partition(";")[0].strip() for line in declared if re.search(marker, line)]
