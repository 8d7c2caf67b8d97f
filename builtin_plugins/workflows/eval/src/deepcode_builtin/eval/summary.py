"""Turns results into the figures of each agent, and those into rows for a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean, median
from typing import Any, NamedTuple

from deepcode_builtin.eval.intervals import Rate, chance, pass_rate
from deepcode_builtin.eval.ledger import billed, total
from deepcode_builtin.eval.results import VERSION, Result, Results, Slot
from deepcode_sdk.cost import Spend
from deepcode_sdk.i18n import translator

_ = translator(__file__)
Rows = list[tuple[str, ...]]


class Score(NamedTuple):
    """The runs of one agent that count, by task."""

    agent: str
    tasks: Mapping[str, Sequence[Result]]

    @property
    def runs(self) -> list[Result]:
        return [result for results in self.tasks.values() for result in results]

    @property
    def passes(self) -> int:
        return sum(map(_passed, self.runs))

    @property
    def rate(self) -> Rate:
        return pass_rate([list(map(_passed, results)) for results in self.tasks.values()])

    @property
    def spend(self) -> Spend:
        return total(result.spent for result in self.runs)

    def mean(self, task: str, measure: Callable[[Result], float]) -> float:
        return fmean(map(measure, self.tasks[task]))


class Comparison(NamedTuple):
    """An agent beside the first, on the tasks that both have run."""

    agent: str
    baseline: str
    tasks: int
    difference: float
    p: float
    cost_ratio: float | None


class Summary:
    def __init__(self, results: Results, money: Callable[[Spend], str]) -> None:
        self.manifest, self.money = results.manifest(), money
        self.results = results.read(self.manifest.slots())
        self.billed = billed(results.journal)
        by_agent: dict[str, dict[str, list[Result]]] = {name: {} for name in self.manifest.agents}
        for slot, result in self.results.items():
            if result.outcome != "void":
                by_agent[slot.agent].setdefault(slot.task, []).append(result)
        self.scores = [Score(name, tasks) for name, tasks in by_agent.items() if tasks]
        pairs = (_compared(score, self.scores[0]) for score in self.scores[1:])
        self.comparisons = list(filter(None, pairs))

    def conditions(self) -> str:
        text = _(
            "{model} at effort {effort}. Tasks: {tasks}. Runs of each: {runs}. Billed: {billed}."
        )
        counts = {"tasks": len(self.manifest.digests), "runs": self.manifest.runs}
        return text.format(**self.manifest.conditions, **counts, billed=self.money(self.billed))

    def agent_rows(self) -> Rows:
        head = (
            _("Agent"),
            _("Passed"),
            _("Rate"),
            _("95% interval"),
            _("Cost/run"),
            _("Cost/pass"),
        )
        rows: Rows = [(*head, _("Steps"), _("Failed calls"), _("Time"))]
        for score in self.scores:
            rate, runs = score.rate, score.runs
            calls, failed = sum(r.calls for r in runs), sum(r.failed_calls for r in runs)
            row = (
                score.agent,
                f"{score.passes}/{len(runs)}",
                f"{rate.value:.0%}",
                f"{rate.low * 100:.0f}–{rate.high:.0%}",
                self.money(_share(score.spend, len(runs))),
                self.money(_share(score.spend, score.passes)) if score.passes else "–",
                f"{score.spend.requests / len(runs):.1f}",
                f"{failed}/{calls}",
                duration(median(result.seconds for result in runs)),
            )
            rows.append(row)
        return rows

    def token_rows(self) -> Rows:
        rows: Rows = [(_("Agent"), _("Cache hits"), _("Cache misses"), _("Output"), _("Hit rate"))]
        for score in self.scores:
            spend, count = score.spend, len(score.runs)
            tokens = (f"{amount / count:,.0f}" for amount in (spend.hit, spend.miss, spend.output))
            rows.append((score.agent, *tokens, f"{spend.hit_rate or 0:.0%}"))
        return rows

    def comparison_rows(self) -> Rows:
        against = _("Against {agent}").format(agent=self.scores[0].agent)
        rows: Rows = [(against, _("Points"), "p", _("Cost"), _("Verdict on the pass rate"))]
        for one in self.comparisons:
            clear = _("higher") if one.difference > 0 else _("lower")
            ratio = "–" if one.cost_ratio is None else f"{one.cost_ratio:.2f}×"
            p = f"{one.p:.3f}" if one.p >= 0.001 else "<0.001"
            verdict = clear if one.p < 0.05 else _("could be chance")
            rows.append((one.agent, f"{round(one.difference * 100):+d}", p, ratio, verdict))
        return rows

    def warnings(self) -> Iterator[str]:
        """What a reader must know before trusting the figures."""
        conditions, wanted = self.manifest.conditions, len(self.manifest.slots())
        if (scored := sum(len(score.runs) for score in self.scores)) < wanted:
            text = _("Incomplete: {scored} of {wanted} runs have a result.")
            yield text.format(scored=scored, wanted=wanted)
        if conditions["sandbox"] == "none":
            yield _("There was no sandbox, so the agents could read the checks and solutions.")
        for score in self.scores:
            used = Counter(model for result in score.runs for model in result.models)
            if used[f"{conditions['model']} {conditions['effort']}"] < len(score.runs) or any(
                not model.startswith(f"{conditions['model']} ") for model in used
            ):
                text = _("{agent} asked for another model or effort: {used}.")
                yield text.format(agent=score.agent, used=", ".join(used))
            if count := sum(result.estimated for result in score.runs):
                text = _(
                    "{agent} has replies that were cut short, whose tokens are estimated: {count}."
                )
                yield text.format(agent=score.agent, count=count)

    def runs_of(self, agent: str, task: str) -> list[tuple[Slot, Result]]:
        slots = self.manifest.slots([agent], [task])
        return [(slot, self.results[slot]) for slot in slots if slot in self.results]

    def plain(self) -> dict[str, Any]:
        """The figures, for programs."""
        agents = {
            score.agent: {
                "runs": len(score.runs),
                "passes": score.passes,
                "rate": score.rate._asdict(),
                "spend": score.spend._asdict(),
                "calls": sum(result.calls for result in score.runs),
                "failed_calls": sum(result.failed_calls for result in score.runs),
                "median_seconds": median(result.seconds for result in score.runs),
                "tasks": {task: score.mean(task, _passed) for task in score.tasks},
            }
            for score in self.scores
        }
        return {
            "version": VERSION,
            "conditions": self.manifest.conditions,
            "billed": {"usd": self.billed.usd, "cny": self.billed.cny},
            "agents": agents,
            "comparisons": [one._asdict() for one in self.comparisons],
            "warnings": list(self.warnings()),
        }


def outcome_name(result: Result) -> str:
    return {"pass": _("pass"), "fail": _("FAIL"), "void": _("no result")}[result.outcome]


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.1f} min"


def _passed(result: Result) -> bool:
    return result.outcome == "pass"


def _share(spend: Spend, among: int) -> Spend:
    return spend._replace(usd=spend.usd / among, cny=spend.cny / among)


def _compared(score: Score, first: Score) -> Comparison | None:
    if not (shared := [task for task in score.tasks if task in first.tasks]):
        return None
    differences = [score.mean(task, _passed) - first.mean(task, _passed) for task in shared]
    currency = "cny" if score.spend.no_usd or first.spend.no_usd else "usd"
    ours, theirs = (
        sum(one.mean(task, lambda result: result.spend.get(currency, 0)) for task in shared)
        for one in (score, first)
    )
    ratio = ours / theirs if theirs else None
    return Comparison(
        score.agent, first.agent, len(shared), fmean(differences), chance(differences), ratio
    )
