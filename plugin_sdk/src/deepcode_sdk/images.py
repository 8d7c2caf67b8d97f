"""Recognises pictures, and brings them within what the model accepts."""

import base64
import io
import warnings
import zlib
from typing import TYPE_CHECKING

from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.values import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

__all__ = ["MAX_FILE_BYTES", "SUFFIXES", "media_type", "prepare"]

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
MAX_FILE_BYTES = 64 << 20
MAX_SOURCE_PIXELS = 170_000_000
MAX_PIXELS = 1302 * 1302  # the model sees no more than this, so more is only a slower upload
MAX_SIDE = 4096
MAX_BYTES = 1 << 20  # the picture is uploaded again with every later step
_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"II*\0": "image/tiff",
    b"MM\0*": "image/tiff",
}
_ACCEPTED = ("image/png", "image/jpeg", "image/gif", "image/webp")
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_ORIENTATION = 0x0112


def media_type(data: bytes) -> str | None:
    """The type of a picture by its first 16 bytes, or `None` for any other content."""
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    if data[:2] == b"BM" and data[6:10] == bytes(4):
        return "image/bmp"
    return next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)


def prepare(data: bytes, name: str = "The image") -> Image:
    """A picture that can be sent: unchanged if it fits, or else upright, scaled and converted.

    Raises `DeepCodeError`, with `name` in its message, for one that is damaged or too large.
    """
    from PIL import Image as pillow

    if (kind := media_type(data)) is None:
        raise DeepCodeError(f"{name} is not a PNG, JPEG, GIF, WebP, BMP or TIFF picture.")
    if kind == "image/png" and len(data) <= MAX_FILE_BYTES:
        data = _without_damaged_extras(data)
    too_large = DeepCodeError(
        f"{name} is over {MAX_FILE_BYTES >> 20} MB or {MAX_SOURCE_PIXELS // 10**6} megapixels."
        " Crop or scale it first."
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = pillow.open(io.BytesIO(data), formats=_FORMATS)
            if len(data) > MAX_FILE_BYTES or picture.width * picture.height > MAX_SOURCE_PIXELS:
                raise too_large
            picture.load()
            plain = kind in _ACCEPTED and picture.getexif().get(_ORIENTATION, 1) == 1
            if not (plain and len(data) <= MAX_BYTES and _fitting(picture) == picture.size):
                kind, data = _shrunk(picture, lossless=kind != "image/jpeg")
    except pillow.DecompressionBombError:
        raise too_large from None
    except DeepCodeError:
        raise
    except Exception:  # decoders raise nearly anything on damaged input
        raise DeepCodeError(f"{name} is damaged, and cannot be decoded.") from None
    return Image(kind, base64.b64encode(data).decode())


def _without_damaged_extras(png: bytes) -> bytes:
    """Browsers skip an optional chunk, such as a colour profile, whose checksum is wrong."""
    kept, start = [png[:8]], 8
    while start < len(png) and png[start + 4 : start + 8] != b"IDAT":
        end = start + 12 + int.from_bytes(png[start : start + 4])
        chunk, start = png[start:end], end
        if not chunk[4:5].islower() or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
    return b"".join([*kept, png[start:]])


def _fitting(picture: "Picture") -> tuple[int, int]:
    width, height = picture.size
    scale = min(1, (MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE / max(width, height))
    return max(1, int(width * scale)), max(1, int(height * scale))


def _shrunk(picture: "Picture", lossless: bool) -> tuple[str, bytes]:
    from PIL import Image as pillow
    from PIL import ImageOps

    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda level: level / 256)
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture = picture.resize(_fitting(picture), pillow.Resampling.LANCZOS, reducing_gap=3)
    if lossless and len(data := _saved(picture, "PNG")) <= MAX_BYTES:
        return "image/png", data
    flat = pillow.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    for quality in 88, 70, 45, 20:
        if len(data := _saved(flat, "JPEG", quality=quality)) <= MAX_BYTES:
            break
    return "image/jpeg", data


def _saved(picture: "Picture", kind: str, **options: int) -> bytes:
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()
