"""Keeps each picture once, beside the log, under the hash of its bytes."""

import binascii
import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from deepcode_builtin.store.lines import Record
from deepcode_sdk.storage import write_atomically

FOLDER = "blobs"
_LOST = "\n[A picture is missing here: its file was lost.]"


def stow(record: Mapping[str, Any], folder: Path) -> Mapping[str, Any]:
    """The record as the log has it, with `blob` in the place of each picture's `data`."""

    def stowed(image: Record) -> Record:
        data = binascii.a2b_base64(image["data"])
        name = hashlib.sha256(data).hexdigest()
        if not (path := folder / FOLDER / name).exists():
            write_atomically(path, data)
        return {"media_type": image["media_type"], "blob": name}

    return _each(record, lambda message: {**message, "images": [*map(stowed, message["images"])]})


def fetch(record: Mapping[str, Any], folder: Path) -> Mapping[str, Any]:
    """The reverse of `stow`. A picture that is gone or damaged leaves a note for the model."""

    def fetched(message: Mapping[str, Any]) -> Record:
        images, text = [], message.get("text", "")
        for image in message["images"]:
            try:
                data = (folder / FOLDER / Path(image["blob"]).name).read_bytes()
            except (OSError, KeyError, TypeError, ValueError):
                data = None
            if data is None or hashlib.sha256(data).hexdigest() != image["blob"]:
                text = f"{text}{_LOST}"
            else:
                images.append({**image, "data": binascii.b2a_base64(data, newline=False).decode()})
        return {**message, "text": text, "images": images}

    return _each(record, fetched)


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
