"""Any Gymnasium environment as agents see it: flat float32 observations, flat actions within [-1, 1]."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import TimeLimit

from cdrl_harness import user_code
from cdrl_harness.errors import UserError
from cdrl_harness.tasks import PAPER_TASKS
from cdrl_harness.training import bullet
from cdrl_harness.training.walkers import WALKERS, FastWalker

FALLBACK_TIME_LIMIT = 10_000


class Diverged(Exception):
    """A NaN or an infinity has appeared."""


def register(name: str, folders: Sequence[Path]) -> None:
    if module := name.rpartition(":")[0]:
        user_code.import_module(module, folders)


class Environment:
    def __init__(
        self,
        name: str,
        *,
        simulator: str = "fast",
        max_episode_steps: int | None = None,
        folders: Sequence[Path] = (),
        **options: Any,
    ) -> None:
        register(name, folders)
        spec = gymnasium.spec(PAPER_TASKS[name].gymnasium_id if name in PAPER_TASKS else name.split(":")[-1])
        limit = max_episode_steps or spec.max_episode_steps or FALLBACK_TIME_LIMIT
        self.env = gymnasium.make(spec, max_episode_steps=limit, disable_env_checker=True, **options)
        self.action_space = _checked_spaces(name, self.env)
        bullet.connect(self.env.unwrapped)
        if simulator == "fast" and name in WALKERS:
            self.env = TimeLimit(FastWalker(self.env.unwrapped), limit)

        self.observation_size = math.prod(self.env.observation_space.shape or ())
        self.action_size = self.action_space.low.size
        low, high = self.action_space.low, self.action_space.high
        self.rescales = low.ndim != 1 or low.dtype != np.float32 or (low != -1).any() or (high != 1).any()

    def reset(self, seed: int) -> np.ndarray:
        bullet.forget_contacts(self.env.unwrapped)
        return _flat(self.env.reset(seed=seed)[0], 0.0)

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
        observation, reward, terminated, truncated, _ = self.env.step(self.to_bounds(action))
        reward = float(reward)
        return _flat(observation, reward), reward, bool(terminated), bool(truncated)

    def to_bounds(self, action: np.ndarray) -> np.ndarray:
        """An action within [-1, 1] as the environment's own. Always a copy: environments may write to it."""
        if not self.rescales:
            return action.copy()
        return rescale(action, self.action_space.low, self.action_space.high)

    def close(self) -> None:
        self.env.close()


def rescale(actions: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    share = (actions.astype(np.float64).reshape(actions.shape[:-1] + low.shape) + 1) / 2
    return np.clip((1 - share) * low + share * high, low, high).astype(low.dtype)


def bounded(actions: np.ndarray) -> np.ndarray:
    """A policy's actions, clipped to [-1, 1]."""
    if not np.isfinite(actions).all():
        raise Diverged("the policy gave an action that is not finite")
    return np.minimum(np.maximum(actions, -1), 1)


def _flat(observation: Any, reward: float) -> np.ndarray:
    flat = np.array(observation, dtype=np.float32).ravel()
    if not math.isfinite(sum(flat.tolist(), reward)):
        raise Diverged("the environment gave an observation or a reward that is not finite")
    return flat


def _checked_spaces(name: str, env: gymnasium.Env) -> Box:
    actions, observations = env.action_space, env.observation_space
    if not (isinstance(actions, Box) and actions.is_bounded() and actions.low.dtype.kind == "f"):
        kind = "an unbounded or integer Box" if isinstance(actions, Box) else type(actions).__name__
        raise UserError(f"{name} has {kind} actions, {actions}; only a bounded Box of floats is supported")
    if not isinstance(observations, Box):
        raise UserError(
            f"{name} has {type(observations).__name__} observations; only a Box is supported "
            "(gymnasium.wrappers.FlattenObservation makes one)"
        )
    return actions
