"""From an environment's name to what planning needs to know. The paper's six need no simulator for that."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cdrl_harness import user_code
from cdrl_harness.errors import UserError, find, unknown


class Task(NamedTuple):
    name: str
    gymnasium_id: str
    observation_size: int
    action_size: int
    source: str = ""
    """For an environment in a user's own module, a hash of its code."""


PAPER_TASKS = {
    task.name: task
    for task in (
        Task("Ant", "AntBulletEnv-v0", 28, 8),
        Task("HalfCheetah", "HalfCheetahBulletEnv-v0", 26, 6),
        Task("Hopper", "HopperBulletEnv-v0", 15, 3),
        Task("Walker2D", "Walker2DBulletEnv-v0", 22, 6),
        Task("InvDoublePen", "InvertedDoublePendulumBulletEnv-v0", 9, 1),
        Task("InvPenSwingup", "InvertedPendulumSwingupBulletEnv-v0", 5, 1),
    )
}


def paper_task(name: str) -> Task | None:
    name = name.removeprefix("pybullet_envs_gymnasium:")
    return next((task for task in PAPER_TASKS.values() if find(name, task[:2])), None)


def find_task(name: str, folders: Sequence[Path] = ()) -> Task:
    if task := paper_task(name):
        return task

    import gymnasium

    from cdrl_harness.training.environments import Environment, register

    module_name, _, typed = name.rpartition(":")
    register(name, folders)
    if (gymnasium_id := find(typed, gymnasium.registry)) is None:
        if nearest := [known for known in gymnasium.registry if find(typed, [known.rpartition("-v")[0]])]:
            raise UserError(f"the environment {name!r} needs its version; did you mean {nearest[-1]!r}?")
        raise unknown("environment", typed, [*PAPER_TASKS, *gymnasium.registry], "or name your own as module:Id-v0")
    name = f"{module_name}:{gymnasium_id}" if module_name else gymnasium_id
    try:
        environment = Environment(name, folders=folders)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{name} could not be built: {type(error).__name__}: {error}") from None
    environment.close()
    # A module may register its environment by a string, and so never import it.
    names = [module_name, type(environment.env.unwrapped).__module__] if module_name else []
    modules = [sys.modules[module] for module in dict.fromkeys(names)]
    source = "".join(user_code.source_digest(m, folders) for m in modules if not user_code.is_installed(m))
    return Task(name, gymnasium_id, environment.observation_size, environment.action_size, source)
