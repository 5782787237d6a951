"""A run's folder and its run.json. docs/run-format.md describes the format."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import filelock
from pydantic import BaseModel, ValidationError

from cdrl_harness import files, layout
from cdrl_harness.errors import UserError
from cdrl_harness.spec import NOT_IN_IDENTITY, RunSpec

FORMAT = 1

RECORD = "run.json"
EVALUATIONS = "evaluations.csv"
TRAINING = "training.csv"
POLICY = "policy.pt"
CHECKPOINT = "checkpoint.pt"
PREVIOUS_CHECKPOINT = "checkpoint.previous.pt"
LOCK = ".lock"

RETRAIN = "edited=retrain sets the old runs aside and trains again (cdrl train takes this as --edited)"


class Record(BaseModel):
    format: int = FORMAT
    status: Literal["running", "finished", "diverged"] = "running"
    method: str
    revision: int
    env: str
    seed: int
    identity: str
    source: str = ""
    kept_for: list[str] = []
    """Later versions of the user's code that the user chose to keep this run for."""
    steps: int
    """The largest budget asked for."""
    step: int = 0
    """How far the logs are final: the last checkpoint, or where it diverged."""
    evaluations_bytes: int = 0
    resumed_at: list[int] = []
    error: str | None = None
    """Why it diverged, or why its last attempt failed."""
    settings: dict[str, Any]
    compiled: bool = False
    versions: dict[str, str] = {}
    commit: str | None = None
    cpu: str = ""
    wall_seconds: float = 0
    cpu_seconds: float = 0
    compile_seconds: float = 0
    peak_memory_mb: int = 0


def check_format(version: Any, path: Path) -> None:
    if isinstance(version, int) and version > FORMAT:
        raise UserError(f"{path} has format version {version}; this cdrl reads up to {FORMAT}. Upgrade cdrl")


def read_record(folder: Path) -> Record | None:
    path = folder / RECORD
    try:
        content = json.loads(path.read_bytes())
        check_format(content["format"], path)
        return Record.model_validate(content)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValidationError, ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged or is not a cdrl run's; move its folder away") from None


def write_record(folder: Path, record: Record) -> None:
    files.write_text(folder / RECORD, record.model_dump_json(indent=1) + "\n")


def is_edited(record: Record, spec: RunSpec) -> bool:
    source = spec.recipe.source
    return source != record.source and (spec.edited == "retrain" or source not in record.kept_for)


def reaches(folder: Path, record: Record, steps: int) -> bool:
    log = folder / EVALUATIONS
    whole = log.exists() and log.stat().st_size >= record.evaluations_bytes
    return whole and (record.status == "diverged" or record.step >= steps)


def covers(folder: Path, record: Record | None, spec: RunSpec) -> bool:
    """Whether the logs already hold all that the spec asks for."""
    return record is not None and not is_edited(record, spec) and reaches(folder, record, spec.steps)


def check_same_run(folder: Path, record: Record | None, spec: RunSpec) -> None:
    """Refuse a folder that holds anything but this very run."""
    recipe = spec.recipe
    if record is None:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file, not a folder")
        ours = {LOCK, RECORD, RECORD + files.PARTIAL}
        if others := sorted(path.name for path in folder.glob("*") if path.name not in ours):
            raise UserError(f"{folder} holds other files ({others[0]}) and no run; choose an empty folder")
        return
    asked = {"method": recipe.method, "revision": recipe.revision, "env": recipe.env, "seed": spec.seed}
    pairs = [(key, getattr(record, key), value) for key, value in asked.items()]
    pairs += [
        (key, record.settings.get(key), value)
        for key, value in recipe.settings.items()
        if key not in NOT_IN_IDENTITY and (key in record.settings or key in recipe.changes)
    ]
    difference = next((f"{key}={stored}, not {value}" for key, stored, value in pairs if stored != value), None)
    edited = is_edited(record, spec)
    if difference and not (edited and record.identity == spec.identity):
        raise UserError(f"{folder} holds a run with {difference}; choose another folder")
    if not edited or spec.edited == "retrain":
        return
    story = f"the code of {recipe.method} on {recipe.env} has been edited since {folder} was trained"
    if difference:
        raise UserError(f"{story}, and a default with it: that run has {difference}. {RETRAIN}")
    if spec.edited == "ask":
        raise UserError(f"{story}. Choose: edited=keep goes on with the old runs. {RETRAIN}")


@contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """One writer a run. The lock dies with its process."""
    try:
        # A second's grace, because is_live holds the lock for an instant.
        lock = filelock.FileLock(folder / LOCK).acquire(timeout=-1 if wait else 1)
    except filelock.Timeout:
        raise UserError(f"another process is already writing {folder}") from None
    with lock:
        yield


def is_live(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with filelock.FileLock(folder / LOCK, timeout=0):
            return False
    except filelock.Timeout:
        return True


def set_aside(folder: Path) -> Path:
    """Empty the folder of a run that must start again, keeping the old files."""
    in_store = folder.resolve().is_relative_to(layout.WORKING_RUNS.resolve())
    name = f"{'.'.join(folder.resolve().parts[-3 if in_store else -1 :])}-{time.time_ns()}"
    destination = layout.SUPERSEDED_RUNS / name if in_store else folder.resolve().with_name(name)
    shutil.copytree(folder, destination, ignore=shutil.ignore_patterns(LOCK))
    # The record stays, so a crash here leaves a folder that is still known as this run.
    for part in CHECKPOINT, PREVIOUS_CHECKPOINT, POLICY, TRAINING, EVALUATIONS:
        (folder / part).unlink(missing_ok=True)
    return destination
