"""From codewords to modules, and to an image."""

import re
import struct
import zlib
from itertools import pairwise, product
from typing import NamedTuple

from qr.codewords import CENTRES, build

LEVELS = {"L": 1, "M": 0, "Q": 3, "H": 2}
MASKS = (
    lambda y, x: (y + x) % 2,
    lambda y, x: y % 2,
    lambda y, x: x % 3,
    lambda y, x: (y + x) % 3,
    lambda y, x: (y // 2 + x // 3) % 2,
    lambda y, x: y * x % 2 + y * x % 3,
    lambda y, x: (y * x % 2 + y * x % 3) % 2,
    lambda y, x: ((y + x) % 2 + y * x % 3) % 2,
)


class Code(NamedTuple):
    version: int
    level: str
    mask: int
    modules: list

    def png(self, scale=4, border=4):
        if scale < 1 or border < 0:
            raise ValueError("bad scale or border")
        side, margin = len(self.modules) + 2 * border, [False] * border
        blank = [[False] * side] * border
        rows = blank + [margin + row + margin for row in self.modules] + blank
        lines = (b"".join((b"\0" if dark else b"\xff") * scale for dark in row) for row in rows)
        pixels = zlib.compress(b"".join((b"\0" + line) * scale for line in lines))
        head = struct.pack(">2I5B", side * scale, side * scale, 8, 0, 0, 0, 0)
        chunks = b"IHDR" + head, b"IDAT" + pixels, b"IEND"
        framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
        return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def encode(data, level="M", version=None, mask=None):
    if level not in LEVELS or version not in (None, *CENTRES) or mask not in (None, *range(8)):
        raise ValueError("bad level, version or mask")
    data = data.encode() if isinstance(data, str) else data
    version, words = build(data, level, [version] if version else CENTRES)
    masks = range(8) if mask is None else [mask]
    codes = [Code(version, level, one, draw(version, level, one, words)) for one in masks]
    return min(codes, key=penalty) if mask is None else codes[0]


def protected(value, generator):
    """`value` followed by its BCH check bits."""
    rest = value = value << generator.bit_length() - 1
    while (excess := rest.bit_length() - generator.bit_length()) >= 0:
        rest ^= generator << excess
    return value | rest


def patterns(version, level, mask):
    """All that is not data. None marks a module that is still free."""
    side = 17 + 4 * version
    grid = [[None] * side for _ in range(side)]

    def rings(y, x, radius, light):
        for dy, dx in product(range(-radius, radius + 1), repeat=2):
            if 0 <= y + dy < side and 0 <= x + dx < side:
                grid[y + dy][x + dx] = max(abs(dy), abs(dx)) not in light

    for at in range(side):
        grid[6][at] = grid[at][6] = at % 2 == 0
    for y, x in (3, 3), (3, side - 4), (side - 4, 3):
        rings(y, x, 4, (2, 4))
    for y, x in product(CENTRES[version], repeat=2):
        if (y, x) not in ((6, 6), (6, side - 7), (side - 7, 6)):
            rings(y, x, 2, (1,))
    form = protected(LEVELS[level] << 3 | mask, 0x537) ^ 0x5412
    corner = [(y, 8) for y in (0, 1, 2, 3, 4, 5, 7, 8)] + [(8, x) for x in (7, 5, 4, 3, 2, 1, 0)]
    split = [(8, side - 1 - n) for n in range(8)] + [(side - 7 + n, 8) for n in range(7)]
    for bit, (y, x) in (*enumerate(corner), *enumerate(split)):
        grid[y][x] = bool(form >> bit & 1)
    grid[side - 8][8] = True
    for bit in range(18 if version >= 7 else 0):
        y, x = bit // 3, side - 11 + bit % 3
        grid[y][x] = grid[x][y] = bool(protected(version, 0x1F25) >> bit & 1)
    return grid


def draw(version, level, mask, words):
    grid = patterns(version, level, mask)
    side, bits = len(grid), iter("".join(f"{word:08b}" for word in words))
    for turn, right in enumerate([*range(side - 1, 6, -2), 5, 3, 1]):
        for y in range(side) if turn % 2 else reversed(range(side)):
            for x in right, right - 1:
                if grid[y][x] is None:
                    grid[y][x] = (next(bits, "0") == "1") != (MASKS[mask](y, x) == 0)
    return grid


def penalty(code):
    rows = ["".join("01"[dark] for dark in row) for row in code.modules]
    lines = rows + list(map("".join, zip(*rows, strict=True)))
    runs = sum(len(run) - 2 for line in lines for run in re.findall("0{5,}|1{5,}", line))
    finders = sum(len(re.findall("(?=10111010000|00001011101)", line)) for line in lines)
    squares = sum(
        upper[x : x + 2] == lower[x : x + 2] in ("00", "11")
        for upper, lower in pairwise(rows)
        for x in range(len(rows) - 1)
    )
    dark = "".join(rows).count("1") / len(rows) ** 2
    return runs + 3 * squares + 40 * finders + 10 * int(abs(dark - 0.5) * 20)
