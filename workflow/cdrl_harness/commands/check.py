"""`cdrl check`: does an agent repeat, resume, keep in bounds and learn?"""

import multiprocessing
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cdrl_harness.api import make_spec
from cdrl_harness.conversion import canonical_keys
from cdrl_harness.errors import UserError
from cdrl_harness.methods import find_method
from cdrl_harness.spec import RunSpec, setting_fields
from cdrl_harness.training import checkpoints, process, trivial
from cdrl_harness.training.environments import Diverged
from cdrl_harness.training.loop import Trainer

GOOD_RETURN = -1.5
LEARNING_SECONDS = 25
QUICK = {
    **{"compile": False, "eval_every": 100, "discount": 0.5, "value_min": -10, "value_max": 1},
    **{"warmup": 256, "batch_size": 64, "rollout_length": 32, "hidden1": 64, "hidden2": 64},
}


def _train(spec: RunSpec, folder: Path, name: str, steps: int, start: str = "") -> None:
    """Runs in a process of its own, as a resumed run does, so that no global variable can carry over."""
    with process.numerics(1, spec.recipe.settings["device"]):
        trainer = Trainer(spec, folder)
        if start:
            trainer.load(checkpoints.load_file(folder / start, spec.recipe.settings["device"]))
        while trainer.position.step < steps:
            trainer.advance()
        checkpoints.save_file(folder / name, trainer.state())


def _first_difference(a: Any, b: Any) -> str | None:
    """The dotted name of the first attribute in which two snapshots differ, or None."""
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        found = ((key, _first_difference(a[key], b[key])) for key in a)
        return next((f".{key}{rest}" for key, rest in found if rest is not None), None)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
        return next((rest for pair in zip(a, b, strict=True) if (rest := _first_difference(*pair)) is not None), None)
    same = torch.equal(a, b) if isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor) else a == b
    return None if same is True else ""


def _repeats_and_resumes(spec: RunSpec, folder: Path) -> Iterator[tuple[str, str | None]]:
    settings = spec.recipe.settings
    rollout = settings.get("rollout_length", 20) * settings["num_envs"]
    middle = settings.get("warmup", 0) + 2 * rollout + 3
    end = middle + 2 * rollout

    def differs(name: str) -> str | None:
        a, b = (checkpoints.load_file(folder / file)["agent"] for file in ("whole", name))
        return _first_difference(a, b)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for arguments in ("whole", end), ("again", end):
            pool.submit(_train, spec, folder, *arguments).result()
        if (where := differs("again")) is not None:
            yield (
                "is deterministic under a seed",
                (
                    f"Two runs with one seed differ in self{where}. Draw random numbers from self.streams, or from "
                    "torch's or NumPy's global generator; not from an unseeded generator or the clock."
                ),
            )
            yield "resumes exactly", "Cannot be told until the agent is deterministic."
            return
        yield "is deterministic under a seed", None
        pool.submit(_train, spec, folder, "half", middle).result()
        try:
            pool.submit(_train, spec, folder, "resumed", end, "half").result()
        except UserError as error:
            yield "resumes exactly", str(error)
            return
    where = differs("resumed")
    yield (
        "resumes exactly",
        None
        if where is None
        else (
            f"A resumed run differs from an unbroken one in self{where}. Keep all that changes in attributes of the "
            "agent: not in globals, class attributes or closures, nor in gradients left over between updates."
        ),
    )


def _bounds_and_learning(spec: RunSpec, folder: Path) -> Iterator[tuple[str, str | None]]:
    with process.numerics(1, spec.recipe.settings["device"]):
        trainer = Trainer(spec, folder)
        position, deadline = trainer.position, time.monotonic() + LEARNING_SECONDS
        trainer.evaluate()
        first = best = position.latest_return or 0.0
        while best < GOOD_RETURN and time.monotonic() < deadline:
            trainer.advance()
            best = max(best, position.latest_return or 0.0)
        extreme = np.random.default_rng(0).normal(0, 100, (200, 2)).astype(np.float32)
        trainer.agent.actor.eval()
        largest = np.abs(trainer.agent.act(extreme)).max()
    yield (
        "keeps actions in bounds",
        None
        if largest <= 1
        else (
            f"self.actor gave an action of size {largest:.3g}. End it in a tanh: actions are clipped to [-1, 1], "
            "then rescaled to the environment's bounds."
        ),
    )
    yield (
        "learns a trivial task",
        None
        if best >= GOOD_RETURN
        else (
            f"In {position.step:,} steps its return went from {first:.1f} to {best:.1f} at best; {GOOD_RETURN} passes. "
            "Check the sign of the actor's loss, that each optimiser steps, that targets and values have one shape, "
            "and that explore() adds noise. If it is only slow, raise its learning rate with --set."
        ),
    )


def check_method(name: str, given: Mapping[str, Any]) -> int:
    fields = setting_fields(find_method(name))
    settings = {key: value for key, value in QUICK.items() if key in fields} | canonical_keys(given, fields, "setting")
    spec = make_spec(name, trivial.NAME, settings, seed=0, steps=1)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        try:
            for checks in _repeats_and_resumes, _bounds_and_learning:
                for title, advice in checks(spec, Path(folder)):
                    print(f"FAIL  {title}\n      {advice}" if advice else f"ok    {title}", flush=True)
                    failures += bool(advice)
        except Diverged as error:
            print(f"FAIL  stays finite\n      On a trivial task, {error}. Look for a log or a division of zero.")
            return 1
        except UserError:
            raise
        except Exception as error:
            print("FAIL  runs without an error", str(error.__cause__ or traceback.format_exc()).strip('"\n'), sep="\n")
            return 1
    return int(failures > 0)
