"""95% confidence intervals for small samples of trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, pi, sqrt, tan
from statistics import NormalDist, fmean, variance

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float | None = None  # None when there are too few trials for an interval
    high: float | None = None

    @property
    def differs_from_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def estimate_proportion(hits: int, total: int) -> Estimate | None:
    """Uses Wilson's score interval, which stays valid at 0% and 100%."""
    if not total:
        return None
    rate, correction = hits / total, _Z**2 / total
    centre = (rate + correction / 2) / (1 + correction)
    margin = _Z * sqrt(rate * (1 - rate) / total + correction / (4 * total)) / (1 + correction)
    return _rounded(rate, max(0, centre - margin), min(1, centre + margin))


def difference_of_proportions(first: Sequence[bool], second: Sequence[bool]) -> Estimate | None:
    """Uses Newcombe's hybrid score interval."""
    a, b = estimate_proportion(sum(first), len(first)), estimate_proportion(sum(second), len(second))
    if not (a and b):
        return None
    assert a.low is not None and a.high is not None and b.low is not None and b.high is not None
    gap = a.value - b.value
    below, above = hypot(a.value - a.low, b.high - b.value), hypot(a.high - a.value, b.value - b.low)
    return _rounded(gap, gap - below, gap + above)


def difference_of_means(first: Sequence[float], second: Sequence[float]) -> Estimate | None:
    """Uses Welch's interval."""
    if not (first and second):
        return None
    gap = fmean(first) - fmean(second)
    if min(len(first), len(second)) < 2:
        return Estimate(round(gap, 4))
    a, b = variance(first) / len(first), variance(second) / len(second)
    if not a + b:
        return _rounded(gap, gap, gap)
    freedom = (a + b) ** 2 / (a**2 / (len(first) - 1) + b**2 / (len(second) - 1))
    margin = student_t(max(1, int(freedom + 1e-9))) * sqrt(a + b)
    return _rounded(gap, gap - margin, gap + margin)


def student_t(freedom: int) -> float:
    """The 97.5th percentile: exact for 1 and 2 degrees of freedom, then Fisher's expansion."""
    if freedom <= 2:
        return tan(0.475 * pi) if freedom == 1 else 0.95 / sqrt(2 * 0.975 * 0.025)
    z = _Z
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / float(freedom) ** power for power, term in enumerate(terms, 1))


def _rounded(value: float, low: float, high: float) -> Estimate:
    return Estimate(round(value, 4), round(low, 4), round(high, 4))
