"""What every step of one command shares: the user's choices, a scratch folder and the network."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from deepcode_sdk import Context, DeepCodeError, http
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Confirm, hold
from deepcode_sdk.shell import Command, Finished, Shell
from deepcode_sdk.storage import private_folder

import httpx  # isort: skip

_ = translator(__file__)
MAX_DOWNLOAD_BYTES = 500_000_000
MAX_DOCUMENT_BYTES = 50_000_000
PROGRAM_SECONDS = 900
_PROGRESS_BYTES = 10_000_000


class Choices(NamedTuple):
    """The flags of a command. The `scope` is `user`, `project`, or `run` for this run alone."""

    allow_unsigned: bool = False
    yes: bool = False
    dry_run: bool = False
    trusted: bool = False
    editable: bool = False
    signer: str = ""
    issuer: str = ""
    scope: str = "user"


class Job:
    def __init__(
        self, ctx: Context, confirm: Confirm | None, choices: Choices, client: httpx.AsyncClient
    ) -> None:
        self.ctx, self.settings, self.confirm, self.choices = ctx, ctx.settings, confirm, choices
        self.scratch = ctx.home / "plugins" / "tmp" / os.urandom(8).hex()
        self.refreshed: set[str] = set()
        self.quiet = False
        self.progress: Callable[[float], None] = lambda _share: None
        self._client = client

    def say(self, text: str) -> None:
        if not self.quiet:
            self.ctx.notify(text)

    def folder(self) -> Path:
        """A new folder that ends with the job. It can be renamed into the store."""
        hold(self.ctx.home, [self.scratch])
        return Path(tempfile.mkdtemp(dir=private_folder(self.scratch)))

    async def read(self, url: str, headers: Mapping[str, str] = {}) -> bytes | None:
        """A document, or `None` if there is none at that address."""
        path = self.folder() / "document"
        found = await self._save(url, path, MAX_DOCUMENT_BYTES, headers)
        return path.read_bytes() if found else None

    async def download(self, url: str, name: str = "", headers: Mapping[str, str] = {}) -> Path:
        path = self.folder() / (Path(name or file_name(url)).name.strip(".") or "download")
        if not url.startswith("file:"):
            self.say(_("Downloading {name}").format(name=path.name))
        if not await self._save(url, path, MAX_DOWNLOAD_BYTES, headers):
            raise DeepCodeError(_("There is nothing at {url}.").format(url=shown(url)))
        return path

    async def run(self, argv: Sequence[str], cwd: Path, **env: str | None) -> Finished:
        """Run git or uv, which then trust the certificates that DeepCode does."""
        command = Command(argv, cwd, {**self._certificates, **env})
        return await self.ctx.get(Shell).run(command, timeout=PROGRAM_SECONDS)

    @cached_property
    def _certificates(self) -> dict[str, str]:
        if not self.settings["caFile"]:
            return {}
        import certifi

        http.ssl_context(self.settings)  # explains a file that is of no use
        files = Path(certifi.where()), Path(self.settings["caFile"]).expanduser()
        (both := self.folder() / "ca.pem").write_bytes(b"\n".join(map(Path.read_bytes, files)))
        return dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), str(both))

    async def _save(self, url: str, path: Path, limit: int, headers: Mapping[str, str]) -> bool:
        too_large = _("{url} is larger than {limit} MB.")
        too_large = too_large.format(url=shown(url), limit=limit // 1_000_000)
        if url.startswith("file:"):
            local = Path(unquote(urlsplit(url).path))
            if not (local := local / "index.html" if local.is_dir() else local).is_file():
                return False
            if local.stat().st_size > limit:
                raise DeepCodeError(too_large)
            return bool(shutil.copyfile(local, path))
        try:
            async with self._client.stream("GET", url, headers=headers) as response:
                if response.status_code == 404:
                    return False
                stated = response.raise_for_status().headers.get("content-length", "")
                if stated.isdigit() and int(stated) > limit:
                    raise DeepCodeError(too_large)
                with path.open("wb") as file:
                    async for chunk in response.aiter_bytes():
                        if file.tell() + file.write(chunk) > limit:
                            raise DeepCodeError(too_large)
                        if stated.isdigit() and int(stated):
                            self.progress(min(1, file.tell() / int(stated)))
                        if file.tell() % _PROGRESS_BYTES < len(chunk):
                            self.say(f"  {file.tell() // 1_000_000} MB")
        except httpx.HTTPError as error:
            raise DeepCodeError(http.explain(error)) from None
        except httpx.InvalidURL:
            raise DeepCodeError(_("{url} is not an address.").format(url=shown(url))) from None
        return True


@asynccontextmanager
async def working(ctx: Context, confirm: Confirm | None, choices: Choices) -> AsyncIterator[Job]:
    async with http.client(ctx.settings, follow_redirects=True) as client:
        job = Job(ctx, confirm, choices, client)
        try:
            yield job
        except OSError as error:
            raise DeepCodeError(f"{error.filename or job.scratch}: {error.strerror}.") from None
        finally:
            shutil.rmtree(job.scratch, ignore_errors=True)


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def shown(url: str) -> str:
    """A URL without its credentials and its query."""
    scheme, separator, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}{separator}{host.rpartition('@')[2]}{slash}{path}"


def complaint(finished: Finished) -> str:
    """The last words of a program that failed."""
    if finished.stopped:
        return _("It did not finish in {seconds} seconds.").format(seconds=PROGRAM_SECONDS)
    return "\n".join((finished.stderr.strip() or finished.stdout.strip()).splitlines()[-15:])
