"""From a method's name or import path to its code and settings. Built-in ones resolve without torch."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cdrl import settings as core
from cdrl_baselines import settings as baseline
from cdrl_harness import user_code
from cdrl_harness.errors import UserError, choose, unknown
from cdrl_harness.files import digest


class Method(NamedTuple):
    name: str
    path: str
    settings: type[core.Settings]
    label: str
    revision: int
    """Raise it whenever the mathematics or a default changes: old runs are then not reused."""
    source: str = ""
    """For a user's method, a hash of its code."""


OWN_METHOD = "or name your own as module:Class"

_FIVE = "cdrl.contrastive:"
BUILT_IN = {
    method.name: method
    for method in (
        Method("instance-actor", _FIVE + "InstanceActor", core.InstanceSettings, "Instance-actor", 1),
        Method("parallel-actor", _FIVE + "ParallelActor", core.ParallelSettings, "Parallel-actor", 1),
        Method("instance-critic", _FIVE + "InstanceCritic", core.InstanceSettings, "Instance-critic", 1),
        Method("parallel-critic", _FIVE + "ParallelCritic", core.ParallelSettings, "Parallel-critic", 1),
        Method("combined", _FIVE + "Combined", core.CombinedSettings, "Combined", 1),
        Method("a2c", "cdrl_baselines.a2c:A2C", baseline.A2CSettings, "A2C", 1),
        Method("ppo", "cdrl_baselines.ppo:PPO", baseline.PPOSettings, "PPO", 1),
        Method("sac", "cdrl_baselines.sac:SAC", baseline.SACSettings, "SAC", 1),
        Method("ddpg", "cdrl.ddpg:DDPG", core.DDPGSettings, "DDPG", 1),
        Method("d4pg", "cdrl_baselines.d4pg:D4PG", baseline.D4PGSettings, "D4PG", 1),
        Method("td3", "cdrl_baselines.td3:TD3", baseline.TD3Settings, "TD3", 1),
    )
}


def find_method(name: str, folders: Sequence[Path] = ()) -> Method:
    if not isinstance(name, str) or name.startswith("__main__:"):
        raise UserError("a method is a built-in name, or 'module:Class' for a class in a file of its own")
    if ":" not in name:
        return BUILT_IN[choose("method", name, BUILT_IN, OWN_METHOD)]
    agent = agent_class(name, folders)
    ancestors = [f"{parent.__module__}:{parent.__name__}" for parent in agent.__mro__]
    inherited = [method for path in ancestors for method in BUILT_IN.values() if method.path == path]
    if inherited and inherited[0].path == ancestors[0]:
        return inherited[0]
    code = user_code.source_digest(sys.modules[name.partition(":")[0]], folders)
    source = digest([code, [method.revision for method in inherited]])
    return Method(name, name, agent.Settings, agent.__name__, getattr(agent, "revision", 1), source)


def agent_class(name: str, folders: Sequence[Path] = ()) -> Any:
    from cdrl.agent import Agent

    module_name, _, class_name = (BUILT_IN[name].path if name in BUILT_IN else name).partition(":")
    module = user_code.import_module(module_name, folders)
    if not hasattr(module, class_name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise unknown(f"class in {module_name}", class_name, classes)
    agent = getattr(module, class_name)
    if not (isinstance(agent, type) and issubclass(agent, Agent)):
        raise UserError(f"{name} must be a subclass of cdrl.Agent")
    bases = core.ReplaySettings, core.RolloutSettings
    if not (isinstance(agent.Settings, type) and issubclass(agent.Settings, bases)):
        raise UserError(f"{name}.Settings must be a subclass of cdrl.ReplaySettings or cdrl.RolloutSettings")
    for needed in "explore", "update":
        if getattr(agent, needed) is getattr(Agent, needed):
            raise UserError(f"{name} needs a method {needed}()")
    return agent
