"""A run from start to end: claim its folder, resume, train, checkpoint, and record how it went."""

import logging
import resource
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from cdrl_harness import layout, machine, runs
from cdrl_harness.errors import UserError
from cdrl_harness.runs import Record
from cdrl_harness.spec import RunSpec
from cdrl_harness.training import checkpoints, process, progress
from cdrl_harness.training.environments import Diverged
from cdrl_harness.training.loop import Trainer
from cdrl_harness.training.policy import save_policy
from cdrl_harness.training.state import GlobalRandomness

log = logging.getLogger(__name__)


class Stopped(KeyboardInterrupt):
    """A signal asked the run to stop. Carries the signal's number."""


def train_run(spec: RunSpec, folder: Path, *, wait: bool = False) -> Record:
    """Bring the run in `folder` up to the spec's budget. With `wait`, queue behind another writer."""
    machine.check_can_run([spec.recipe])
    machine.check_has_device([spec.recipe])
    record = runs.read_record(folder)
    runs.check_same_run(folder, record, spec)
    if not runs.covers(folder, record, spec):
        if folder.resolve().is_relative_to(layout.SHIPPED_RUNS.resolve()):
            raise UserError(f"{folder} is among the shipped runs, which are read-only")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if wait and runs.is_live(folder):
                log.info("Waiting for the process that is writing %s.", folder)
            with runs.locked(folder, wait=wait):
                return _train_locked(spec, folder)
        except OSError as error:
            if not error.strerror or isinstance(error, FileNotFoundError):
                raise
            raise UserError(
                f"cannot write {error.filename or folder}: {error.strerror}. The last checkpoint is "
                "intact; once that is mended, the same command continues from it"
            ) from None
    assert record is not None
    log.info("Nothing to train: %s has %s at step %s.", folder, record.status, f"{record.step:,}")
    return record


def _train_locked(spec: RunSpec, folder: Path) -> Record:
    record = runs.read_record(folder)  # again: another writer may have come and gone
    runs.check_same_run(folder, record, spec)
    if record and runs.is_edited(record, spec):
        if spec.edited == "retrain":
            log.info("The run from before the edit is kept in %s.", runs.set_aside(folder))
            record = None
        else:
            record.kept_for.append(spec.recipe.source)
            runs.write_record(folder, record)
    if record and runs.covers(folder, record, spec):
        return record

    settings = spec.recipe.settings
    with (
        process.numerics(settings["threads"], settings["device"]),
        process.stop_requests() as signals,
        GlobalRandomness().forked(spec.seed),
    ):
        state = checkpoints.load_newest(folder, record.identity, settings["device"]) if record else None
        if record and state is None and record.step:
            kept = runs.set_aside(folder)
            record.wall_seconds = record.cpu_seconds = record.compile_seconds = 0
            record.source, record.kept_for, record.cpu = spec.recipe.source, [], ""
            log.warning("No checkpoint to continue from: starting again. The old logs are kept in %s.", kept)

        attempt = Attempt(spec, folder, record)
        try:
            attempt.run(state, signals)
        except Diverged as error:
            attempt.diverge(str(error))
        except Exception as error:
            if signals:  # the signal also reached a child, such as the compiler
                raise Stopped(signals[0]) from None
            attempt.record.error = f"{type(error).__name__}: {error}"[:500]
            with suppress(OSError):
                runs.write_record(folder, attempt.record)
            raise
        return attempt.record


class Attempt:
    """One process's share of a run."""

    def __init__(self, spec: RunSpec, folder: Path, earlier: Record | None) -> None:
        self.spec, self.folder, self.resumes = spec, folder, earlier is not None
        recipe = spec.recipe
        facts = recipe.model_dump(include={"method", "revision", "env", "source", "settings"})
        record = earlier or Record(**facts, seed=spec.seed, identity=spec.identity, steps=spec.steps)
        record.status, record.error = "running", None
        record.steps, record.settings = spec.steps, recipe.settings
        record.versions, record.commit = machine.versions(), machine.commit()
        record.cpu = " + ".join(dict.fromkeys(filter(None, [*record.cpu.split(" + "), machine.cpu_name()])))
        record.compiled = recipe.settings["compile"] and process.can_compile()
        self.record = record
        self.clocks = time.monotonic(), time.process_time()
        self.trainer: Trainer | None = None

    def run(self, state: dict | None, signals: list[int]) -> None:
        spec, folder, record = self.spec, self.folder, self.record
        if not self.resumes:
            runs.write_record(folder, record)
        with closing(Trainer(spec, folder, can_compile=record.compiled)) as trainer:
            self.trainer, position = trainer, trainer.position
            if state:
                self.restore(trainer, state)
                state.clear()
            else:
                trainer.state()  # an agent that cannot be saved fails now, not hours in
            if self.resumes:
                record.resumed_at.append(position.step)
            record.step, record.evaluations_bytes = position.step, 0
            runs.write_record(folder, record)
            trainer.evaluations.write()
            trainer.training.write()
            log.info("%s: %s in %s", spec.title, f"from step {position.step:,}", folder)

            with progress.showing(trainer, folder):
                if position.latest_return is None:
                    trainer.evaluate()
                interval = trainer.settings.checkpoint_seconds
                next_save = time.monotonic() + interval
                while position.step < spec.steps and not signals:
                    if time.monotonic() >= next_save:
                        self.save(trainer)
                        next_save = time.monotonic() + interval
                    trainer.advance()
            self.save(trainer)
        if record.status != "finished":
            log.warning("Stopped at step %s; the same command continues it.", f"{position.step:,}")
            raise Stopped(signals[0])
        (folder / runs.PREVIOUS_CHECKPOINT).unlink(missing_ok=True)
        evaluated = position.step - position.step % trainer.settings.eval_every
        log.info(
            "Finished: a return of %.1f at the last evaluation, step %s.",
            position.latest_return,
            f"{evaluated:,}",
        )

    def restore(self, trainer: Trainer, state: dict) -> None:
        try:
            trainer.load(state)
        except (RuntimeError, ValueError, AttributeError) as error:
            if self.record.source == self.spec.recipe.source:
                raise
            cause = " ".join(str(error).split())[:150]
            raise UserError(f"the checkpoint does not fit the edited code ({cause}). {runs.RETRAIN}") from None

    def save(self, trainer: Trainer) -> None:
        """The record goes last: it never claims more than the other files hold."""
        checkpoints.save(self.folder, self.record.identity, trainer.state())
        save_policy(self.folder, trainer)
        if trainer.position.step >= self.spec.steps:
            self.record.status = "finished"
        self.write_record()

    def diverge(self, cause: str) -> None:
        self.record.status, self.record.error = "diverged", cause
        (self.folder / runs.EVALUATIONS).touch()
        self.write_record()
        log.warning("%s diverged at step %s: %s.", self.spec.title, f"{self.record.step:,}", cause)

    def write_record(self) -> None:
        record, trainer = self.record, self.trainer
        before, self.clocks = self.clocks, (time.monotonic(), time.process_time())
        record.wall_seconds = round(record.wall_seconds + self.clocks[0] - before[0], 3)
        record.cpu_seconds = round(record.cpu_seconds + self.clocks[1] - before[1], 3)
        if trainer:
            record.step = trainer.position.step
            if record.compiled:
                record.compile_seconds = round(record.compile_seconds + trainer.compile_seconds, 3)
            trainer.compile_seconds = 0
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        record.peak_memory_mb = max(record.peak_memory_mb, round(peak))
        record.evaluations_bytes = (self.folder / runs.EVALUATIONS).stat().st_size
        runs.write_record(self.folder, record)
