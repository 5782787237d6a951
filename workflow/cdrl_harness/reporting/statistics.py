"""Intervals and tests on one number a run."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05
POWER = 0.8


def half_width(values: np.ndarray) -> Any:
    """Of the Student-t 95% interval for the mean over the first axis. NaN for one run."""
    n = len(values)
    if n < 2:
        return np.full(values.shape[1:], np.nan)[()]
    return stats.t.ppf(1 - ALPHA / 2, n - 1) * values.std(0, ddof=1) / math.sqrt(n)


class Estimate(NamedTuple):
    """A measured quantity with its sampling distribution."""

    value: float
    low: float
    high: float
    p_above: Callable[[float], float]
    """The one-sided p-value for "the true value is above this"."""
    p_below: Callable[[float], float]
    noise: float
    """The standard error times the root of the seed count."""
    groups: int


def _unknown(value: float) -> Estimate:
    return Estimate(value, np.nan, np.nan, lambda bound: 1.0, lambda bound: 1.0, np.nan, 1)


def _student(value: float, samples: Sequence[np.ndarray]) -> Estimate:
    if min(map(len, samples)) < 2:
        return _unknown(value)
    shares = np.array([max(sample.var(ddof=1), 1e-100) / len(sample) for sample in samples])
    error = math.sqrt(shares.sum())
    freedom = shares.sum() ** 2 / (shares**2 / [len(sample) - 1 for sample in samples]).sum()  # Welch
    half = stats.t.ppf(1 - ALPHA / 2, freedom) * error
    return Estimate(
        value,
        value - half,
        value + half,
        lambda bound: float(stats.t.sf((value - bound) / error, freedom)),
        lambda bound: float(stats.t.cdf((value - bound) / error, freedom)),
        math.sqrt(sum(sample.var(ddof=1) for sample in samples)),
        len(samples),
    )


def mean(sample: np.ndarray) -> Estimate:
    return _student(float(sample.mean()), [sample])


def difference(a: np.ndarray, b: np.ndarray) -> Estimate:
    """Welch's, for mean(a) - mean(b)."""
    return _student(float(a.mean() - b.mean()), [a, b])


def log_spread_ratio(a: np.ndarray, b: np.ndarray) -> Estimate:
    """The F test, for log(std(a) / std(b))."""
    if min(len(a), len(b)) < 2 or not (a.std() and b.std()):
        return _unknown(np.nan)
    value, freedoms = math.log(a.std(ddof=1) / b.std(ddof=1)), (len(a) - 1, len(b) - 1)
    high, low = value - np.log(stats.f.ppf([ALPHA / 2, 1 - ALPHA / 2], *freedoms)) / 2
    return Estimate(
        value,
        low,
        high,
        lambda bound: float(stats.f.sf(np.exp(2 * (value - bound)), *freedoms)),
        lambda bound: float(stats.f.cdf(np.exp(2 * (value - bound)), *freedoms)),
        1.0,
        1,
    )


def holm(p_values: Sequence[float], family_size: int | None = None) -> np.ndarray:
    """Adjusted p-values. Tests of the family that could not be made count as p = 1."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * ((family_size or len(p)) - np.arange(len(p))))
    return np.minimum(adjusted, 1)


def seeds_needed(estimate: Estimate, size: float, alpha: float, power: float = POWER) -> float:
    """Seeds a method for a two-sided test at `alpha` to find an effect of `size` with chance `power`."""
    if not (size > 0 and math.isfinite(estimate.noise)):
        return np.nan
    ratio = estimate.noise / size
    normal_limit = ((stats.norm.ppf(1 - alpha / 2) + stats.norm.ppf(power)) * ratio) ** 2
    seeds = max(2.0, math.floor(normal_limit)) + np.arange(40)
    freedom = estimate.groups * (seeds - 1)
    enough = seeds >= ((stats.t.ppf(1 - alpha / 2, freedom) + stats.t.ppf(power, freedom)) * ratio) ** 2
    return float(seeds[enough.argmax()])


def best_and_peers(samples: Sequence[np.ndarray]) -> list[bool]:
    """Which samples have the highest mean or cannot be told from it (Welch, with Holm's correction)."""
    best = max(samples, key=np.mean)
    others = [place for place, sample in enumerate(samples) if sample is not best]
    adjusted = dict(zip(others, holm([2 * difference(best, samples[i]).p_above(0) for i in others]), strict=True))
    return [bool(adjusted.get(place, 1) >= ALPHA) for place in range(len(samples))]
