"""The token for CI. DeepSeek issues none, so it is the key itself, encoded with a checksum."""

import base64
import zlib
from contextlib import suppress

from deepcode_sdk import DeepCodeError
from deepcode_sdk.credentials import Key
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_PREFIX = "dct1."


def wrap(key: str) -> str:
    data = key.encode(errors="replace")
    encoded = base64.urlsafe_b64encode(data).decode().rstrip("=")
    return f"{_PREFIX}{encoded}.{zlib.crc32(data):08x}"


def unwrap(token: Key) -> Key:
    encoded = token.value.removeprefix(_PREFIX).partition(".")[0]
    with suppress(ValueError):
        key = base64.urlsafe_b64decode(f"{encoded}==").decode()
        if wrap(key) == token.value:
            return Key(key, token.source)
    text = _("{source} is not a whole token. Make a new one with `deepcode setup-token`.")
    raise DeepCodeError(text.format(source=token.source), "bad_key")
