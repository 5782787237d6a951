"""What the training loop asks of a method, and what it hands over."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cdrl import settings as base

Metrics = Mapping[str, Tensor | float]


class Shapes(NamedTuple):
    """Observations are flat vectors; actions are flat vectors within [-1, 1]."""

    observation: int
    action: int


class Batch(NamedTuple):
    """Transitions: `[batch, ...]` from a replay buffer, `[time, environment, ...]` from a rollout."""

    observations: Tensor
    actions: Tensor
    rewards: Tensor
    next_observations: Tensor
    discounts: Tensor
    """What to multiply the next observation's value by: 0 at a terminal state."""
    continues: Tensor
    """0 where the episode ended, for whatever reason, and 1 elsewhere."""
    recent: Any = None
    """A Batch of the newest transitions, oldest first, if the settings ask for them."""


class Streams:
    """Independent random streams, so that drawing more from one never shifts another."""

    def __init__(self, seed: int) -> None:
        (self.weights, self.peers, self.exploration, self.sampling, self.updates, self.environments) = (
            np.random.default_rng(seed).spawn(6)
        )


class Agent:
    """A learning method. Checkpoints hold all its attributes: modules, optimisers, arrays, counters."""

    Settings: ClassVar[type[base.Settings]] = base.ReplaySettings
    """Its settings, whose base class says whether it learns from a replay buffer or from rollouts."""

    actor: nn.Module
    """Observations to actions, without noise: the policy that is evaluated and saved."""

    def __init__(self, settings: Any, shapes: Shapes, streams: Streams) -> None:
        self.settings = settings
        self.shapes = shapes
        self.streams = streams

    def explore(self, observations: np.ndarray) -> np.ndarray:
        """Actions to train on, a row an environment. The loop clips them to [-1, 1]."""
        raise NotImplementedError(f"{type(self).__name__} has no explore(observations)")

    def update(self, batch: Batch) -> Metrics:
        """Learn from a batch, and return the losses to log."""
        raise NotImplementedError(f"{type(self).__name__} has no update(batch)")

    def end_episode(self, environment: int) -> None:
        """Called when that training environment's episode ends."""

    def diagnose(self, batch: Batch) -> Metrics:
        """Further numbers to log, asked for once a logging interval. Must change nothing."""
        return {}

    def act(self, observations: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self.actor(self.tensor(observations)).cpu().numpy()

    def tensor(self, array: np.ndarray) -> Tensor:
        # A copy, because MKL's rounding depends on a matrix's alignment, and only torch's is always the same.
        return torch.from_numpy(array).to(self.settings.device, copy=True)

    def normal(self, *shape: int) -> Tensor:
        """Standard normal draws for an update."""
        return self.tensor(self.streams.updates.standard_normal(shape, dtype=np.float32))
