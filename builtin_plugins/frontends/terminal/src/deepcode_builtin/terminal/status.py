"""The cat, the row that says what the agent is doing, and the status line."""

import asyncio
import re
import time
from collections.abc import Iterator
from pathlib import Path

from wcwidth import width

from deepcode_builtin.terminal.ink import (
    COLOUR_CODE,
    MARGIN,
    clip,
    coloured,
    ink,
    joined,
    literal,
    paint,
    paragraphs,
)
from deepcode_builtin.terminal.screen import size
from deepcode_sdk import Context, DeepCodeError, Display, SlashCommand, StatusLine, __version__
from deepcode_sdk import protocol as p
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.cost import Cost
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.permissions import current_mode
from deepcode_sdk.text import estimate_tokens, short_path

_ = translator(__file__)

FACE_SECONDS, PART_SECONDS, PART_ROWS = 0.25, 5, 4
TIP_SECONDS = 20
_TIPS = ("btw", "rewind", "memory", "context", "pin", "diff", "recap", "branch")
_LINK = re.compile(r"\x1b\]8;[^\a\x1b]*(?:\a|\x1b\\)")
_CAT = ("█▄     ▄█", "█████████", "██▄███▄██", " ▀█████▀ ")
_FACES = ("=^.^=", "=^.^=", "=o.o=", "=o.o=", "=-.-=", "=o.o=", "=^o^=", "=^.^=")
_MODE_COLOURS = {"default": "grey", "acceptEdits": "accent", "plan": "magenta"}


def welcome(project: Path) -> Iterator[str]:
    columns = size().columns
    folder, room = short_path(project), max(columns - 15, 8)
    words = (
        "",
        paint("bold", "DeepCode ") + paint("grey", __version__),
        ink("grey", folder if len(folder) <= room else f"…{folder[-room:]}"),
        paint("grey", _("/ for commands ∙ @ for files ∙ ? for keys")),
    )
    yield ""
    for art, text in zip(_CAT, words, strict=True):
        yield clip(f"{MARGIN}{paint('brand', art)}   {text}".rstrip(), columns)


class Activity:
    """What the running turn is doing."""

    def __init__(self) -> None:
        self.todos: Display | None = None
        self._since = self._retry_at = 0.0
        self._retry: p.Retrying | None = None
        self._label, self._tokens = "", 0.0

    def hear(self, event: p.Event) -> None:
        match event:
            case p.TurnStarted():
                self._since, self._tokens, self._label = time.monotonic(), 0, ""
            case p.Delta(channel, text):
                self._tokens += estimate_tokens(text * 10) / 10  # pieces are too short to round
                self._label = _("Thinking") if channel == "reasoning" else _("Writing")
            case p.Retrying():
                self._retry, self._retry_at = event, time.monotonic() + event.delay
            case p.CallFinished(_, result) if result.display and result.display.kind == "checklist":
                self.todos = result.display
        if isinstance(event, p.Requested | p.TurnEnded):
            self._label = ""
        if isinstance(event, p.Delta | p.Requested | p.TurnEnded):
            self._retry = None

    def rows(self, ctx: Context, columns: int) -> list[str]:
        now = time.monotonic()
        face = paint("bold brand", _FACES[int((now - self._since) / FACE_SECONDS) % len(_FACES)])
        items = self.todos.rows if self.todos else ()
        task = next((item[1] for item in items if item[0] == "in_progress"), "")
        label = (task or self._label or _("Working")) if ctx.settings["tui.spinnerVerbs"] else ""
        reason = []
        if retry := self._retry:
            left = int(self._retry_at - now + 0.999)
            label = _("Try {n} of {all} in {left}s") if left > 0 else _("Try {n} of {all}")
            label = label.format(n=retry.attempt, all=retry.attempts, left=left)
            reason = list(paragraphs("yellow", retry.reason, columns, paint("yellow", "! ")))[:3]
        minutes, seconds = divmod(int(now - self._since), 60)
        notes = [f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"]
        notes += [_("~{n:,.0f} tokens").format(n=self._tokens)] * (self._tokens >= 100)
        lead = f"{face} {clip(ink('accent', label), columns // 2)}" if label else face
        row = joined(lead, *(paint("grey", n) for n in (*notes, _("Esc stops"))))
        return [*reason, row, *self._tip(ctx, now, columns)]

    def _tip(self, ctx: Context, now: float, columns: int) -> list[str]:
        """A command that is easy to overlook, in its own words, once the user has to wait."""
        turns = int((now - self._since) / TIP_SECONDS)
        if not turns or not ctx.settings["tui.spinnerTipsEnabled"]:
            return []
        name = _TIPS[(int(self._since) + turns) % len(_TIPS)]
        if (command := ctx.registry.find(SlashCommand, name)) is None:
            return []
        tip = _("Tip: /{name} ∙ {about}").format(name=name, about=command.description)
        return [clip(MARGIN + ink("grey", tip), columns)]


class Status:
    """The line is made when something changes, and not for each frame."""

    def __init__(self) -> None:
        self._own: list[tuple[int, str]] = []
        self._parts: dict[str, list[str]] = {}

    def update(self, ctx: Context) -> None:
        self._own = []
        try:
            self._own += _segments(ctx)
        except DeepCodeError as error:
            ctx.notify(str(error), "warning")

    async def update_parts(self, ctx: Context) -> None:
        """Ask the plugins for theirs. One that fails costs a warning."""

        async def render(part: StatusLine) -> list[str]:
            try:
                async with asyncio.timeout(PART_SECONDS):
                    text = await part.render(ctx)
                return [_with_colours(line) for line in text.splitlines()[:PART_ROWS] if line]
            except Exception as error:
                problem = _("The status line's part {name} failed: {error!r}")
                ctx.notify(problem.format(name=part.name, error=error), "warning")
                return []

        parts = ctx.registry.all(StatusLine)
        rendered = await asyncio.gather(*map(render, parts.values()))
        self._parts = dict(zip(parts, rendered, strict=True))

    def rows(self, columns: int, lead: str) -> list[str]:
        """Where there is no room for all, what matters least is left out."""
        for least in range(6):
            line = joined(lead, *(text for rank, text in self._own if rank >= least))
            if width(line) <= columns - len(MARGIN):
                break
        rows = [line]
        for part in self._parts.values():
            if len(part) == 1 and width(longer := joined(rows[-1], *part)) <= columns - len(MARGIN):
                rows[-1] = longer
            else:
                rows += part
        return [MARGIN + row for row in rows[: PART_ROWS + 1]]


def refresh_seconds(ctx: Context) -> float:
    """How often the parts are made anew while nothing happens."""
    written = ctx.settings["statusLine"]
    every = written.get("refreshInterval") if isinstance(written, dict) else None
    return max(1, every) if isinstance(every, int | float) else PART_SECONDS


def _segments(ctx: Context) -> Iterator[tuple[int, str]]:
    mode = current_mode(ctx)
    colour = "bold orange" if mode.otherwise == "allow" else _MODE_COLOURS.get(mode.name, "cyan")
    yield 5, ink(colour, mode.name)
    choice = ctx.get(Models).choose()
    yield 2, ink("grey", choice.model.id)
    yield 0, ink("grey", "off" if choice.effort == "none" else choice.effort)
    if window := ctx.find(ContextWindow):
        fill = window.fill()
        share = fill.used / fill.window
        colour = "red" if share >= 0.8 else "yellow" if share >= 0.6 else "grey"
        percent = f"{share:.1%}" if share < 0.1 else f"{share:.0%}"
        yield 4, paint(colour, _("context {share}").format(share=percent))
    if (cost := ctx.find(Cost)) and (spend := cost.session()).hit_rate is not None:
        yield 1, paint("grey", _("cache {share:.0%}").format(share=spend.hit_rate))
        yield 3, ink("grey", cost.format(spend))


def _with_colours(text: str) -> str:
    """A status line may colour itself, but do nothing else to the terminal."""
    text = _LINK.sub("", text)
    pieces, codes = COLOUR_CODE.split(text), [*COLOUR_CODE.findall(text), "\x1b[0m"]
    if len(pieces) == 1 or not coloured():
        return ink("grey", "".join(pieces))
    return "".join(literal(piece) + code for piece, code in zip(pieces, codes, strict=True))
