"""Finds the model that the settings name, and fetches or converts it once."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.voice.process import run
from deepcode_sdk import DeepCodeError, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import private_folder, try_lock

_ = translator(__file__)
MEGABYTES = {"tiny": 151, "base": 290, "small": 967, "medium": 3_060, "large-v3-turbo": 1_620}
MAX_DOWNLOAD_BYTES = 4 << 30
WEIGHTS = "model.safetensors"
_FILES = ("config.json", "vocab.json", WEIGHTS)
_MAGIC = b"lmgg"


class Source(NamedTuple):
    """`file` is for whisper.cpp. Until it exists, it is made from a `folder` or a hub's `name`."""

    file: Path
    folder: Path | None = None
    name: str = ""


def locate(settings: Settings) -> Source:
    chosen, store = settings["voice.model"], settings.home / "voice"
    if chosen in MEGABYTES:
        return Source(store / f"ggml-{chosen}.bin", name=chosen)
    path = settings.project / os.path.expanduser(chosen)
    if all(os.path.isfile(path / name) for name in _FILES):
        stamp = f"{path} {(path / WEIGHTS).stat().st_mtime_ns}"
        digest = hashlib.sha256(os.fsencode(stamp)).hexdigest()[:16]
        return Source(store / f"ggml-{digest}.bin", folder=path)
    files = sorted(path.glob("*.bin")) if os.path.isdir(path) else [path]
    if usable := list(filter(_is_ggml, files)):
        return Source(max(usable, key=os.path.getsize))
    text = _("voice.model: there is no Whisper model at {path}. Give its path, or one of: {names}")
    raise DeepCodeError(text.format(path=path, names=", ".join(MEGABYTES)))


async def provide(settings: Settings, source: Source, progress: Callable[[float], None]) -> None:
    if source.file.exists():
        return
    try:
        async with _workshop(source.file) as work:
            if source.file.exists():  # another process has made it meanwhile
                return
            if source.folder is None:
                await _download(settings, source.name, work, progress)
            await run("convert", str(source.folder or work), str(work / "model.bin"))
            (work / "model.bin").replace(source.file)
    except OSError as error:
        text = _("The speech model cannot be saved in {path}: {why}.")
        raise DeepCodeError(text.format(path=source.file.parent, why=error.strerror)) from None


@asynccontextmanager
async def _workshop(file: Path) -> AsyncIterator[Path]:
    """An empty folder, for one process at a time. What a killed one left in it goes too."""
    lock, work = os.open(private_folder(file.parent), os.O_RDONLY), file.with_name("unfinished")
    try:
        while not try_lock(lock):
            await asyncio.sleep(0.2)
        shutil.rmtree(work, ignore_errors=True)
        try:
            yield private_folder(work)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    finally:
        os.close(lock)


async def _download(
    settings: Settings, name: str, folder: Path, progress: Callable[[float], None]
) -> None:
    import httpx

    from deepcode_sdk import http

    base = f"{settings['voice.hub'].rstrip('/')}/openai/whisper-{name}/resolve/main"

    async def fetch(client: httpx.AsyncClient, part: str) -> None:
        async with client.stream("GET", f"{base}/{part}") as response:
            response.raise_for_status()
            size = int(response.headers.get("content-length", 0)) or MEGABYTES[name] * 10**6
            with open(folder / part, "wb") as file:
                async for piece in response.aiter_bytes(1 << 20):
                    file.write(piece)
                    if file.tell() > MAX_DOWNLOAD_BYTES:
                        raise httpx.InvalidURL(f"{part} is over {MAX_DOWNLOAD_BYTES >> 30} GB.")
                    if part == WEIGHTS:
                        progress(min(file.tell() / size, 1))

    try:
        async with http.client(settings, follow_redirects=True) as client:
            for part in _FILES:
                await fetch(client, part)
        return
    except httpx.HTTPStatusError as error:
        why = f"{http.shown(error.request.url)}: HTTP {error.response.status_code}."
    except httpx.HTTPError as error:
        why = http.explain(error)
    except httpx.InvalidURL as error:
        why = str(error)
    text = _(
        "The speech model was not downloaded. {why} Set voice.hub to a mirror, or voice.model to a"
        " model on this machine."
    )
    raise DeepCodeError(text.format(why=why))


def _is_ggml(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with open(path, "rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except (OSError, ValueError):
        return False
