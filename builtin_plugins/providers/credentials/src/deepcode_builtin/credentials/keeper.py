"""Finds the key in use, and remembers each secret that passes by so that it can be hidden."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from deepcode_builtin.credentials import masking
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.credentials import DEEPSEEK_KEY, Credentials, Key, SecretVariable
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from deepcode_builtin.credentials.vault import Vault

_ = translator(__file__)
FILE = "credentials.json"
HELPER = "apiKeyHelper"
HELPER_SECONDS = 120  # it may wait for a fingerprint or a password


class Keeper:
    """The `Credentials`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._seen: set[str] = set()
        self._gathered_for: object = None
        self._dotenv: dict[str, str] | None = None
        self._saved: Key | None = None
        self._fetched: tuple[str, float, Key] | None = None  # by which helper, when, and what
        self._one_search = asyncio.Lock()

    async def key(self) -> Key | None:
        async with self._one_search:
            return self._noted(await self._search())

    async def renew(self, refused: Key) -> Key | None:
        if self._fetched and self._fetched[2] is refused:
            self._fetched = None
        self._dotenv = self._saved = None
        key = await self.key()
        return key if key != refused or refused.source == HELPER else None

    def variable(self, name: str) -> Key | None:
        return next(self._values_of(name), None)

    async def load(self, name: str) -> Key | None:
        return self._noted(await self._vault().load(name))

    async def save(self, name: str, secret: str) -> str:
        self._seen.add(secret)
        self._saved = None
        return await self._vault().save(name, secret)

    async def delete(self, name: str) -> bool:
        self._saved = None
        return await self._vault().delete(name)

    def mask(self, text: str) -> str:
        if self._gathered_for is not self._ctx.settings:
            self._gather()
        return masking.mask(text, self._seen)

    async def _search(self) -> Key | None:
        given = self._setting("apiKey")
        if given and given.source in self._ctx.settings.declared["apiKey"].variables:
            return given
        if helper := self._ctx.settings[HELPER].strip():
            return await self._from_helper(helper)
        if token := self._setting("longToken") or self._from_variables("longToken"):
            from deepcode_builtin.credentials.long_token import unwrap

            return unwrap(token)
        if key := given or self._from_variables("apiKey"):
            return key
        self._saved = self._saved or await self.load(DEEPSEEK_KEY)
        return self._saved

    def _values_of(self, name: str) -> Iterator[Key]:
        """Each value that a variable is given, strongest first."""
        sources = reversed(self._ctx.settings.sources("env"))
        places = [(os.environ, name)]
        places += [(env, f"{name} ({layer.name})") for env, layer in sources if not layer.claude]
        for variables, source in *places, (self._env_file(), f"{name} ({self._ctx.home / '.env'})"):
            if isinstance(value := variables.get(name), str) and value.strip():
                yield Key(value.strip(), source)

    def _setting(self, name: str) -> Key | None:
        sources = reversed(self._ctx.settings.sources(name))
        return next((Key(v.strip(), layer.name) for v, layer in sources if v.strip()), None)

    def _from_variables(self, setting: str) -> Key | None:
        names = self._ctx.settings.declared[setting].variables
        return next(filter(None, map(self.variable, names)), None)

    async def _from_helper(self, helper: str) -> Key:
        old = self._fetched if self._fetched and self._fetched[0] == helper else None
        # The wall clock, because a token also ages while the machine sleeps.
        if old and 0 <= (time.time() - old[1]) * 1000 < self._ctx.settings["apiKeyHelperTtlMs"]:
            return old[2]
        try:
            key = await self._run_helper(helper)
        except DeepCodeError as error:
            if old is None:
                raise
            kept = _("{error} The key that it gave before stays in use.")
            self._ctx.notify(kept.format(error=error), "warning")
            key = old[2]
        self._fetched = helper, time.time(), key
        return key

    async def _run_helper(self, helper: str) -> Key:
        from deepcode_sdk.shell import Command, Shell, script

        command = Command(script(helper), self._ctx.project)
        ran = await self._ctx.get(Shell).run(command, timeout=HELPER_SECONDS, limit=1 << 16)
        words = ran.stdout.split()
        if ran.stopped:
            problem = _("apiKeyHelper did not finish in {n} s.").format(n=HELPER_SECONDS)
        elif ran.code:
            said = " ".join(masking.mask(self.mask(ran.stderr), words).split())[-300:]
            problem = _("apiKeyHelper failed with exit code {code}: {said}")
            problem = problem.format(code=ran.code, said=said).rstrip(":： ")
        elif len(words) != 1:
            problem = _("apiKeyHelper must print the key and nothing else, and printed {n} words.")
            problem = problem.format(n=len(words))
        else:
            return Key(words[0], HELPER)
        raise DeepCodeError(problem, "bad_key")

    def _gather(self) -> None:
        """Secrets that are within reach count too, though this session may never use them."""
        settings = self._ctx.settings
        names = list(self._ctx.registry.all(SecretVariable))
        for setting in (setting for setting in settings.declared.values() if setting.secret):
            names += setting.variables
            given = (value for value, _layer in settings.sources(setting.key))
            self._seen.update(value.strip() for value in given if isinstance(value, str))
        self._seen.update(key.value for name in names for key in self._values_of(name))
        if (self._ctx.home / FILE).is_file():
            with suppress(DeepCodeError):  # reported when a secret is needed from it
                self._seen.update(self._vault().in_file())
        self._gathered_for = settings

    def _noted(self, key: Key | None) -> Key | None:
        if key:
            self._seen.add(key.value)
        return key

    def _env_file(self) -> dict[str, str]:
        if self._dotenv is None:
            self._dotenv = {}
            if (path := self._ctx.home / ".env").is_file():
                from deepcode_builtin.credentials.env_file import read

                self._dotenv = read(path, lambda text: self._ctx.notify(text, "warning"))
        return self._dotenv

    def _vault(self) -> "Vault":
        from deepcode_builtin.credentials.vault import Vault

        return Vault(self._ctx.home / FILE, self._ctx.settings["credentialStore"] == "auto")


def for_session(ctx: Context) -> Credentials:
    """Sub-agents share their root's, so that a helper runs once for all of them."""
    return ctx.lineage[-1].get(Credentials) if ctx.parent else Keeper(ctx)
