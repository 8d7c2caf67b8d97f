"""Bringing pictures within the model's limits."""

import base64
import io
import random

import pytest
from PIL import Image as pillow

from deepcode_sdk import DeepCodeError, images


def saved(picture, kind, **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def opened(image):
    return pillow.open(io.BytesIO(base64.b64decode(image.data)))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_picture_that_fits_is_not_touched(kind):
    data = saved(pillow.new("RGB", (40, 30), "red"), kind)
    image = images.prepare(data)
    assert (image.media_type, base64.b64decode(image.data)) == (f"image/{kind.lower()}", data)


@pytest.mark.parametrize(
    ("mode", "kind", "colour", "expected"),
    [("RGB", "BMP", "red", (255, 0, 0)), ("I;16", "TIFF", 32768, (128, 128, 128))],
)
def test_other_formats_are_converted(mode, kind, colour, expected):
    image = images.prepare(saved(pillow.new(mode, (4, 4), colour), kind))
    assert (image.media_type, opened(image).getpixel((0, 0))) == ("image/png", expected)


@pytest.mark.parametrize(("size", "scaled"), [((2604, 2604), (1302, 1302)), ((9000, 1), (4096, 1))])
def test_a_large_picture_is_scaled_once(size, scaled):
    image = images.prepare(saved(pillow.new("L", size), "PNG"))
    assert opened(image).size == scaled
    assert images.prepare(base64.b64decode(image.data)) == image


def test_a_heavy_picture_is_compressed():
    noise = pillow.frombytes("RGBA", (700, 700), random.Random(1).randbytes(4 * 700 * 700))
    image = images.prepare(saved(noise, "PNG"))
    assert len(base64.b64decode(image.data)) <= images.MAX_BYTES
    assert opened(image).size == (700, 700)


def test_a_photo_is_turned_upright():
    exif = pillow.Exif()
    exif[0x0112] = 6
    photo = saved(pillow.new("RGB", (40, 10)), "JPEG", exif=exif)
    assert opened(images.prepare(photo)).size == (10, 40)


def test_what_cannot_be_sent_is_explained(monkeypatch):
    data = saved(pillow.new("RGB", (99, 99)), "PNG")
    monkeypatch.setattr(images, "MAX_SOURCE_PIXELS", 10_000)
    large = saved(pillow.new("RGB", (101, 101)), "PNG")
    for bad, said in (b"BMW cars", "is not a PNG"), (data[:60], "is damaged"), (large, "is over"):
        with pytest.raises(DeepCodeError, match=f"shot.png {said}"):
            images.prepare(bad, "shot.png")
