"""The score tables (the paper's Tables 2 and 3), and our values beside published ones."""

from typing import Any

import numpy as np
import pandas as pd

from cdrl_harness.reporting import references, statistics
from cdrl_harness.reporting.results import Results
from cdrl_harness.spec import PAPER_STEPS
from cdrl_harness.study import Artefact

METRICS = {"final": "final_score", "mean": "curve_mean"}


def score_table(results: Results, table: Artefact) -> pd.DataFrame:
    """A row a planned cell. `steps` is how far its runs got."""
    rows: list[dict[str, Any]] = []
    for env in table.envs:
        group = {m: _cell_row(results, table, m, env) for m in table.labels if (m, env) in results.planned}
        for budget in {row["steps"] for row in group.values() if row["complete"]}:
            rivals = [method for method, row in group.items() if row["complete"] and row["steps"] == budget]
            for metric, column in METRICS.items():
                samples = [results.cells[method, env].scores(metric) for method in rivals]
                testable = len(rivals) > 1 and max(map(len, samples)) > 1
                for method, bold in zip(rivals, statistics.best_and_peers(samples), strict=True):
                    group[method][f"{column}_best"] = bold and testable
        rows += group.values()
    return pd.DataFrame(rows)


def _cell_row(results: Results, table: Artefact, method: str, env: str) -> dict[str, Any]:
    cell = results.cells.get((method, env))
    row: dict[str, Any] = {"env": env, "method": method, "label": table.labels[method]}
    row |= {"steps": cell.budget if cell else 0, "n": len(cell.used) if cell else 0}
    row |= {"seeds_planned": len(results.study.seeds), "diverged": cell.diverged if cell else 0}
    row |= {"complete": bool(cell and cell.complete), "max_mean_reward": cell.peak if cell else np.nan}
    row |= {"peak_is_untrained": bool(cell and cell.peak_is_untrained)}
    row |= {"final_evaluations": cell.final_evaluations if cell else 0}
    for metric, column in METRICS.items():
        scores = cell.scores(metric) if cell else np.array([np.nan])
        mean, half = scores.mean(), statistics.half_width(scores)
        row |= {
            column: mean,
            f"{column}_low": mean - half,
            f"{column}_high": mean + half,
            f"{column}_best": False,
        }
    paper = references.paper_value(method, env, table.name)
    return row | {"paper_max_mean_reward": paper, "paper_steps": np.nan if np.isnan(paper) else PAPER_STEPS}


def against_published(results: Results) -> pd.DataFrame:
    """A row for each cell of ours that the paper or Stable-Baselines3 has a value for."""
    rows = []
    order = {env: place for place, env in enumerate(results.study.envs)}
    for (method, env), cell in sorted(results.cells.items(), key=lambda item: order[item[0][1]]):
        paper, published = references.paper_value(method, env), references.published_score(method, env)
        if np.isnan(paper):
            continue
        final = cell.scores("final")
        row = {"env": env, "method": method, "steps": cell.budget, "n": len(final)}
        row |= {"max_mean_reward": cell.peak, "final_score": final.mean()}
        row |= {
            "paper_max_mean_reward": paper,
            "paper_steps": PAPER_STEPS,
            "paper_source": references.PAPER_SOURCE,
        }
        for name in "score", "plus_minus", "steps", "seeds":
            row[f"published_{name}"] = np.nan if published is None else published[name]
        rows.append(row | {"published_source": "" if published is None else references.PUBLISHED_SOURCE})
    return pd.DataFrame(rows)
