"""What the Snakemake rules need from a study.

No file of a run is a declared output, because Snakemake deletes those before each attempt. A job is a small
file in .cdrl/ that says what to train, and its output is a marker beside it. Before each launch the markers
are made to agree with the run folders, so the folders alone decide what is trained.
"""

import atexit
import json
import math
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from cdrl_harness import costs, files, layout, machine, manifest, runs
from cdrl_harness.errors import UserError, find
from cdrl_harness.planning import load_study
from cdrl_harness.study import Run

JOBS = layout.SCRATCH / "jobs"
REPORTS = layout.SCRATCH / "reports"

# -P keeps the working folder from shadowing installed packages.
CDRL = [sys.executable, "-P", "-m", "cdrl_harness"]

_held_locks: list[Any] = []


class Job(NamedTuple):
    run: Run
    priority: int
    minutes: int

    @property
    def threads(self) -> int:
        return self.run.spec.recipe.settings["threads"]

    @property
    def memory_mb(self) -> int:
        return round(1.2 * self.run.spec.recipe.memory_bytes / 1e6 + 600)  # with room for the C++ compiler

    @property
    def gpus(self) -> int:
        return int(self.run.spec.recipe.settings["device"] == "cuda")


def job_name(run: Run) -> str:
    """Everything that the job's file holds is in its name, so a later launch never alters a queued job."""
    content = files.digest([run.spec.model_dump_json(), str(run.folder)])[:6]
    return ".".join([*run.spec.relative_folder.parts, content])


def log_path(name: str) -> Path:
    return layout.LOGS / f"{name}.log"


class Launch:
    def __init__(self, config: Mapping[str, Any], *, dry_run: bool, local: bool) -> None:
        overrides = {key: value for key, value in config.items() if not find(key, ["study"])}
        named = [value for key, value in config.items() if key not in overrides]
        self.study = study = load_study(str(named[0]) if named else "paper", overrides)
        self.started = time.time()
        self.runs = study.runs()
        pending = [run for run in self.runs if not run.done]
        for run in self.runs:
            runs.check_same_run(run.folder, run.record, run.spec)
        machine.check_can_run(run.spec.recipe for run in pending)
        if local:  # the machine that submits to a cluster needs no GPU
            machine.check_has_device(run.spec.recipe for run in pending)
        if not dry_run:
            self.claim()
            manifest.remove_if_for_another_request(study)

        estimator = costs.Estimator(self.runs)
        places = {seed: place for place, seed in enumerate(study.seeds)}
        JOBS.mkdir(parents=True, exist_ok=True)
        self.jobs: dict[str, Job] = {}
        for run in costs.distinct(self.runs):
            seconds = estimator.seconds_left(run)
            # Seed by seed; within a seed the longest first, so that the cores finish together.
            priority = 100 * (len(places) - places[run.spec.seed]) + round(4 * math.log2(1 + seconds))
            self.jobs[name := job_name(run)] = Job(run, priority, min(study.job_minutes, 10 + int(seconds / 30)))
            content = json.dumps({"folder": str(run.folder), "spec": run.spec.model_dump(mode="json")})
            _write_once(JOBS / f"{name}.json", content)
            _set_marker(JOBS / f"{name}.done", run.done)

        self.report = files.digest(study.model_dump_json())
        REPORTS.mkdir(exist_ok=True)
        _write_once(REPORTS / f"{self.report}.json", study.model_dump_json())
        _set_marker(REPORTS / f"{self.report}.done", not pending and manifest.is_current(study, self.runs))

    def claim(self) -> None:
        """In place of Snakemake's own lock, which outlives a killed workflow."""
        layout.LAUNCHES.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(layout.LAUNCHES / f"{self.study.name}.lock", timeout=0)
            _held_locks.append(lock.acquire())
        except filelock.Timeout:
            raise UserError(f"the study {self.study.name} is already running in this folder") from None
        used = {"source": self.study.source, "runs": [str(run.spec.relative_folder) for run in self.runs]}
        files.write_text(
            layout.LAUNCHES / f"{self.study.name}-{files.digest(self.study.source)}.json", json.dumps(used)
        )

    def announce(self, cores: int) -> None:
        print(costs.describe(self.study, self.runs, cores), file=sys.stderr)
        atexit.register(self.sign_off)  # after Snakemake's own last words

    def sign_off(self) -> None:
        lines = []
        for name, job in self.jobs.items():
            run, log = job.run, log_path(name)
            title = f"{run.cell.method} on {run.cell.env}, seed {run.spec.seed}"
            if log.exists() and log.stat().st_mtime >= self.started - 1 and not (JOBS / f"{name}.done").exists():
                record = runs.read_record(run.folder)
                last_line = ["no output", *log.read_text(errors="replace").strip().splitlines()][-1]
                if record and not record.error and last_line.startswith("Stopped at step"):
                    lines.append(f"Stopped: {title}, at step {record.step:,}.")
                    continue
                cause = (record and record.error) or f"killed or failed after: {last_line}"
                lines.append(f"Failed: {title}\n  cause: {cause}\n  log: {log}")
        name = self.study.name
        if any(line.startswith("Failed") for line in lines):  # so that no earlier call's tables remain
            command = [*CDRL, "job", "report", str(REPORTS / f"{self.report}.json")]
            subprocess.run(command, stdout=sys.stderr)
        if lines:
            lines.append("The same command continues from the last checkpoints.")
        elif (REPORTS / f"{self.report}.done").exists():
            lines.append(
                f"Tables are in {layout.RESULTS / name}/ and figures in {layout.FIGURES / name}/. "
                f"Start with {layout.RESULTS / name / 'report.html'}."
            )
        print(*lines, sep="\n", end="\n" * bool(lines), file=sys.stderr)


def _write_once(path: Path, text: str) -> None:
    if not path.exists() or path.stat().st_size != len(text.encode()):
        path.write_bytes(text.encode())


def _set_marker(path: Path, done: bool) -> None:
    if not done:
        path.unlink(missing_ok=True)
    elif not path.exists():
        path.touch()
