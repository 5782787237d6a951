"""The figures. Call them inside `plotting.style()`."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cdrl_harness.reporting import references, statistics
from cdrl_harness.reporting.aggregates import Aggregates
from cdrl_harness.reporting.plotting import legend, line_styles, panels, step_axis
from cdrl_harness.reporting.results import CellResult, Results
from cdrl_harness.study import Artefact, Study


def _shortfall(label: str, cell: CellResult | None, seeds: int) -> str:
    if cell is None:
        return f"{label}: no runs"
    facts = [f"{len(cell.used)} of {seeds} runs"] * (len(cell.used) < seeds)
    facts += [f"{cell.diverged} diverged"] * bool(cell.diverged) + ["unfinished"] * (not cell.complete)
    return f"{label}: {', '.join(facts)}" if facts else ""


def _dot_hidden_lines(axes: Axes, lines: list[tuple[CellResult, str]]) -> None:
    """Locked runs have equal returns. Each line's dots are staggered, so that they do not hide each other."""
    touching = 0.004 * np.ptp(axes.get_ylim())
    for place, (cell, colour) in enumerate(lines):
        steps, mean = cell.steps, cell.curves.mean(0)
        later = [np.interp(steps, other.steps, other.curves.mean(0), right=np.inf) for other, _ in lines[place + 1 :]]
        if later and (np.abs(mean - later) < touching).any(0).mean() > 0.75:
            dots = steps[-1] * (np.arange(4) + (place + 0.5) / len(lines)) / 4
            axes.plot(dots, np.interp(dots, steps, mean), "o", color=colour, markersize=3.5, zorder=3)


def learning_curves(results: Results, artefact: Artefact) -> Figure:
    study, looks = results.study, line_styles(results.study)
    few_seeds = 1 < len(study.seeds) <= 3  # their bands fill the panel, and their mean may lie far from every run
    bands = "bands: Student-t 95% intervals over seeds, cut at the panel's edge" if len(study.seeds) > 1 else "no bands"
    caption = (
        f"{study.conditions}. Lines: mean over seeds of each run's mean evaluation return; "
        f"{'thin lines: the runs; ' * few_seeds}{bands}. Any dots mark a line hidden under another."
    )
    figure, grid = panels(len(artefact.envs), artefact.title, caption, height=3.2 if len(artefact.envs) == 1 else 2.5)
    for axes, env in zip(grid, artefact.envs, strict=True):
        cells = {m: results.cells.get((m, env)) for m in artefact.labels if (m, env) in results.planned}
        drawn = {method: cell for method, cell in cells.items() if cell}
        for method, cell in drawn.items():
            mean, half = cell.curves.mean(0), statistics.half_width(cell.curves)
            band: Any = {"color": looks[method]["color"], "alpha": 0.05 if few_seeds else 0.12, "linewidth": 0}
            axes.plot(cell.steps, mean, linewidth=1.5, marker="o" * (len(mean) == 1), clip_on=False, **looks[method])
            axes.fill_between(cell.steps, mean - half, mean + half, **band)
            if few_seeds:
                axes.plot(cell.steps, cell.curves.T, linewidth=0.4, alpha=0.6, zorder=1.5, **looks[method])
        if drawn:  # with few seeds the bands are far wider than the runs, and would flatten the lines
            low = min(cell.curves.min() for cell in drawn.values())
            high = max(cell.curves.max() for cell in drawn.values())
            margin = 0.08 * (high - low) or 1
            axes.set_ylim(low - margin, high + margin)
            _dot_hidden_lines(axes, [(cell, looks[method]["color"]) for method, cell in drawn.items()])
        notes = [_shortfall(artefact.labels[method], cell, len(study.seeds)) for method, cell in cells.items()]
        place: Any = {"transform": axes.transAxes, "ha": "right", "va": "bottom", "in_layout": False}
        axes.text(0.99, 0.02, "\n".join(filter(None, notes)), fontsize=6, color="0.25", **place)
        axes.set(title=env, ylabel="Evaluation return")
        step_axis(axes, max(cell.steps for cell in study.cells if cell.env == env))
    legend(grid[0], {label: looks[method] for method, label in _distinct(artefact.labels).items()})
    return figure


def _distinct(labels: dict[str, str]) -> dict[str, str]:
    counts = Counter(labels.values())
    return {method: f"{label} ({method})" if counts[label] > 1 else label for method, label in labels.items()}


def _name_rows(axes: Axes, labels: list[str]) -> None:
    short = [label if len(label) <= 45 else label[:44] + "…" for label in labels]
    axes.set_yticks(range(len(labels)), short)
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)


def against_published(study: Study, frame: pd.DataFrame) -> Figure:
    sources = {
        "Our peak": ("max_mean_reward", "steps", "o", "#000000"),
        "The paper's peak": ("paper_max_mean_reward", "paper_steps", "D", "#D55E00"),
        "SB3's score": ("published_score", "published_steps", "s", "#0072B2"),
    }
    # A source's largest budget is drawn solid and its smaller ones hollow, so that none passes for another.
    series: dict[str, tuple[pd.Series, dict[str, Any]]] = {}
    for name, (column, steps, marker, colour) in sources.items():
        largest = frame[steps].max()
        for chosen, face in (frame[steps] == largest, colour), (frame[steps] < largest, "none"):
            if chosen.any():
                budgets = frame.loc[chosen, steps]
                label = f"{name}, {'up to ' * (budgets.nunique() > 1)}{budgets.max():,.0f} steps"
                look: Any = {"marker": marker, "color": colour, "mfc": face, "linestyle": "", "markersize": 4.5}
                series[label] = frame[column].where(chosen), look
    caption = (
        f"Ours: {study.conditions}. Sources: {references.PAPER_SOURCE}; {references.PUBLISHED_SOURCE} (SB3, tuned "
        "settings). Values at different budgets are not like for like."
    )
    groups = list(frame.groupby("env", sort=False))
    columns, height = min(2, len(groups)), 0.9 + 0.14 * max(len(group) for _, group in groups)
    figure, grid = panels(len(groups), "Measured and published values", caption, columns=columns, height=height)
    figure.set_figwidth(max(figure.get_figwidth(), 4.9 * columns))
    for axes, (env, group) in zip(grid, groups, strict=True):
        for values, look in series.values():
            axes.plot(values[group.index], range(len(group)), **look)
        _name_rows(axes, [study.labels[method] for method in group["method"]])
        axes.set(title=env, xlabel="Evaluation return")
        axes.locator_params(axis="x", nbins=6)
    legend(grid[0], {label: look for label, (_, look) in series.items()})
    return figure


def aggregates(study: Study, result: Aggregates) -> Figure:
    looks, labels, summary = line_styles(study), _distinct(result.table.labels), result.summary
    caption = (
        f"{study.conditions}; {', '.join(result.envs)}. Scaled final scores, with 95% stratified bootstrap "
        f"intervals. {result.note}"
    )
    figure, (iqm, improvement, profile) = panels(3, result.table.title, caption, height=max(2.5, 0.22 * len(summary)))
    for axes, column in (iqm, "iqm"), (improvement, "improvement"):
        for place, row in summary.iterrows():
            colour = looks[row["method"]]["color"]
            axes.hlines(place, row[f"{column}_low"], row[f"{column}_high"], colour, linewidth=5, alpha=0.35)
            axes.plot(row[column], place, "o", color=colour, clip_on=False)
        _name_rows(axes, [labels[method] if axes is iqm else "" for method in summary["method"]])
    iqm.set(title="Interquartile mean", xlabel="Scaled final score")
    improvement.axvline(0.5, color="0.5", linewidth=0.8)
    reference = labels[summary["reference"].iloc[0]][:24]
    improvement.set(title="Probability of improvement", xlabel=f"Chance that {reference} beats it", xlim=(0, 1))
    for method, curve in result.profiles.groupby("method", sort=False):
        profile.plot(curve["threshold"], curve["share"], linewidth=1.3, **looks[method])
        profile.fill_between(
            curve["threshold"], curve["low"], curve["high"], color=looks[method]["color"], alpha=0.12, lw=0
        )
    profile.set(title="Performance profile", xlabel="Scaled final score", ylabel="Share of runs above it")
    return figure


def _binned(results: Results, cell: CellResult) -> pd.DataFrame:
    """The cell's contrast diagnostics in up to 50 spans of steps: the mean in a run, then over runs the median."""
    span = max(1, cell.cell.steps // 50)
    logs = [log for result in cell.used if "contrast_size" in (log := results.contrast_log(result))]
    if not logs:
        return pd.DataFrame()
    stacked = pd.concat(logs, keys=range(len(logs)), names=["run", "step"]).reset_index()
    stacked["step"] = np.minimum(-(-stacked["step"] // span) * span, cell.cell.steps)
    by_run = stacked.groupby(["step", "run"]).mean()
    summary = pd.DataFrame({"loss": by_run["contrast_size"]})
    for side in "actor", "critic":
        if f"{side}_gradient_ratio" in by_run:
            summary[f"{side}_ratio"] = stacked.groupby(["step", "run"])[f"{side}_gradient_ratio"].median()
        if len(shares := by_run.filter(like=f"{side}_peer").columns):
            summary[f"{side}_share"] = by_run[shares].max(axis=1)
    return summary.groupby("step").median()


def _draw_diagnostic(axes: Axes, lines: list[tuple[pd.Series, str]]) -> None:
    """Infinite values become a row of triangles above the panel, a row for each line that has any."""
    rows = 0
    for values, colour in lines:
        drawn = values.where(np.isfinite(values) & (values > 0))
        if drawn.notna().any():
            dash = "--" if str(values.name).startswith("actor") else "-"
            alone = drawn.shift(1).isna() & drawn.shift(-1).isna()
            axes.plot(drawn, dash, color=colour, linewidth=1, marker=".", markersize=3, markevery=alone.tolist())
        if len(steps := values.index[np.isinf(values)]):
            rows += 1
            heights = np.full(len(steps), 0.98 + 0.05 * rows)
            above = axes.get_xaxis_transform()
            axes.scatter(steps, heights, s=7, marker="^", color=colour, linewidth=0, transform=above, clip_on=False)


def contrast(results: Results) -> Figure | None:
    study, looks = results.study, line_styles(results.study)
    contrastive = {key: cell for key, cell in results.cells.items() if "beta" in cell.cell.recipe.settings}
    binned = {key: frame for key, cell in contrastive.items() if len(frame := _binned(results, cell))}
    envs = [env for env in study.envs if any(key[1] == env for key in binned)]
    if not envs:
        return None
    caption = (
        f"{study.conditions}. Medians over seeds. Gradient ratio: the norm of the gradient of beta times the contrast "
        "loss, over that of the main loss. Leading peer: the largest share of rows in which one peer ranks best "
        "(1/n if they take turns). Dashed lines are the actor's, solid ones the critic's. Zero is not drawn. "
        "Triangles mark an infinite ratio: the main gradient was zero, and the contrast alone moved the network."
    )
    figure, grid = panels(3 * len(envs), "Does the contrast do anything?", caption, columns=3, height=1.9)
    quantities = {
        "loss": "Size of the contrast loss",
        "ratio": "Gradient ratio",
        "share": "Leading peer's share",
    }
    for place, axes in enumerate(grid):
        env, (quantity, name) = envs[place // 3], list(quantities.items())[place % 3]
        frames = {method: frame.filter(like=quantity) for (method, own), frame in binned.items() if own == env}
        _draw_diagnostic(axes, [(frame[c], looks[m]["color"]) for m, frame in frames.items() for c in frame])
        axes.set_title(env, y=1 + 0.05 * len(axes.collections))
        axes.set_ylabel(name)
        if quantity == "share":
            axes.set_ylim(0, 1.02)
        elif axes.lines:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:.0e}")
            axes.yaxis.set_minor_locator(NullLocator())
            low, high = axes.get_ylim()
            axes.set_ylim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
        step_axis(axes, max(cell.cell.steps for cell in contrastive.values()))
    methods, labels = dict.fromkeys(method for method, _ in binned), _distinct(study.labels)
    legend(grid[0], {labels[method]: {"color": looks[method]["color"]} for method in methods})
    return figure
