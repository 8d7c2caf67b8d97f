"""Lays out tables in the room that there is, losing no cell."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.box import Box
from rich.color import ColorSystem
from rich.console import Console
from rich.segment import Segment
from rich.table import Table
from rich.text import Text
from wcwidth import width

from deepcode_builtin.terminal.ink import paint, wrap

_NARROWEST = 9
_UNDERLINED = Box("    \n    \n ╌  \n" + "    \n" * 5)


def table(rows: Sequence[Sequence[str]], columns: int, right: Sequence[bool] = ()) -> Iterator[str]:
    """The first row is the header. Columns marked in `right` are aligned to the right."""
    by_column = list(zip_longest(*rows, fillvalue=""))
    header, *body = list(zip(*by_column, strict=True)) or [()]
    if sum(min(max(map(width, cells)) + 2, _NARROWEST) for cells in by_column) > columns:
        yield from _records(header, body, columns)
        return
    grid = Table(box=_UNDERLINED, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    grid.show_header = any(header)
    for index, name in enumerate(header):
        flush = any(right[index : index + 1])
        grid.add_column(Text.from_ansi(name), overflow="fold", justify="right" if flush else "left")
    for cells in body:
        grid.add_row(*(Text.from_ansi(cell) if "\x1b" in cell else Text(cell) for cell in cells))
    for line in Segment.split_lines(Console(width=columns, height=1).render(grid)):
        row = "".join(
            style.render(text, color_system=ColorSystem.TRUECOLOR) if style else text
            for text, style, _ in line
        ).rstrip()
        yield row if row.strip("╌ ") else paint("faint", row)


def _records(header: Sequence[str], body: Sequence[Sequence[str]], columns: int) -> Iterator[str]:
    """Where the columns do not fit side by side, each cell has a line."""
    for index, cells in enumerate(body or [("",) * len(header)]):
        yield from [""] * bool(index)
        for name, cell in zip(header, cells, strict=True):
            yield from wrap(f"{paint('bold', name)}: {cell}" if name else cell, columns)
