"""From data to the interleaved codewords of a symbol."""

import csv
from functools import cache
from itertools import cycle, islice, zip_longest
from pathlib import Path

ALPHABET = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ $%*+-./:"


class DataTooLong(ValueError):
    pass


def table(name):
    return list(csv.reader(Path(__file__).with_name(name).read_text("ascii").splitlines()))[1:]


BLOCKS = {(int(v), level): (int(n), int(ec)) for v, level, n, ec in table("blocks.csv")}
CENTRES = {int(v): list(map(int, centres.split())) for v, centres in table("alignment.csv")}
POWERS = [1]
for _ in range(254):
    POWERS.append(POWERS[-1] << 1 ^ (0x11D if POWERS[-1] & 0x80 else 0))
LOGS = {value: power for power, value in enumerate(POWERS)}


def capacity(version, level):
    """In data codewords."""
    side, marks = 17 + 4 * version, len(CENTRES[version])
    aligning = 25 * (marks**2 - 3) - 10 * (marks - 2) if marks else 0
    free = side**2 - 3 * 64 - 31 - 2 * (side - 16) - aligning - 36 * (version >= 7)
    count, correction = BLOCKS[version, level]
    return free // 8 - count * correction


def segment(data):
    """The mode, the widths of the length by size of symbol, and the bits."""
    if data.isdigit():
        groups = (data[at : at + 3] for at in range(0, len(data), 3))
        return 1, (10, 12, 14), "".join(f"{int(g):0{3 * len(g) + 1}b}" for g in groups)
    if set(data) <= set(ALPHABET):
        values = [ALPHABET.index(byte) for byte in data]
        pairs = zip_longest(values[::2], values[1::2])
        bits = (f"{a:06b}" if b is None else f"{45 * a + b:011b}" for a, b in pairs)
        return 2, (9, 11, 13), "".join(bits)
    return 4, (8, 16, 16), "".join(f"{byte:08b}" for byte in data)


def build(data, level, versions):
    """The first of `versions` that holds the data, and its codewords."""
    mode, widths, payload = segment(data)
    for version in versions:
        width, room = widths[(version > 9) + (version > 26)], capacity(version, level)
        bits = f"{mode:04b}{len(data):0{width}b}{payload}"
        if len(bits) <= 8 * room:
            bits = (bits + "0000")[: 8 * room]
            words = [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]
            words += islice(cycle((0xEC, 0x11)), room - len(words))
            return version, interleave(words, *BLOCKS[version, level])
    raise DataTooLong(f"{len(data)} bytes do not fit at level {level}")


def interleave(words, count, correction):
    (short, longer), source = divmod(len(words), count), iter(words)
    blocks = [list(islice(source, short + (n >= count - longer))) for n in range(count)]
    checks = [remainder(block, correction) for block in blocks]
    columns = [*zip_longest(*blocks), *zip(*checks, strict=True)]
    return [word for column in columns for word in column if word is not None]


def times(a, b):
    return POWERS[(LOGS[a] + LOGS[b]) % 255] if a and b else 0


@cache
def multiples(degree):
    """The generator polynomial without its leading term, times each byte."""
    terms = [1]
    for root in POWERS[:degree]:
        terms = [a ^ times(b, root) for a, b in zip([*terms, 0], [0, *terms], strict=True)]
    return [int.from_bytes(bytes(times(term, byte) for term in terms[1:])) for byte in range(256)]


def remainder(block, degree):
    rest, shift = 0, 8 * (degree - 1)
    for word in block:
        rest = (rest % (1 << shift)) << 8 ^ multiples(degree)[word ^ rest >> shift]
    return rest.to_bytes(degree)
