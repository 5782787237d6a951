"""Data frames as tables for people to read, each with a caption that says what its numbers are."""

from typing import Any

import pandas as pd

from cdrl_harness.reporting import references
from cdrl_harness.reporting.aggregates import Aggregates
from cdrl_harness.reporting.formats import MISSING, Bold, Table, count, is_missing, number, rough_count, with_interval
from cdrl_harness.spec import PAPER_STEPS
from cdrl_harness.study import Artefact, Study


def _marks(row: Any) -> str:
    return "†" * bool(row.diverged) + "‡" * bool(row.n and (not row.complete or row.n < row.seeds_planned))


def _peak(row: Any) -> str:
    return number(row.max_mean_reward) + "§" * bool(row.peak_is_untrained)


def _legend(frame: pd.DataFrame) -> str:
    marks = "".join(_marks(row) + _peak(row) for row in frame.itertuples())
    return (
        " † Includes diverged runs, which count at their step-0 return from there on." * ("†" in marks)
        + " ‡ Not all runs have finished: see n and steps." * ("‡" in marks)
        + " § The peak came before the first update: it is the untrained policy's." * ("§" in marks)
        + f" {MISSING} No runs." * bool((frame["n"] == 0).any())
    )


def peaks(study: Study, table: Artefact, frame: pd.DataFrame) -> Table:
    """In the paper's layout, with the paper's values in rows of their own."""
    rows = []
    for env, group in frame.groupby("env", sort=False):
        cells = {row.method: row for row in group.itertuples()}
        ordered = [cells.get(method) for method in table.labels]
        rows.append([str(env), "measured", *(_peak(c) + _marks(c) if c else "" for c in ordered)])
        if group["paper_max_mean_reward"].notna().any():
            rows.append(["", "paper", *(number(c.paper_max_mean_reward) if c else "" for c in ordered)])
    caption = f"Maximum mean reward: the peak of the seed-averaged evaluation return. Measured with {study.conditions}."
    if frame["paper_max_mean_reward"].notna().any():
        alike = (frame.loc[frame["complete"], "steps"] == PAPER_STEPS).all() and frame["complete"].any()
        caption += f" The paper's values are at {PAPER_STEPS:,} steps" + ("." if alike else ": not like for like.")
    return Table(caption + _legend(frame), ["Environment", "Source", *table.labels.values()], rows, 2)


def scores(study: Study, frame: pd.DataFrame) -> Table:
    def score(row: Any, column: str) -> str:
        text = with_interval(*(getattr(row, column + suffix) for suffix in ("", "_low", "_high")))
        return Bold(text) if getattr(row, f"{column}_best") else text

    rows, shown = [], None
    for row in frame.itertuples():
        runs = f"{row.n}" + f" ({row.diverged} diverged)" * bool(row.diverged)
        lead = ["" if row.env == shown else row.env, row.label + _marks(row)]
        metrics = score(row, "final_score"), score(row, "curve_mean"), _peak(row)
        rows.append([*lead, *metrics, runs, count(row.steps)])
        shown = row.env
    alone = " (here, the last one alone)" * bool(frame["final_evaluations"].max() == 1)
    caption = (
        f"Evaluation return, with {study.conditions}. Final score: a run's mean over the last tenth of its "
        f"evaluations{alone}. Curve mean: over all of them. Each is averaged over n runs, with a Student-t 95% "
        "interval where n > 1. Bold: the best, and all that cannot be told from it (Welch's test, Holm's "
        "correction); a low mean is bold too if the seeds differ enough."
    )
    header = ["Environment", "Method", "Final score", "Curve mean", "Peak", "n", "Steps"]
    return Table(caption + _legend(frame), header, rows, 2)


def published(study: Study, frame: pd.DataFrame) -> Table:
    def at(value: str, steps: float, ours: int) -> str:
        return f"{value} at {steps / 1e6:g}M" + "*" * (steps != ours)

    rows, shown = [], None
    for row in frame.itertuples():
        theirs = MISSING
        if not is_missing(row.published_score):
            theirs = at(f"{row.published_score:.0f} ± {row.published_plus_minus:.0f}", row.published_steps, row.steps)
        paper = at(number(row.paper_max_mean_reward), row.paper_steps, row.steps)
        lead = ["" if row.env == shown else row.env, study.labels[row.method], count(row.steps), str(row.n)]
        rows.append([*lead, number(row.max_mean_reward), paper, number(row.final_score), theirs])
        shown = row.env
    caption = (
        f"Measured with {study.conditions}. Our peak stands beside the same metric from {references.PAPER_SOURCE}; our "
        f"final score beside the score in the {references.PUBLISHED_SOURCE} (SB3, with its own tuned settings and "
        "the ± that it gives). * A different budget from ours: not like for like."
    )
    header = [
        "Environment",
        "Method",
        "Steps",
        "n",
        "Our peak",
        "Paper's peak",
        "Our final score",
        "SB3's score",
    ]
    return Table(caption, header, rows, 2)


def aggregates(study: Study, result: Aggregates) -> Table:
    labels = result.table.labels
    reference = labels[result.summary["reference"].iloc[0]]
    rows = [
        [
            labels[row.method],
            str(row.runs),
            with_interval(row.iqm, row.iqm_low, row.iqm_high),
            with_interval(row.improvement, row.improvement_low, row.improvement_high),
        ]
        for row in result.summary.itertuples()
    ]
    caption = (
        f"{result.table.title}, over {', '.join(result.envs)}, with {study.conditions}. Final scores are scaled so "
        "that a random policy has 0 and the paper's best value 1 (on other tasks, the study's lowest and highest "
        f"run). Intervals: 95%, stratified bootstrap over runs. {result.note}"
    )
    return Table(caption.strip(), ["Method", "Runs", "Interquartile mean", f"Chance that {reference} beats it"], rows)


def comparison_name(study: Study, row: Any) -> str:
    against = f" against {study.labels[row.than]}" if row.than else ""
    return f"{study.labels[row.method]}{against} on {row.env}"


def evidence(study: Study, row: Any) -> str:
    """A verdict's grounds, in words."""
    if not row.tested:
        return "This study lacks the complete runs that it needs."
    untested = row.comparisons - row.tested
    counts = {"held": row.hold, "reversed": row.reversed, "open": row.tested - row.hold - row.reversed}
    tally = ", ".join(f"{n} {name}" for name, n in (counts | {"without runs": untested}).items() if n)
    if row.n < 2 and is_missing(row.low):
        return f"Comparisons: {tally}. One seed gives no interval, and decides nothing."
    effect = with_interval(row.effect, row.low, row.high)
    return f"Comparisons: {tally}. Least favourable: {comparison_name(study, row)}, {row.quantity} {effect}."


def verdicts(study: Study, frame: pd.DataFrame) -> Table:
    rows = [
        [
            row.claim,
            row.text,
            Bold(f"{row.verdict} {row.scope}".strip()),
            evidence(study, row),
            rough_count(row.seeds_needed),
        ]
        for row in frame.itertuples()
    ]
    caption = (
        f"{study.title}: {study.conditions}. A claim is supported if all its comparisons hold, and contradicted if one "
        "is reversed, at the 5% level after Holm's correction. Intervals are 95%, before that correction. Seeds "
        f"needed: for its hardest comparison to find an effect of the claimed size four times in five. {study.note}"
    )
    return Table(caption.strip(), ["Claim", "Statement", "Verdict", "Evidence", "Seeds needed"], rows, 4)


def comparisons(study: Study, frame: pd.DataFrame) -> Table:
    rows = [
        [
            *(comparison_name(study, row), row.quantity, row.outcome),
            *(with_interval(row.effect, row.low, row.high), number(row.p_holm), rough_count(row.seeds_needed)),
        ]
        for row in frame.itertuples()
    ]
    return Table("", ["Comparison", "Quantity", "Outcome", "Effect [95%]", "p (Holm)", "Seeds needed"], rows, 3)


def cost(study: Study, runs: pd.DataFrame) -> Table:
    timed = runs[runs["cpu_ms_a_step"].notna()]
    order = {method: place for place, method in enumerate(study.labels)}
    groups = sorted(timed.groupby(["cpu", "method"]), key=lambda group: (group[0][0], order[group[0][1]]))
    rows = [
        [
            *(study.labels[method], cpu, str(len(group)), number(group["cpu_ms_a_step"].median())),
            *(number(group["cpu_seconds"].sum() / 3600), count(group["peak_memory_mb"].max())),
        ]
        for (cpu, method), group in groups
    ]
    caption = (
        f"{study.conditions}. Milliseconds of CPU time an environment step: the median over runs, with warm-up and "
        "evaluation, without compiling. Core-hours count all that the runs have trained, even past this budget."
    )
    return Table(caption, ["Method", "Processor", "Runs", "ms a step", "Core-hours", "Peak MiB"], rows, 2)


def troubled_runs(study: Study, runs: pd.DataFrame) -> Table:
    """Every run that has not finished. Those not yet begun share a row a cell."""
    begun = runs[~runs["status"].isin(["finished", "missing"])]
    rows = [
        [study.labels[row.method], row.env, str(row.seed), row.status, row.cause, count(row.reached)]
        for row in begun.itertuples()
    ]
    for (method, env), group in runs[runs["status"] == "missing"].groupby(["method", "env"], sort=False):
        rows.append([study.labels[method], env, ", ".join(map(str, group["seed"])), "missing", "", "0"])
    return Table("", ["Method", "Environment", "Seeds", "Status", "Cause", "Step reached"], rows, 5)
