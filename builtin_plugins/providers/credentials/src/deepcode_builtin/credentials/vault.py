"""Saves named secrets: in the system's keyring where there is one, or else in a private file.

The file lists every secret either way, so the keyring, which is slow to load and may ask for a
password, is opened only for one that is there.
"""

import asyncio
import json
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from deepcode_sdk import DeepCodeError
from deepcode_sdk.credentials import Key
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import locked, read_text, write_atomically

_ = translator(__file__)
VERSION = 1
KEYRING_SERVICE = "deepcode"
KEYRING_SECONDS = 60
_IN_KEYRING = {"keyring": True}


class Vault:
    def __init__(self, path: Path, use_keyring: bool) -> None:
        self._path, self._use_keyring = path, use_keyring

    def in_file(self) -> list[str]:
        return [entry for entry in self._read().values() if isinstance(entry, str)]

    async def load(self, name: str) -> Key | None:
        entry = self._read().get(name)
        if entry == _IN_KEYRING:
            secret = await self._keyring("get_password", name)
            return Key(secret, _("the system keyring"), saved=True) if secret else None
        return Key(entry, str(self._path), saved=True) if isinstance(entry, str) else None

    async def save(self, name: str, secret: str) -> str:
        old = self._read().get(name)
        entry: object = secret
        with suppress(DeepCodeError):
            if self._use_keyring:
                await self._keyring("set_password", name, secret)
                if await self._keyring("get_password", name) == secret:  # some keep nothing
                    entry = _IN_KEYRING
            elif old == _IN_KEYRING:
                await self._keyring("delete_password", name)
        self._write(name, entry)
        return _("the system keyring") if entry == _IN_KEYRING else str(self._path)

    async def delete(self, name: str) -> bool:
        if (entry := self._read().get(name)) is None:
            return False
        if entry == _IN_KEYRING and await self._keyring("get_password", name):
            await self._keyring("delete_password", name)
        self._write(name, None)
        return True

    def _read(self) -> dict[str, object]:
        if not (text := (read_text(self._path) or "").strip()):
            return {}
        problem = _("{path} is damaged. Delete it, and run `deepcode setup` again.")
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            data = json.loads(text)
            if data["version"] > VERSION:
                problem = _("{path} was written by a newer DeepCode. Upgrade to use it.")
            elif isinstance(data["secrets"], dict):
                return data["secrets"]
        raise DeepCodeError(problem.format(path=self._path), "bad_key")

    def _write(self, name: str, entry: object) -> None:
        with locked(self._path):
            secrets = {n: e for n, e in (self._read() | {name: entry}).items() if e is not None}
            with suppress(FileNotFoundError):
                self._path.chmod(0o600)
            text = json.dumps({"version": VERSION, "secrets": secrets}, indent=2)
            write_atomically(self._path, f"{text}\n".encode())

    async def _keyring(self, action: str, name: str, *secret: str) -> str | None:
        outcome = Future[str | None]()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                import keyring

                # Each DEEPCODE_HOME has its own secrets.
                account = f"{name} ({self._path.parent})"
                outcome.set_result(getattr(keyring, action)(KEYRING_SERVICE, account, *secret))
            except Exception as error:
                outcome.set_exception(error)

        # Not an executor's thread: one that hangs on a locked keyring would hold up the exit.
        threading.Thread(target=work, daemon=True).start()
        try:
            async with asyncio.timeout(KEYRING_SECONDS):
                return await asyncio.wrap_future(outcome)
        except Exception as error:
            text = _(
                "The system keyring, which holds the secret {name}, could not be opened ({cause})."
                " Unlock it, or set credentialStore to file and save the secret again."
            )
            cause = type(error).__name__
            raise DeepCodeError(text.format(name=name, cause=cause), "bad_key") from None
