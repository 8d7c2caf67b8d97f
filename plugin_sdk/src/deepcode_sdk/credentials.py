"""The services that keep secrets, and that ask DeepSeek about the account behind a key."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from deepcode_kernel.errors import DeepCodeError
from deepcode_sdk.i18n import translator

__all__ = [
    "DEEPSEEK_KEY",
    "KEYS_PAGE",
    "MAX_KEY_CHARS",
    "Account",
    "Balance",
    "Credentials",
    "Key",
    "SecretVariable",
    "tidy_key",
]

_ = translator(__file__)
MAX_KEY_CHARS = 8_192
_PASTED_WITH = r"(?i)(?:export\s+)?DEEPSEEK_\w+\s*=\s*|Bearer\s+"
DEEPSEEK_KEY = "deepseek"
"""The name under which the DeepSeek key is saved."""
KEYS_PAGE = "https://platform.deepseek.com/api_keys"


class Key(NamedTuple):
    """A secret and where it came from: a variable, a file, `apiKeyHelper` or the keyring.
    Show the `source`, never the `value`. It is `saved` if `Credentials.save` put it there."""

    value: str
    source: str
    saved: bool = False

    def __repr__(self) -> str:
        return f"Key(from {self.source})"


class SecretVariable(NamedTuple):
    """For `deepcode_contributions`: a variable that holds a secret, where only the settings tell
    its name. It is treated as the variables of a `Setting(secret=True)` are."""

    name: str


class Credentials(Protocol):
    """Finds, saves and hides secrets."""

    async def key(self) -> Key | None:
        """The DeepSeek key in use. Raises `DeepCodeError` if its source is broken."""

    async def renew(self, refused: Key) -> Key | None:
        """Look for the key again after a refusal. Returns it if it is worth another try."""

    def variable(self, name: str) -> Key | None:
        """A variable of the environment, of DeepCode's own `env` setting, or of its `.env`."""

    async def load(self, name: str) -> Key | None:
        """The secret that was saved under `name`."""

    async def save(self, name: str, secret: str) -> str:
        """Keep a secret in the system's keyring, or else in a private file. Returns where."""

    async def delete(self, name: str) -> bool:
        """Forget a saved secret, and say whether there was one."""

    def mask(self, text: str) -> str:
        """`text` without any secret that this session knows."""


class Balance(NamedTuple):
    """Whether the account can pay for requests, and what is left by currency: `{"CNY": 42.0}`."""

    available: bool
    amounts: Mapping[str, float]


class Account(Protocol):
    """The user's account at DeepSeek."""

    async def balance(self, key: str = "") -> Balance | None:
        """Check `key`, by default the one in use, at no cost. `None` means that the key works but
        the service, a relay perhaps, tells no balance. Raises `ModelError`, of the kind `auth` for
        a key that is refused."""

    async def search(self, query: str, count: int) -> object:
        """The JSON with which DeepSeek's web search answers. Its fee joins the session's cost.
        Raises `ModelError`, or `DeepCodeError` when a spending cap is reached."""


def tidy_key(text: str) -> str:
    """The key in what was pasted, which may be a whole line of a shell profile."""
    key = re.sub(_PASTED_WITH, "", text, count=1).strip(" \t\r\n\"'`\ufeff\u200b\u00a0\u3000“”")
    if not re.fullmatch(rf"[!-~]{{1,{MAX_KEY_CHARS}}}", key):
        raise DeepCodeError(_("That is no key: a key is one word of ASCII characters."), "bad_key")
    if "***" in key:
        raise DeepCodeError(
            _("That is a hidden copy of a key. Make a new key to see it."), "bad_key"
        )
    return key
