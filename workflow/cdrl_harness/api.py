"""The Python interface. docs/python.md has examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cdrl_harness import layout
from cdrl_harness.conversion import convert
from cdrl_harness.errors import UserError, located
from cdrl_harness.methods import find_method
from cdrl_harness.planning import load_study
from cdrl_harness.spec import PAPER_STEPS, Edited, RunSpec, make_recipe
from cdrl_harness.study import Artefact
from cdrl_harness.tasks import find_task

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cdrl_harness.reporting.results import Results


def make_spec(method: str, env: str, settings: Mapping[str, Any], folders: Sequence[Path] = (), **run: Any) -> RunSpec:
    found, task = find_method(method, folders), find_task(env, folders)
    with located(f"{found.name} on {task.name}"):
        return convert(RunSpec, {"recipe": make_recipe(found, task, settings), "folders": folders, **run})


def train(
    method: str,
    env: str,
    *,
    seed: int = 0,
    steps: int = PAPER_STEPS,
    out: str | Path | None = None,
    edited: Edited = "ask",
    **settings: Any,
) -> Path:
    """Train one run, or continue it, and return its folder.

    `method` is a built-in name or `module:Class`; `env` a task's name or a Gymnasium id. Further keywords
    are settings. Without `out`, the run goes where studies look for it. Raises UserError on bad input.
    """
    spec = make_spec(method, env, settings, seed=seed, steps=steps, edited=edited)
    folder = Path(out) if out else layout.WORKING_RUNS / spec.relative_folder

    from cdrl_harness.training.run import train_run

    train_run(spec, folder)
    return folder


def _results(study: str | Path, overrides: Mapping[str, Any]) -> "Results":
    from cdrl_harness.reporting.results import Results

    results = Results(load_study(str(study), overrides))
    if not results.cells:
        raise UserError(f"{study} has logged nothing under {layout.RESULTS.resolve()}; train it with cdrl run")
    return results


def load_results(study: str | Path, **overrides: Any) -> "pd.DataFrame":
    """Every evaluation episode that a study has logged so far, within its budget.

    Columns: method, env, seed, step, episode, return, length, and the run's status. Keywords are overrides,
    as in `steps=100_000, methods=["ddpg", "td3"]`.
    """
    return _results(study, overrides).episodes


def plot_curves(study: str | Path, **overrides: Any) -> "Figure":
    """A study's learning curves, a panel an environment. Keywords are overrides, as for `load_results`."""
    from cdrl_harness.reporting import figures, plotting

    results = _results(study, overrides)
    resolved = results.study
    everything = Artefact(name="", title=resolved.title, labels=resolved.labels, envs=resolved.envs, reference="")
    with plotting.style():
        return figures.learning_curves(results, everything)
