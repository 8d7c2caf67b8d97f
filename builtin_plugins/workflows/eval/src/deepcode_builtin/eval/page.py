"""Writes a summary as one HTML page, which runs no script and loads nothing."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from deepcode_builtin.eval.results import Result, Slot
from deepcode_builtin.eval.summary import Rows, Score, Summary, duration, outcome_name
from deepcode_sdk.i18n import language, translator

_ = translator(__file__)
_MARKS = {"pass": "✓", "fail": "✗", "void": "–"}
_FILES = ("agent.log", "check.log", "changes.diff", "request.json")


def render(summary: Summary) -> str:
    title, style = _("DeepCode evaluation"), Path(__file__).with_name("page.css").read_text("utf-8")
    parts = [
        f'<!doctype html><html lang="{language().replace("_", "-")}"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy"',
        " content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f"{_tag('title', title)}<style>{style}</style><main>{_tag('h1', title)}",
        _tag("p", f"{summary.manifest.started} · {summary.conditions()}", "note"),
        *(_tag("p", warning, "warning") for warning in summary.warnings()),
        *(_figures(summary) if summary.scores else ()),
        _tag("h2", _("By task")),
        _grid(summary),
        _tag("h2", _("What was run")),
        _table([(_("Agent"), _("Command")), *summary.manifest.agents.items()], "words"),
        _tag("h2", _("Every run")),
        *(_runs(summary, agent) for agent in summary.manifest.agents),
        "</main></html>",
    ]
    return "\n".join(parts)


def _figures(summary: Summary) -> Iterable[str]:
    yield _tag("h2", _("Pass rate, with its 95% interval"))
    ticks = "".join(_tag("small", f"{share}%") for share in range(0, 101, 25))
    axis = f'<div class="axis" aria-hidden="true">{ticks}</div>'
    yield f'<div class="chart">{"".join(map(_bar, summary.scores))}{axis}</div>'
    yield _table(summary.agent_rows())
    note = _(
        "The interval counts tasks, since runs of one task are not independent. Steps are the mean"
        " and time the median of a run. Every run is priced at the rates of the evaluation's start."
    )
    yield _tag("p", note, "note")
    if summary.comparisons:
        yield _tag("h2", _("Task against task")) + _table(summary.comparison_rows())
    yield _tag("h2", _("Tokens in a run")) + _table(summary.token_rows())


def _bar(score: Score) -> str:
    value, low, high = score.rate
    span = f'<i class="span" style="left:{low:.1%};width:{high - low:.1%}"></i>'
    dot = f'<i class="dot" style="left:{value:.1%}"></i>'
    track = f'<div class="track" aria-hidden="true">{span}{dot}</div>'
    return _tag("span", score.agent) + track + _tag("b", f"{value:.0%}")


def _grid(summary: Summary) -> str:
    agents = list(summary.manifest.agents)
    rows = []
    for task, title in summary.manifest.titles.items():
        cells = ("".join(_mark(*run) for run in summary.runs_of(agent, task)) for agent in agents)
        rows.append([escape(task) + _tag("small", title), *cells])
    return _markup([_("Task"), *agents], rows, "grid")


def _mark(slot: Slot, result: Result) -> str:
    about = escape(f"#{slot.number}: {outcome_name(result)} {result.note}".strip())
    link = f'href="#{quote(slot.path, errors="replace")}" title="{about}" aria-label="{about}"'
    return f'<a class="mark {result.outcome}" {link}>{_MARKS[result.outcome]}</a>'


def _runs(summary: Summary, agent: str) -> str:
    head = [_("Task"), _("Result"), _("Cost"), _("Steps"), _("Failed calls"), _("Time"), _("Files")]
    rows = []
    for task in summary.manifest.titles:
        for slot, result in summary.runs_of(agent, task):
            path = quote(slot.path, errors="replace")
            row = [
                f'<span id="{path}">{escape(task)} #{slot.number}</span>',
                _tag("span", outcome_name(result), result.outcome) + _tag("small", result.note),
                escape(summary.money(result.spent)),
                f"{result.spent.requests:.0f}",
                f"{result.failed_calls}/{result.calls}",
                duration(result.seconds),
                " ".join(
                    f'<a href="{path}/{name}">{name.partition(".")[0]}</a>' for name in _FILES
                ),
            ]
            rows.append(row)
    return f"<details>{_tag('summary', agent)}{_markup(head, rows)}</details>"


def _table(rows: Rows, kind: str = "") -> str:
    return _markup(rows[0], [list(map(escape, row)) for row in rows[1:]], kind)


def _markup(head: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    """`head` is text, and `rows` are HTML."""
    top = "".join(_tag("th", name) for name in head)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="scroll"><table class="{kind}"><tr>{top}</tr>{body}</table></div>'


def _tag(name: str, text: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{escape(text)}</{name}>" if text else ""
