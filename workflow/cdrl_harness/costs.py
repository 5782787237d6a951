"""What a run will cost in time and disk. docs/performance.md says how close these come."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

from cdrl_harness import machine
from cdrl_harness.methods import BUILT_IN
from cdrl_harness.spec import Recipe
from cdrl_harness.study import Run, Study
from cdrl_harness.tasks import PAPER_TASKS
from cdrl_harness.wording import counted, duration, size

# Seconds on one core of the reference processor, a Zen 5 EPYC.
SIMULATOR_STEP = {
    "Ant": 170e-6,
    "HalfCheetah": 125e-6,
    "Hopper": 80e-6,
    "Walker2D": 115e-6,
    "InvDoublePen": 50e-6,
    "InvPenSwingup": 35e-6,
}
OTHER_SIMULATOR_STEP = 60e-6
PRODUCT = 140e-6  # one 128 x 400 x 300 product, with the work that grows with it
OVERHEAD_A_PRODUCT = 60e-6
LOOP_STEP = 170e-6
ACTING = 25e-6
MINIBATCH = 170e-6
EAGER_SLOWDOWN = 2.2
START_UP, COMPILING = 2.5, 2.0  # with a warm cache: only the first run of a shape compiles
WITHOUT_AVX512 = 2.35  # measured on a Zen 3
OTHER_PROCESSORS = 1.6  # a guess
EPISODE_STEPS = 1000


def large_products(method: str, settings: dict) -> float:
    """Products between the two hidden layers in one update: 1 a forward pass, 3 a trained network."""
    keys = settings.get("num_keys", 0)
    instance, parallel_actor, parallel_critic = keys + 1, 6 * keys, 4 * keys + 2
    return {
        "td3": 9 + 5 / settings.get("policy_delay", 2),
        "sac": 17,
        "instance-actor": 9 + instance,
        "instance-critic": 9 + instance,
        "parallel-actor": 9 + parallel_actor,
        "parallel-critic": 9 + parallel_critic,
        "combined": 9 + 2 * instance + parallel_actor + parallel_critic,
    }.get(method, 9)


def reference_seconds(recipe: Recipe, steps: int, start: int = 0) -> float:
    settings = recipe.settings
    simulator = SIMULATOR_STEP.get(recipe.env, OTHER_SIMULATOR_STEP)
    slowdown = 1 if settings["compile"] and recipe.method in BUILT_IN else EAGER_SLOWDOWN
    if "rollout_length" in settings:
        updating = (steps - start) * settings.get("epochs", 1) / settings.get("batch_size", 64) * MINIBATCH
    else:
        size = settings["batch_size"] * settings.get("hidden1", 400) * settings.get("hidden2", 300)
        product = PRODUCT * size / (128 * 400 * 300) * (0.65 if settings["precision"] == "bfloat16" else 1)
        update = large_products(recipe.method, settings) * (product + OVERHEAD_A_PRODUCT) + LOOP_STEP
        updating = max(0, steps - max(start, settings["warmup"])) * update
    evaluations = (steps - start) // settings["eval_every"] + (start == 0)
    evaluated = evaluations * settings["eval_episodes"] * (settings["max_episode_steps"] or EPISODE_STEPS)
    stepping = (steps - start) * (simulator + ACTING) + evaluated * simulator
    return START_UP + COMPILING * settings["compile"] + stepping + slowdown * updating


def disk_bytes(recipe: Recipe, steps: int) -> float:
    """A finished run's checkpoint, policy and logs."""
    settings, task = recipe.settings, PAPER_TASKS.get(recipe.env)
    width = 2 * task.observation_size + task.action_size + 3 if task else 50
    rows = min(steps, settings.get("replay_size") or settings["rollout_length"] * settings["num_envs"])
    peers = {"parallel-actor": 1, "parallel-critic": 1, "combined": 2}.get(recipe.method, 0)
    copies = {"td3": 13, "sac": 14}.get(recipe.method, 9) + 3 * peers * settings.get("num_keys", 0)
    network = (settings.get("hidden1", 400) + 1) * (settings.get("hidden2", 300) + width / 2)
    return 4 * (rows * width + copies * network) + 200 * steps / settings["log_every"] + 50e3


def processor_slowdown() -> float:
    description = machine.cpu_description()
    if "avx512f" in description:
        return 1 if "AuthenticAMD" in description else OTHER_PROCESSORS
    return WITHOUT_AVX512 if "avx2" in description else OTHER_PROCESSORS


class Estimator:
    """Scales the reference times to this machine: by the study's own long runs here, or else by its kind."""

    def __init__(self, runs: Iterable[Run]) -> None:
        cpu = machine.cpu_name()
        ratios: dict[str, list[float]] = {}
        for run in runs:
            record = run.record
            # A young run's first minute may be all compiling, which says nothing of its later speed.
            if record and record.cpu == cpu and record.cpu_seconds - record.compile_seconds > 60 and record.step:
                expected = reference_seconds(run.spec.recipe, record.step)
                measured = record.wall_seconds - record.compile_seconds
                ratios.setdefault(run.cell.method, []).append(measured / expected)
        self.by_method = {method: statistics.median(values) for method, values in ratios.items()}
        self.overall = statistics.median(self.by_method.values() or [processor_slowdown()])

    def seconds_left(self, run: Run, done_steps: int | None = None) -> float:
        if not run.needs_training:
            return 0
        start = done_steps or (run.record.step if run.record else 0)
        scale = self.by_method.get(run.cell.method, self.overall)
        return scale * reference_seconds(run.spec.recipe, run.spec.steps, min(start, run.spec.steps))


class Forecast(NamedTuple):
    runs: int
    to_train: int
    core_seconds: float
    longest_seconds: float
    disk_bytes: float

    def wall_seconds(self, cores: int) -> float:
        return max(self.core_seconds / cores, self.longest_seconds)


def distinct(runs: Iterable[Run]) -> list[Run]:
    """Two cells with the same settings share one run, which must reach the larger budget."""
    return list({run.folder: run for run in sorted(runs, key=lambda run: run.spec.steps)}.values())


def forecast(runs: list[Run]) -> Forecast:
    estimator, runs = Estimator(runs), distinct(runs)
    seconds = [estimator.seconds_left(run) * run.spec.recipe.settings["threads"] for run in runs]
    disk = sum(disk_bytes(run.spec.recipe, run.spec.steps) for run in runs if run.needs_training)
    return Forecast(len(runs), sum(run.needs_training for run in runs), sum(seconds), max(seconds), disk)


def describe(study: Study, runs: list[Run], cores: int) -> str:
    plan = forecast(runs)
    lines = [
        f"Study {study.name}: {counted(len(study.cells), 'cell')}, {study.budget}.",
        f"{counted(plan.runs, 'run')}: {plan.to_train:,} to train, {plan.runs - plan.to_train:,} done.",
    ]
    if plan.to_train:
        lines.append(
            f"Estimate: {plan.core_seconds / 3600:,.{0 if plan.core_seconds > 36000 else 2}f} core-hours, "
            f"{duration(plan.wall_seconds(cores))} on {counted(cores, 'core')}, "
            f"{size(plan.disk_bytes)} of disk."
        )
    if any(cell.recipe.settings["eval_every"] > cell.steps for cell in study.cells):
        lines.append("The budget ends before the first evaluation after step 0: lower eval_every to see learning.")
    if study.untrained:
        lines.append(f"The budget ends before any update of {', '.join(study.untrained)}: lower warmup or raise steps.")
    if plan.wall_seconds(cores) > 2 * 3600:
        lines.append(
            "For a quick look, use study=smoke (minutes), or cut it down with, say, "
            "steps=50000 seeds=1 envs=InvPenSwingup. Stop at any time; the same command continues."
        )
    return "\n".join(lines)
