"""A study's logs as data frames, with each run reduced to one number before anything is averaged."""

import io
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdrl_harness import runs
from cdrl_harness.errors import UserError
from cdrl_harness.study import Cell, Run, Study

COLUMNS = {"step": "int64", "episode": "int64", "return": "float64", "length": "int64"}
MEND = "Delete the run's evaluations.csv and launch again: both logs come back from the checkpoint"


class RunResult(NamedTuple):
    run: Run
    status: str
    """finished, diverged, unfinished, failed or missing, as of the study's budget."""
    episodes: dict[str, np.ndarray]
    curve: np.ndarray
    """Mean return at each evaluation so far. A diverged run goes on at its step-0 return."""

    @property
    def complete(self) -> bool:
        return self.status in ("finished", "diverged") and len(self.curve) > 0


class CellResult(NamedTuple):
    """The runs that a cell's numbers come from: its complete ones, or failing that all cut to one length."""

    cell: Cell
    used: list[RunResult]
    curves: np.ndarray
    """`[run, evaluation]`"""
    complete: bool

    @property
    def steps(self) -> np.ndarray:
        return np.arange(self.curves.shape[1]) * self.cell.recipe.settings["eval_every"]

    @property
    def budget(self) -> int:
        return self.cell.steps if self.complete else int(self.steps[-1])

    @property
    def diverged(self) -> int:
        return sum(result.status == "diverged" for result in self.used)

    @property
    def peak(self) -> float:
        """The paper's "maximum mean reward": the peak of the seed-averaged curve."""
        return float(self.curves.mean(0).max())

    @property
    def peak_is_untrained(self) -> bool:
        return bool(self.steps[self.curves.mean(0).argmax()] < self.cell.first_update)

    @property
    def final_evaluations(self) -> int:
        return max(1, self.curves.shape[1] // 10)

    def scores(self, metric: str) -> np.ndarray:
        """One number a run: its mean over the last tenth of its evaluations (`final`), or over all (`mean`)."""
        return self.curves[:, -self.final_evaluations :].mean(1) if metric == "final" else self.curves.mean(1)


def read_log(path: Path, **options: object) -> pd.DataFrame:
    """Its whole lines: training may be writing the last one."""
    content = path.read_bytes() if path.exists() else b""
    try:
        return pd.read_csv(io.BytesIO(content[: content.rfind(b"\n") + 1]), **options)
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
    except ValueError as error:
        raise UserError(f"{path} is damaged: {str(error).strip()}. {MEND}") from None


def read_run(run: Run) -> RunResult:
    settings, record = run.spec.recipe.settings, run.record
    due = run.spec.steps // settings["eval_every"] + 1
    per_evaluation = settings["eval_episodes"]
    log = read_log(run.folder / runs.EVALUATIONS, dtype=COLUMNS)
    count = min(len(log) // per_evaluation, due) if record else 0
    size = count * per_evaluation
    episodes = {name: log[name].to_numpy()[:size] if size else np.empty(0, kind) for name, kind in COLUMNS.items()}
    expected = np.arange(size) // per_evaluation * settings["eval_every"]
    if not np.array_equal(episodes["step"], expected) or not np.isfinite(episodes["return"]).all():
        raise UserError(f"{run.folder / runs.EVALUATIONS} is damaged: rows are missing, repeated or empty. {MEND}")
    curve = episodes["return"].reshape(count, per_evaluation).mean(1)

    if record is None:
        status = "missing"
    elif record.status == "diverged" and record.step <= run.spec.steps:
        status = "diverged"
        curve = np.concatenate([curve, np.repeat(curve[:1], due - count)])
    elif count == due:
        status = "finished"
    else:
        status = "failed" if record.error else "unfinished"
    return RunResult(run, status, episodes, curve)


class Results:
    def __init__(self, study: Study) -> None:
        self.study = study
        located = study.runs()
        for run in located:
            runs.check_same_run(run.folder, run.record, run.spec)
        self.runs = [read_run(_without_stale_logs(run)) for run in located]
        by_cell: dict[tuple[str, str], list[RunResult]] = {}
        for result in self.runs:
            by_cell.setdefault((result.run.cell.method, result.run.cell.env), []).append(result)
        self.planned = set(by_cell)
        self.cells = {key: cell for key, results in by_cell.items() if (cell := _cell_result(results))}
        self._training: dict[Path, pd.DataFrame] = {}

    def complete_cell(self, method: str, env: str) -> CellResult | None:
        cell = self.cells.get((method, env))
        return cell if cell and cell.complete else None

    def contrast_log(self, result: RunResult) -> pd.DataFrame:
        """The columns of training.csv that speak of the contrast, by step, within the budget."""
        run = result.run
        if run.folder not in self._training:
            endings = "step", "contrast_size", "_gradient_ratio", "_best"
            log = read_log(run.folder / runs.TRAINING, usecols=lambda column: column.endswith(endings))
            self._training[run.folder] = log.set_index("step") if len(log) else pd.DataFrame()
        return self._training[run.folder].loc[: run.spec.steps].dropna(how="all")

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """Every evaluation episode of every run, as logged."""
        sizes = [len(result.episodes["step"]) for result in self.runs]
        facts = self.run_table[["method", "env", "seed", "status"]]
        facts = facts.take(facts.index.repeat(sizes)).reset_index(drop=True)
        logged = {name: np.concatenate([result.episodes[name] for result in self.runs]) for name in COLUMNS}
        return facts[["method", "env", "seed"]].assign(**logged, status=facts["status"])

    @cached_property
    def run_table(self) -> pd.DataFrame:
        return pd.DataFrame([_run_row(result) for result in self.runs])


def _without_stale_logs(run: Run) -> Run:
    stale = run.record and runs.is_edited(run.record, run.spec) and run.spec.edited == "retrain"
    return run._replace(record=None) if stale else run


def _cell_result(results: list[RunResult]) -> CellResult | None:
    complete = [result for result in results if result.complete]
    # While others still train, a diverged run alone must not stand for its cell.
    waiting = any(result.status in ("unfinished", "failed") and len(result.curve) for result in results)
    is_complete = any(result.status == "finished" for result in complete) or (bool(complete) and not waiting)
    used = complete if is_complete else [result for result in results if len(result.curve)]
    if not used:
        return None
    length = min(len(result.curve) for result in used)
    return CellResult(results[0].run.cell, used, np.array([r.curve[:length] for r in used]), is_complete)


def cpu_seconds_a_step(record: runs.Record) -> float:
    return (record.cpu_seconds - record.compile_seconds) / record.step if record.step else np.nan


def _run_row(result: RunResult) -> dict[str, object]:
    run, record, logged = result.run, result.run.record, result.episodes["step"]
    reached = record.step if record and result.status == "diverged" else int(logged[-1]) if len(logged) else 0
    row: dict[str, object] = {
        "method": run.cell.method,
        "env": run.cell.env,
        "seed": run.spec.seed,
        "status": result.status,
        "steps": run.spec.steps,
        "reached": run.spec.steps if result.status == "finished" else reached,
        "cause": (record and result.status != "finished" and record.error) or "",
        "cpu_seconds": record.cpu_seconds if record else np.nan,
        "cpu_ms_a_step": 1000 * cpu_seconds_a_step(record) if record else np.nan,
        "peak_memory_mb": record.peak_memory_mb if record else np.nan,
    }
    return row | {
        "cpu": record and record.cpu,
        "commit": record and record.commit,
        "folder": run.folder.as_posix(),
    }
