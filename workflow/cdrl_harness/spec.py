"""What one run is: its resolved settings, and the identity that its folder is named by."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from cdrl.settings import Count, ReplaySettings, RolloutSettings, Settings, TypedSettings
from cdrl_harness.conversion import canonical_keys, convert_settings, whole_number
from cdrl_harness.errors import UserError
from cdrl_harness.files import digest
from cdrl_harness.methods import Method
from cdrl_harness.tasks import Task

Steps = Annotated[int, BeforeValidator(whole_number), Field(ge=1, le=10**10)]
Seed = Annotated[int, BeforeValidator(whole_number), Field(ge=0, lt=2**32)]
Edited = Literal["ask", "keep", "retrain"]

PAPER_STEPS = 2_000_000


class RunSettings(TypedSettings):
    """Settings of the loop, which every method accepts."""

    eval_every: Count = 10_000
    """Steps between evaluations."""
    eval_episodes: Annotated[int, Field(ge=1, le=10_000)] = 10
    """Episodes an evaluation."""
    max_episode_steps: Count | None = None
    """Time limit; by default the environment's own, or 10,000 where it has none."""
    simulator: Literal["fast", "stock"] = "fast"
    """Step the four walkers through PyBullet's array calls, or through their stock code."""
    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """Threads for the networks. The count changes rounding."""
    log_every: Count = 1000
    """Steps between rows of training.csv."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120
    """Time between checkpoints."""
    tensorboard: bool = False
    """Also write TensorBoard events; needs the `tensorboard` extra."""


NOT_IN_IDENTITY = frozenset({"log_every", "checkpoint_seconds", "tensorboard"})


class Recipe(BaseModel):
    """A method with its settings on an environment: a run but for its seed and budget."""

    model_config = ConfigDict(frozen=True)

    method: str
    revision: int
    env: str
    settings: dict[str, Any]
    changes: dict[str, Any]
    """The settings that affect the numbers and differ from their defaults. Only these are hashed, so a
    new setting in the code changes no identity."""
    source: str
    memory_bytes: int


class RunSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    recipe: Recipe
    seed: Seed
    steps: Steps
    edited: Edited = "ask"
    """What to do with a run made before the user's code was edited."""
    folders: tuple[Path, ...] = ()
    """Where the user's modules are."""

    @cached_property
    def identity(self) -> str:
        recipe = self.recipe
        return digest([recipe.method, recipe.revision, recipe.env, self.seed, recipe.changes])

    @cached_property
    def relative_folder(self) -> Path:
        method, env = (re.sub(r"[^A-Za-z0-9-]+", "_", n)[:60] for n in (self.recipe.method, self.recipe.env))
        return Path(method, env, f"seed{self.seed}-{self.identity}")

    @property
    def title(self) -> str:
        return f"{self.recipe.method} on {self.recipe.env}, seed {self.seed}"

    def typed(self, model: type[Any]) -> Any:
        return model.model_validate({key: self.recipe.settings[key] for key in model.model_fields})


def setting_fields(method: Method) -> dict[str, Any]:
    if clash := sorted(method.settings.model_fields.keys() & RunSettings.model_fields.keys()):
        raise UserError(f"{method.name} declares {clash[0]}, which is a setting of the training loop")
    return method.settings.model_fields | RunSettings.model_fields


def make_recipe(method: Method, task: Task, given: Mapping[str, Any]) -> Recipe:
    fields = setting_fields(method)
    given = method.settings.task_defaults(task.name) | canonical_keys(given, fields, "setting")
    learning = convert_settings(
        method.settings, {key: given[key] for key in given if key not in RunSettings.model_fields}
    )
    loop = convert_settings(RunSettings, {key: given[key] for key in given if key in RunSettings.model_fields})
    settings = learning.model_dump(mode="json") | loop.model_dump(mode="json")
    values = dict(learning) | dict(loop)
    changes = {
        key: settings[key]
        for key in fields
        if key in given
        and key not in NOT_IN_IDENTITY
        and values[key] != fields[key].get_default(call_default_factory=True)
    }
    return Recipe(
        method=method.name,
        revision=method.revision,
        env=task.name,
        settings=settings,
        changes=changes,
        source=method.source + task.source,
        memory_bytes=_memory_bytes(learning, loop, task),
    )


def side_by_side(eval_episodes: int, num_envs: int) -> int:
    """How many evaluation episodes step together. A simulator takes 30 MB, so fewer beside many others."""
    return min(eval_episodes, 10, max(2, 16 - num_envs))


def _memory_bytes(settings: Settings, loop: RunSettings, task: Task) -> int:
    rows = 0
    if isinstance(settings, ReplaySettings):
        rows = settings.replay_size + settings.batch_size
    elif isinstance(settings, RolloutSettings):
        rows = settings.rollout_length * settings.num_envs
    experience = rows * (2 * task.observation_size + task.action_size + 3)
    floats = 2 * experience + settings.training_floats(task.observation_size, task.action_size)
    simulators = settings.num_envs + side_by_side(loop.eval_episodes, settings.num_envs)
    return int(500e6 + 30e6 * simulators + 4 * floats)
