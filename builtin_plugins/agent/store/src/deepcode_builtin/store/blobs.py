"""Keeps each picture once, beside the log, under the hash of its bytes."""

import binascii
import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_builtin.store.lines import Record
from deepcode_sdk.storage import write_atomically

FOLDER = "blobs"
_LOST = "\n[A picture is missing here: its file was lost.]"


def stow(record: Mapping[str, Any], found: dict[str, bytes]) -> Mapping[str, Any]:
    """The record as the log has it: a picture's `data` goes into `found`, named by `blob`."""

    def stowed(image: Record) -> Record:
        with suppress(ValueError):
            # Anything but plain base64 stays as it is, or it would come back changed.
            if _base64(data := binascii.a2b_base64(image["data"])) == image["data"]:
                found[name := hashlib.sha256(data).hexdigest()] = data
                return {"media_type": image["media_type"], "blob": name}
        return image

    return _each(record, lambda message: {**message, "images": [*map(stowed, message["images"])]})


def save(found: Mapping[str, bytes], folder: Path) -> None:
    for name, data in found.items():
        if not (path := folder / FOLDER / name).exists():
            write_atomically(path, data)


def fetch(record: Mapping[str, Any], folder: Path) -> Mapping[str, Any]:
    """The reverse of `stow`. A picture that is gone or damaged leaves a note for the model."""

    def loaded(image: Any) -> Any:
        with suppress(OSError, KeyError, TypeError, ValueError):
            if "data" in image:
                return image
            data = (folder / FOLDER / Path(image["blob"]).name).read_bytes()
            if hashlib.sha256(data).hexdigest() == image["blob"]:
                return {**image, "data": _base64(data)}
        return None

    def fetched(message: Mapping[str, Any]) -> Record:
        images = [*map(loaded, message["images"])]
        text = f"{message.get('text', '')}{_LOST * images.count(None)}"
        return {**message, "text": text, "images": [*filter(None, images)]}

    return _each(record, fetched)


def _base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _each(
    record: Mapping[str, Any], change: Callable[[Mapping[str, Any]], Record]
) -> Mapping[str, Any]:
    """Change the messages that have pictures: the record itself, or those that it lists."""

    def changed(item: Any) -> Any:
        pictured = isinstance(item, dict) and isinstance(item.get("images"), list)
        return change(item) if pictured else item

    if record["type"] == "rebase" and isinstance(record.get("history"), list):
        return {**record, "history": [*map(changed, record["history"])]}
    return changed(record) if record["type"] == "message" else record
