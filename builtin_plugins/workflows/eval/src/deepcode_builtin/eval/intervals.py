"""How sure a pass rate, or a difference between two, can be said to be.

Runs of one task are not independent: an agent tends to pass it always or never. So the task is the
unit here, and repeating runs cannot make a few tasks look like many.
"""

import math
import random
from collections.abc import Iterable, Sequence
from itertools import product
from statistics import NormalDist, fmean, variance
from typing import NamedTuple

EXACT_UP_TO = 14
SAMPLES = 20_000
_Z = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    """A share, and its 95% interval."""

    value: float
    low: float
    high: float


def pass_rate(tasks: Sequence[Sequence[bool]]) -> Rate:
    """The mean of the tasks' own rates, with Wilson's interval for the effective sample size:
    that of independent runs which would vary as much as these tasks do."""
    rates = [fmean(runs) for runs in tasks]
    mean, count, runs = fmean(rates), len(rates), sum(map(len, tasks))
    if count == 1:  # this says nothing of other tasks, only of more runs of the one
        return wilson(mean, runs)
    if mean in (0, 1):
        return wilson(mean, count)
    spread = variance(rates) / count
    # The spread is itself an estimate from few tasks: Korn and Graubard's correction for that.
    size = mean * (1 - mean) / spread * (_Z / _student(count - 1)) ** 2 if spread else runs
    return wilson(mean, min(max(size, count), runs))


def wilson(share: float, size: float) -> Rate:
    scale = 1 + _Z**2 / size
    centre = (share + _Z**2 / (2 * size)) / scale
    half = _Z * math.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2)) / scale
    return Rate(share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half)))


def chance(differences: Sequence[float]) -> float:
    """The two-sided p-value of differences by task, from flipping their signs."""
    values = [value for value in differences if abs(value) > 1e-9]
    flips: Iterable[Sequence[int]] = product((1, -1), repeat=len(values))
    if sampled := len(values) > EXACT_UP_TO:
        dice = random.Random(0)
        flips = (dice.choices((1, -1), k=len(values)) for _ in range(SAMPLES))
    seen = abs(sum(values)) - 1e-9
    as_far = [
        abs(sum(s * v for s, v in zip(signs, values, strict=True))) >= seen for signs in flips
    ]
    return (sum(as_far) + sampled) / (len(as_far) + sampled)


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t. From 3 degrees on, the series is within 1% of it."""
    if freedom < 3:
        return (12.706, 4.303)[freedom - 1]
    return _Z + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3
