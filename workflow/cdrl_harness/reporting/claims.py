"""From a claim's comparisons to its verdict.

Every comparison says that some quantity lies within a range. It holds if the data put it inside, and is
reversed if they put it outside; otherwise it is open.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdrl_harness import wording
from cdrl_harness.reporting import references, statistics
from cdrl_harness.reporting.results import CellResult, Results, cpu_seconds_a_step
from cdrl_harness.reporting.statistics import ALPHA, POWER, Estimate
from cdrl_harness.schema import ClaimEntry, ComparisonEntry

COMPARISON_COLUMNS = [
    *("claim", "method", "than", "env", "quantity", "outcome", "effect", "low", "high", "p_holm"),
    *("seeds_needed", "n", "steps"),
]


class Measured(NamedTuple):
    quantity: str
    estimate: Estimate
    within: tuple[float, float]
    size: float
    """The effect to plan seeds for."""
    is_log_ratio: bool = False
    n: int | None = None
    """The runs a side, where it uses only some."""


def _cpu_times(*cells: CellResult) -> list[np.ndarray] | None:
    """Log CPU time a step, on the kind of processor that the cells have most runs on."""
    groups = [
        [r for result in cell.used if (r := result.run.record) and result.status == "finished" and r.cpu_seconds]
        for cell in cells
    ]
    kinds = sorted({(record.cpu, record.compiled) for record in groups[0] if " + " not in record.cpu})
    options = [[[r for r in group if (r.cpu, r.compiled) == kind] for group in groups] for kind in kinds]
    chosen: list[list[Any]] = max(options, key=lambda option: min(map(len, option)), default=[[]])
    return [np.log([cpu_seconds_a_step(r) for r in group]) for group in chosen] if all(chosen) else None


def _contrast_decay(results: Results, cell: CellResult) -> np.ndarray:
    """For each run, the log of the loss's size in the last tenth of its updates over that in the first."""
    ratios = []
    for result in cell.used:
        sizes = results.contrast_log(result).get("contrast_size", pd.Series()).dropna().to_numpy()
        if len(sizes) > 1:
            tenth = max(1, len(sizes) // 10)
            ratios.append(math.log((sizes[-tenth:].mean() + 1e-30) / (sizes[:tenth].mean() + 1e-30)))
    return np.array(ratios)


def measure(results: Results, entry: ComparisonEntry, method: str, than: str, env: str) -> Measured | None:
    """None where the study lacks the runs."""
    ours, theirs = results.complete_cell(method, env), results.complete_cell(than or method, env)
    if not (ours and theirs and ours.budget == theirs.budget and ours.cell.updates and theirs.cell.updates):
        return None
    if than and ours.cell.recipe == theirs.cell.recipe:  # the very same runs
        return None
    margin = entry.margin or np.nan
    if entry.test == "contrast_vanishes":
        if not len(decay := _contrast_decay(results, ours)):
            return None
        bound = math.log(margin)
        return Measured("late over early contrast loss", statistics.mean(decay), (-np.inf, bound), abs(bound), True)
    if entry.test in ("cost_similar", "cost_greater"):
        if not (times := _cpu_times(ours, theirs)):
            return None
        size = math.log(entry.margin or entry.effect or 1)
        within = (-size, size) if entry.test == "cost_similar" else (0, np.inf)
        return Measured("ratio of CPU times", statistics.difference(*times), within, size, True, min(map(len, times)))

    a, b = ours.scores(entry.metric), theirs.scores(entry.metric)
    if entry.test == "spread":
        bound = math.log(margin)
        return Measured("ratio of spreads", statistics.log_spread_ratio(a, b), (-np.inf, bound), bound, True)
    quantity = "difference in " + {"final": "final score", "mean": "mean over the curve"}[entry.metric]
    if entry.test == "equivalent":
        low, high = references.scale(results, env)
        bound = margin * (high - low)
        return Measured(f"{quantity} (margin ±{bound:.3g})", statistics.difference(a, b), (-bound, bound), bound)
    claimed = references.paper_value(method, env, entry.paper) - references.paper_value(than, env, entry.paper)
    size = entry.effect or (abs(claimed) if entry.paper else np.nan)
    return Measured(quantity, statistics.difference(a, b), (0, np.inf), size)


def _planned(claim: ClaimEntry) -> Iterator[tuple[ComparisonEntry, str, str, str]]:
    for entry in claim.comparisons:
        for method, than, env in itertools.product(entry.methods, entry.than or [""], entry.envs or []):
            if method != than:
                yield entry, method, than, env


def compare(results: Results, key: str, claim: ClaimEntry) -> tuple[list[dict[str, Any]], int]:
    """A row for each comparison that could be made, and how many the claim has in all."""
    planned = list(_planned(claim))
    rows, p_values = [], []
    for entry, method, than, env in planned:
        if not (measured := measure(results, entry, method, than, env)):
            continue
        estimate, (low, high) = measured.estimate, measured.within
        # Doubled, so that before Holm's correction a test agrees with the 95% interval beside it.
        p_holds = 2 * max(estimate.p_above(low), estimate.p_below(high))
        p_reversed = 2 * min(estimate.p_below(low), estimate.p_above(high))
        p_values.append(min(p_holds, p_reversed))
        # Within a margin there are two bounds to clear, and each takes half of the risk.
        power = (1 + POWER) / 2 if math.isfinite(high - low) else POWER
        with np.errstate(over="ignore"):
            shown = np.exp(estimate[:3]) if measured.is_log_ratio else estimate[:3]
        cells = [results.cells[name, env] for name in (method, than) if name]
        rows.append(
            {"claim": key, "method": method, "than": than, "env": env, "quantity": measured.quantity}
            | dict(zip(("effect", "low", "high"), shown, strict=True))
            | {
                "outcome": "holds" if p_holds < p_reversed else "reversed",
                "seeds_needed": statistics.seeds_needed(estimate, measured.size, ALPHA / len(planned), power),
                "n": measured.n or min(len(cell.used) for cell in cells),
                "steps": cells[0].budget,
                "p_holds": p_holds,
                "p_reversed": p_reversed,
            }
        )
    for row, adjusted in zip(rows, statistics.holm(p_values, len(planned)), strict=True):
        row["p_holm"] = adjusted
        if adjusted >= ALPHA:
            row["outcome"] = "open"
    return rows, len(planned)


def verdict_row(key: str, claim: ClaimEntry, rows: list[dict[str, Any]], planned: int) -> dict[str, Any]:
    outcomes = [row["outcome"] for row in rows]
    holds, reversed_ = outcomes.count("holds"), outcomes.count("reversed")
    if not rows:
        verdict = "not tested"
    else:
        verdict = "contradicted" if reversed_ else "supported" if holds == planned else "undecided"
    summary: dict[str, Any] = {"claim": key, "text": claim.text, "verdict": verdict, "scope": ""}
    summary |= {"comparisons": planned, "tested": len(rows), "hold": holds, "reversed": reversed_}
    # The comparison that speaks most against the claim decides it, so its effect is the one shown.
    weakest = min(rows, key=lambda row: (row["p_reversed"], -row["p_holds"]), default={})
    summary |= {name: weakest.get(name) for name in ("method", "than", "env", "quantity", "effect", "low", "high")}
    needed = [row["seeds_needed"] for row in rows if math.isfinite(row["seeds_needed"])]
    summary |= {"seeds_needed": max(needed, default=np.nan), "n": None, "steps": None}
    if rows:
        steps, n = min(row["steps"] for row in rows), min(row["n"] for row in rows)
        summary |= {"n": n, "steps": steps, "scope": f"at {wording.budget([steps], n, [row['env'] for row in rows])}"}
    return summary


def judge(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row a claim, and a row a comparison."""
    verdicts, comparisons = [], []
    for key, claim in results.study.claims.items():
        rows, planned = compare(results, key, claim)
        verdicts.append(verdict_row(key, claim, rows, planned))
        verdicts[-1]["scope"] += ", with changed settings" * bool(rows and results.study.common_settings)
        comparisons += rows
    return pd.DataFrame(verdicts), pd.DataFrame(comparisons, columns=COMPARISON_COLUMNS)
