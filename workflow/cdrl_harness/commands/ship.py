"""`cdrl ship`: copy a study's finished logs to where version control keeps them."""

import shutil

from cdrl_harness import costs, files, layout, runs
from cdrl_harness.study import Run, Study
from cdrl_harness.wording import counted


def _copy_logs(run: Run) -> None:
    destination = layout.SHIPPED_RUNS / run.spec.relative_folder
    destination.mkdir(parents=True, exist_ok=True)
    # The record goes first and comes back last, so a copy cut short never passes for a run.
    (destination / runs.RECORD).unlink(missing_ok=True)
    for name in runs.EVALUATIONS, runs.TRAINING, runs.RECORD:
        if (run.folder / name).exists():  # a run that diverges at once has no training log
            with files.replacing(destination / name) as copy, (run.folder / name).open("rb") as original:
                shutil.copyfileobj(original, copy)


def ship(study: Study) -> str:
    """Working runs only fill gaps: a shipped run that covers the budget stays, unless `shipped=false`."""
    located = costs.distinct(study.runs())
    finished = [run for run in located if run.done and not runs.is_live(run.folder)]
    new = [run for run in finished if run.folder.is_relative_to(layout.WORKING_RUNS)]
    for run in new:
        with runs.locked(run.folder):
            _copy_logs(run)
    return (
        f"Copied the logs of {counted(len(new), 'run')} to {layout.SHIPPED_RUNS}/; "
        f"{len(finished) - len(new):,} there already, {len(located) - len(finished):,} unfinished."
    )
