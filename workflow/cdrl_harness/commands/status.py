"""`cdrl status`: the grid with each cell's progress, latest return and time left, and any failures."""

import time
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from cdrl_harness import costs, layout, runs
from cdrl_harness.study import Run, Study
from cdrl_harness.wording import counted, duration


class Progress(NamedTuple):
    state: str
    step: int
    latest_return: float | None
    seconds_left: float


def _last_rows(path: Path, count: int) -> list[list[str]]:
    """Reading only the file's end keeps this quick for long runs."""
    if not path.exists():
        return []
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4000 - 60 * count))
        return [line.split(",") for line in file.read().decode(errors="replace").split("\n")[1:-1][-count:]]


def _latest_return(run: Run) -> float | None:
    settings = run.spec.recipe.settings
    assert run.record
    beyond = max(0, run.record.step - run.spec.steps) // settings["eval_every"]
    rows = _last_rows(run.folder / runs.EVALUATIONS, settings["eval_episodes"] * (2 + beyond))
    returns = [float(row[2]) for row in rows if int(row[0]) <= run.spec.steps][-settings["eval_episodes"] :]
    return mean(returns) if returns else None


def progress_of(run: Run, estimator: costs.Estimator) -> Progress:
    record = run.record
    if record is None:
        return Progress("waiting", 0, None, estimator.seconds_left(run))
    step = record.step
    if run.done:
        state = "diverged" if record.status == "diverged" and step <= run.spec.steps else "done"
    elif runs.is_live(run.folder):
        state = "running"
        step = max([step, *(int(row[0]) for row in _last_rows(run.folder / runs.TRAINING, 1))])
    elif runs.is_edited(record, run.spec):
        state = "edited since"
    else:
        state = "failed" if record.error else "paused"
    return Progress(state, min(step, run.spec.steps), _latest_return(run), estimator.seconds_left(run, step))


def _tally(states: list[str]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(states).items())


def view(study: Study) -> tuple[Group, set[str]]:
    located = study.runs()
    estimator = costs.Estimator(located)
    by_folder = {run.folder: progress_of(run, estimator) for run in located}
    cells: dict[tuple[str, str], list[Run]] = {}
    for run in located:
        cells.setdefault((run.cell.method, run.cell.env), []).append(run)

    table = Table("Method", "Environment", box=None, pad_edge=False)
    for name in "Trained", "Return", "Core time left":
        table.add_column(name, justify="right")
    table.add_column("Runs")
    for (method, env), group in cells.items():
        seeds = [by_folder[run.folder] for run in group]
        share = mean(1 if run.done else seed.step / run.spec.steps for run, seed in zip(group, seeds, strict=True))
        returns = [seed.latest_return for seed in seeds if seed.latest_return is not None]
        left, states = sum(seed.seconds_left for seed in seeds), [seed.state for seed in seeds]
        texts = method, env, f"{int(100 * share)}%", f"{mean(returns):,.1f}" if returns else ""
        colour = "red" if {"failed", "diverged"} & set(states) else "green" if "running" in states else ""
        table.add_row(*map(Text, (*texts, duration(left) if left else "", _tally(states))), style=colour)

    troubles = [
        Text(f"{run.spec.title} {state} at step {run.record.step:,}: {run.record.error} ({run.folder})")
        for run in costs.distinct(located)
        if run.record and (state := by_folder[run.folder].state) in ("failed", "diverged")
    ]
    states = [progress.state for progress in by_folder.values()]
    summary = f"{counted(len(states), 'run')}: {_tally(states)}."
    if left := sum(progress.seconds_left for progress in by_folder.values()):
        cores = max(1, states.count("running"))
        summary += f" About {duration(left / cores)} left on {counted(cores, 'core')}."
    return Group(
        Text(f"Study {study.name}, in {layout.RESULTS.resolve()}: {study.budget}"), table, *troubles, Text(summary)
    ), set(states)


def show(study: Study, every: int | None) -> int:
    """Watching ends when no run is left to train. The status is 1 if a run has failed."""
    console = Console()
    if not console.is_terminal:
        console.width = 200
    content, states = view(study)
    if every:
        with Live(console=console, auto_refresh=False, transient=True) as live:
            while not states <= {"done", "diverged", "failed"}:
                if console.is_terminal:
                    live.update(content, refresh=True)
                else:
                    console.print(content)
                time.sleep(every)
                content, states = view(study)
    console.print(content)
    return int("failed" in states)
