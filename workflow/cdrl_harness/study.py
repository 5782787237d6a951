"""A resolved study: every cell, table, figure and claim, checked and spelled out."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from cdrl_harness import layout, runs, wording
from cdrl_harness.schema import ClaimEntry
from cdrl_harness.spec import Edited, Recipe, RunSpec


class Cell(BaseModel):
    method: str
    """The study's name for a method with its settings."""
    env: str
    steps: int
    recipe: Recipe

    @property
    def updates(self) -> bool:
        """Whether its budget reaches the first update."""
        return self.steps >= self.first_update

    @property
    def first_update(self) -> int:
        settings = self.recipe.settings
        return settings["warmup"] + 1 if "warmup" in settings else settings["rollout_length"] * settings["num_envs"]


class Artefact(BaseModel):
    name: str
    title: str
    labels: dict[str, str]
    """Its methods, in order, each with the label to show."""
    envs: list[str]
    reference: str


class Run(NamedTuple):
    cell: Cell
    spec: RunSpec
    folder: Path
    record: runs.Record | None
    done: bool

    @property
    def needs_training(self) -> bool:
        """A finished run that is kept across an edit has a job to note that, which trains nothing."""
        if self.record and self.spec.edited == "keep":
            return not runs.reaches(self.folder, self.record, self.spec.steps)
        return not self.done


class Study(BaseModel):
    name: str
    title: str
    note: str
    source: str
    """The built-in name or the file that it was read from."""
    seeds: list[int]
    labels: dict[str, str]
    cells: list[Cell]
    common_settings: dict[str, str]
    tables: list[Artefact]
    figures: list[Artefact]
    claims: dict[str, ClaimEntry]
    shipped: bool
    edited: Edited
    job_minutes: int
    folders: tuple[Path, ...]

    @cached_property
    def envs(self) -> list[str]:
        return list(dict.fromkeys(cell.env for cell in self.cells))

    @cached_property
    def budget(self) -> str:
        """Shown on every artefact, so that a short study cannot pass for a reproduction."""
        return wording.budget(sorted({cell.steps for cell in self.cells}), len(self.seeds), self.envs)

    @property
    def conditions(self) -> str:
        """The budget, and whatever else sets the study apart from the defaults."""
        changes = ", ".join(f"{key}={value}" for key, value in self.common_settings.items())
        untrained = ", ".join(self.untrained)
        notes = [f"changed settings: {changes}"] * bool(changes) + [f"never updated: {untrained}"] * bool(untrained)
        return "; ".join([self.budget, *notes])

    @property
    def untrained(self) -> list[str]:
        return list(dict.fromkeys(self.labels[cell.method] for cell in self.cells if not cell.updates))

    def specs(self) -> Iterator[tuple[Cell, RunSpec]]:
        """Seed by seed."""
        common = {"edited": self.edited, "folders": self.folders}
        for seed in self.seeds:
            for cell in self.cells:
                yield cell, RunSpec(recipe=cell.recipe, seed=seed, steps=cell.steps, **common)

    def runs(self) -> list[Run]:
        """Each run as it stands now: shipped if that covers the budget, otherwise the working one."""
        return [self._locate(cell, spec) for cell, spec in self.specs()]

    def _locate(self, cell: Cell, spec: RunSpec) -> Run:
        for store in [layout.SHIPPED_RUNS] * self.shipped + [layout.WORKING_RUNS]:
            folder = store / spec.relative_folder
            record = runs.read_record(folder)
            if done := runs.covers(folder, record, spec):
                break
        return Run(cell, spec, folder, record, done)
