"""Scores across environments, after Agarwal et al. (2021), "Deep RL at the Edge of the Statistical Precipice"."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from cdrl_harness.reporting import references
from cdrl_harness.reporting.results import Results
from cdrl_harness.study import Artefact

RESAMPLES = 2000
ENOUGH_RUNS = 10
Strata = Sequence[np.ndarray]


def _bootstrap(statistic: Callable[..., Any], strata: Strata, resamples: int) -> tuple[Any, Any, Any]:
    """The statistic and its 95% percentile interval. Each stratum is resampled by itself."""
    value = statistic(*strata)
    if min(map(len, strata)) < 2:
        return value, value * np.nan, value * np.nan
    interval = stats.bootstrap(
        strata,
        lambda *samples, axis: statistic(*samples),
        n_resamples=resamples,
        batch=500,
        method="percentile",
        vectorized=True,
        rng=np.random.default_rng(0),
    ).confidence_interval
    return value, interval.low, interval.high


def interquartile_mean(scores: Strata, resamples: int = RESAMPLES) -> tuple[float, float, float]:
    """`scores` holds an array of runs for each environment."""
    return _bootstrap(lambda *envs: stats.trim_mean(np.concatenate(envs, -1), 0.25, axis=-1), scores, resamples)


def probability_of_improvement(x: Strata, y: Strata, resamples: int = RESAMPLES) -> tuple[float, float, float]:
    """The chance that a run of x beats a run of y on an environment picked at random. Ties count half."""

    def one(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        n, m = a.shape[-1], b.shape[-1]
        ranks = stats.rankdata(np.concatenate([a, b], -1), axis=-1)
        return (ranks[..., :n].sum(-1) - n * (n + 1) / 2) / (n * m)

    def statistic(*envs: np.ndarray) -> np.ndarray:
        return np.mean([one(a, b) for a, b in zip(envs[: len(x)], envs[len(x) :], strict=True)], 0)

    return _bootstrap(statistic, [*x, *y], resamples)


def performance_profile(scores: Strata, thresholds: np.ndarray, resamples: int = RESAMPLES) -> tuple[Any, ...]:
    """The share of runs that score above each threshold, with equal weight on each environment."""

    def statistic(*envs: np.ndarray) -> np.ndarray:
        return np.mean([np.less.outer(thresholds, env).mean(-1) for env in envs], 0)

    return _bootstrap(statistic, scores, resamples)


class Aggregates(NamedTuple):
    table: Artefact
    envs: list[str]
    summary: pd.DataFrame
    profiles: pd.DataFrame
    note: str


def aggregate(results: Results, table: Artefact) -> Aggregates | None:
    """Over the environments where all the table's methods have complete runs of one budget."""
    methods = [m for m in table.labels if any(results.complete_cell(m, env) for env in table.envs)]
    scores: dict[str, list[np.ndarray]] = {method: [] for method in methods}
    envs = []
    for env in table.envs:
        cells = [cell for method in methods if (cell := results.complete_cell(method, env))]
        if len(cells) == len(methods) and len({cell.budget for cell in cells}) == 1:
            low, high = references.scale(results, env)
            envs.append(env)
            for method, cell in zip(methods, cells, strict=True):
                scores[method].append((cell.scores("final") - low) / (high - low))
    if not envs:
        return None

    everything = np.concatenate([array for arrays in scores.values() for array in arrays])
    thresholds = np.linspace(min(0, everything.min()) - 0.01, max(1, everything.max()), 51)
    reference = table.reference if table.reference in scores else methods[0]
    summary, profiles = [], []
    for method, arrays in scores.items():
        facts = {"table": table.name, "method": method, "steps": results.cells[method, envs[0]].budget}
        row = facts | {"envs": len(envs), "runs": sum(map(len, arrays)), "reference": reference}
        row |= zip(("iqm", "iqm_low", "iqm_high"), interquartile_mean(arrays), strict=True)
        chance = (np.nan,) * 3 if method == reference else probability_of_improvement(scores[reference], arrays)
        summary.append(row | dict(zip(("improvement", "improvement_low", "improvement_high"), chance, strict=True)))
        bands = dict(zip(("share", "low", "high"), performance_profile(arrays, thresholds), strict=True))
        profiles.append(pd.DataFrame(facts | {"threshold": thresholds} | bands))

    counts = sorted({len(array) for arrays in scores.values() for array in arrays})
    notes = []
    if counts[0] < 2:
        notes.append("A cell with one run gives no interval.")
    elif counts[0] < ENOUGH_RUNS:
        notes.append(f"With as few as {counts[0]} runs a cell, these intervals are too narrow.")
    if len(counts) > 1:
        notes.append(f"Cells have {counts[0]} to {counts[-1]} runs, and the interquartile mean weighs each run alike.")
    if left_out := [name for name in (*table.labels, *table.envs) if name not in (*methods, *envs)]:
        notes.append(f"Left out, for want of complete runs: {', '.join(left_out)}.")
    return Aggregates(table, envs, pd.DataFrame(summary), pd.concat(profiles), " ".join(notes))
