"""Numbers from elsewhere. They are shown beside ours and set scales; they never enter a measured column."""

import functools

import numpy as np
import pandas as pd

from cdrl_harness import layout
from cdrl_harness.reporting.results import Results

PAPER_SOURCE = "Wang and Hu (2023)"
PUBLISHED_SOURCE = "Stable-Baselines3 documentation"


@functools.cache
def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(layout.DATA / f"{name}.csv", comment="#")


@functools.cache
def _paper_values() -> dict[tuple[str, str], dict[str, float]]:
    values: dict[tuple[str, str], dict[str, float]] = {}
    for artefact, env, method, value in _table("paper-values").itertuples(index=False):
        values.setdefault((method, env), {})[artefact] = value
    return values


def paper_value(method: str, env: str, artefact: str | None = None) -> float:
    """The paper gives parallel-critic different values in different places, hence `artefact`."""
    values = _paper_values().get((method, env), {})
    return values.get(artefact or "", values.get("table3", next(iter(values.values()), np.nan)))


def published_score(method: str, env: str) -> pd.Series | None:
    table = _table("published-scores")
    rows = table[(table["method"] == method) & (table["env"] == env)]
    return rows.iloc[0] if len(rows) else None


def scale(results: Results, env: str) -> tuple[float, float]:
    """The returns that count as 0 and 1: a random policy's and the paper's best, or else the study's range."""
    random, paper = _table("random-policy").set_index("env")["return"], _table("paper-values")
    if env in random:
        return float(random[env]), float(paper.loc[paper["env"] == env, "value"].max())
    cells = [cell for (_, name), cell in results.cells.items() if name == env and cell.complete]
    scores = np.concatenate([cell.scores("final") for cell in cells])
    return float(scores.min()), float(scores.max() if scores.max() > scores.min() else scores.min() + 1)
