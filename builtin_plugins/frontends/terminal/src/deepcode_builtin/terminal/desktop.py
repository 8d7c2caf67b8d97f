"""Reaches the user's editor and clipboard, and the pictures that they drop."""

import asyncio
import base64
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from prompt_toolkit.application import in_terminal

from deepcode_builtin.terminal.screen import write
from deepcode_sdk import DeepCodeError, Image, images
from deepcode_sdk.i18n import translator

_ = translator(__file__)

CLIPBOARD_SECONDS, MAX_DROPPED_TEXT = 5, 20_000
_COPY = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "-ib"])
_PASTE = (
    ["wl-paste", "--type", "image/png"],
    ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    ["osascript", "-e", "the clipboard as «class PNGf»"],
)


async def edit(text: str, suffix: str = ".md") -> str:
    """The text as the user's editor leaves it."""
    known = (name for name in ("nano", "vim", "vi") if shutil.which(name))
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or next(known, "")
    if not editor:
        raise DeepCodeError(_("No editor was found. Set the variable EDITOR."))
    with tempfile.TemporaryDirectory(prefix="deepcode-") as folder:
        path = Path(folder, "draft").with_suffix(suffix)
        path.write_bytes(text.encode(errors="replace"))
        async with in_terminal():
            command = f"{editor} {shlex.quote(str(path))}"
            process = await asyncio.create_subprocess_shell(command)
            try:
                code = await process.wait()
            finally:
                with suppress(ProcessLookupError):  # if we are ended, it must not keep the terminal
                    process.terminate()
        if code or not path.is_file():
            problem = _("{editor} ended with code {code}, so nothing was changed.")
            raise DeepCodeError(problem.format(editor=editor, code=code))
        edited = path.read_bytes().decode("utf-8-sig", "replace")
    return edited if text.endswith("\n") else edited.removesuffix("\n")  # most editors add one


async def copy(text: str) -> None:
    """Ask the terminal, which works over ssh too, and then whatever else can take it."""
    data = text.encode(errors="replace")
    write(f"\x1b]52;c;{base64.b64encode(data).decode()}\x07")
    if "TMUX" in os.environ:  # by default tmux takes no such request from a program in a pane
        await asyncio.to_thread(_run, ["tmux", "load-buffer", "-w", "-"], data)
    for command in () if "SSH_TTY" in os.environ else _COPY:
        if await asyncio.to_thread(_run, command, data) is not None:
            break


def clipboard_image() -> Image:
    for command in _PASTE:
        data = _run(command) or b""
        if sys.platform == "darwin" and (digits := data.partition(b"PNGf")[2]):
            data = bytes.fromhex(digits.decode().strip("»\n"))
        if images.media_type(data):
            return images.prepare(data)
    problem = _("No picture is on the clipboard. On Linux this needs wl-paste or xclip.")
    raise DeepCodeError(problem)


def dropped_images(text: str) -> list[Path]:
    """The pictures that a paste names, if it is nothing but their paths, as a drop is."""
    if len(text) > MAX_DROPPED_TEXT or not text.strip(" \r\n'\"").lower().endswith(images.SUFFIXES):
        return []
    with suppress(ValueError, OSError):
        for names in [text.strip()], shlex.split(text):
            plain = (unquote(name[7:]) if name.startswith("file://") else name for name in names)
            paths = [Path(os.path.expanduser(name)) for name in plain]
            if all(map(_is_picture, paths)):
                return paths
    return []


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        return images.prepare(file.read(images.MAX_FILE_BYTES + 1), str(path))


def _is_picture(path: Path) -> bool:
    return path.is_absolute() and path.suffix.lower() in images.SUFFIXES and os.path.isfile(path)


def _run(command: list[str], data: bytes | None = None) -> bytes | None:
    """A program that takes the clipboard stays behind to serve it, so it is given no pipe."""
    out = subprocess.PIPE if data is None else subprocess.DEVNULL
    with suppress(OSError, subprocess.SubprocessError):
        return (
            subprocess.run(
                command,
                input=data or b"",
                stdout=out,
                stderr=subprocess.DEVNULL,
                timeout=CLIPBOARD_SECONDS,
                check=True,
            ).stdout
            or b""
        )
    return None
