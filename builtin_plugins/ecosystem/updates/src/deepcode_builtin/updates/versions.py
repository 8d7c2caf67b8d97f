"""What a release's tag says: its version, its channel, and whether it is mandatory."""

import platform
import re
import sys
from typing import NamedTuple

from packaging.version import Version

from deepcode_builtin.updates import CHANNELS

_N = "(?:0|[1-9][0-9]{0,13})"
_TAG = rf"v({_N}\.{_N}\.{_N})(?:-(beta|nightly)\.({_N}))?(\+security\.{_N})?"
_MARKS = {"beta": "b", "nightly": ".dev"}


class Tag(NamedTuple):
    version: Version
    name: str
    channel: str
    mandatory: bool

    def within(self, channel: str) -> bool:
        return CHANNELS.index(self.channel) <= CHANNELS.index(channel)

    @property
    def wheel(self) -> str:
        return f"deepcode_cli-{self.version}-py3-none-any.whl"

    @property
    def app(self) -> str:
        """The file that holds the self-contained app for this machine."""
        system, suffix = ("macos", "dmg") if sys.platform == "darwin" else ("linux", "tar.gz")
        return f"DeepCode-{self.version}-{system}-{platform.machine()}.{suffix}"


def parse(name: str) -> Tag | None:
    """`None` for a tag that is no release of DeepCode, as that of the marketplace."""
    if not (match := re.fullmatch(_TAG, name)):
        return None
    number, channel, serial, security = match.groups("")
    version = Version(f"{number}{_MARKS.get(channel, '')}{serial}{security}")
    return Tag(version, name, channel or "stable", bool(security))


def named(text: str) -> Tag | None:
    """The tag that a user means: with or without its `v`, or as `deepcode --version` spells it."""
    text = text.strip().lower().removeprefix("v")
    for channel, mark in _MARKS.items():
        text = re.sub(rf"(?<=\d){re.escape(mark)}(?=\d)", f"-{channel}.", text)
    return parse(f"v{text}")
