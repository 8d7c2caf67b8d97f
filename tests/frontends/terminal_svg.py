"""Draws the screen of a terminal emulator as SVG."""

from itertools import groupby
from xml.sax.saxutils import escape

WIDTH, HEIGHT, BORDER = 9, 20, 20
FONTS = "'JetBrains Mono',Menlo,Consolas,'DejaVu Sans Mono','Noto Sans Mono CJK SC',monospace"
NAMES = ("paper", "default", "red", "green", "brown", "blue", "magenta", "cyan")
PALETTES = {
    "dark": ("16181f", "dfe2ea", "f7768e", "8fd18a", "e5c07b", "7aa2f7", "c69bf7", "6fd0dd"),
    "light": ("ffffff", "1f2328", "cf222e", "1a7f37", "946200", "0550ae", "8250df", "0b7285"),
}
# Terminals draw these themselves, to fill the cell: the top and the height of each.
BLOCKS = {"█": (0, HEIGHT), "▀": (0, HEIGHT // 2), "▄": (HEIGHT // 2,) * 2, "─": (HEIGHT // 2, 1)}


def svg(screen, theme="dark"):
    palette = dict(zip(NAMES, PALETTES[theme], strict=True))
    lines = max(y + 1 for y in range(screen.lines) if screen.row(y))
    width, height = screen.columns * WIDTH + 2 * BORDER, lines * HEIGHT + 2 * BORDER
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' font-family="{FONTS}" font-size="15">',
        f'<rect width="100%" height="100%" rx="10" fill="#{palette["paper"]}"/>',
    ]

    def box(x, y, cells, tall, colour):
        place = f'x="{BORDER + x * WIDTH}" y="{y}" width="{cells * WIDTH}" height="{tall}"'
        fill = palette.get(colour, colour)
        parts.append(f'<rect {place} fill="#{fill}" shape-rendering="crispEdges"/>')

    for y in range(lines):
        top, cells = BORDER + y * HEIGHT, [(x, screen.buffer[y][x]) for x in range(screen.columns)]
        for colour, run in runs(cells, lambda cell: cell.bg):
            if colour != "default":
                box(run[0][0], top, len(run), HEIGHT, colour)
        for (colour, bold, italic, block), run in runs(cells, look):
            if block:
                box(run[0][0], top + block[0], len(run), block[1], colour)
            elif letters := [(x, cell.data) for x, cell in run if cell.data.strip()]:
                places = " ".join(str(BORDER + x * WIDTH) for x, _ in letters)
                style = ' font-weight="bold"' * bold + ' font-style="italic"' * italic
                text = escape("".join(letter for _, letter in letters))
                fill = palette.get(colour, colour)
                parts.append(
                    f'<text x="{places}" y="{top + 15}" fill="#{fill}"{style}>{text}</text>'
                )
    style = "<style>text{font-variant-ligatures:none}</style>"
    return "\n".join([*parts, style, "</svg>\n"])


def look(cell):
    return cell.fg, cell.bold, cell.italics, BLOCKS.get(cell.data)


def runs(cells, key):
    return [(value, list(run)) for value, run in groupby(cells, lambda item: key(item[1]))]
