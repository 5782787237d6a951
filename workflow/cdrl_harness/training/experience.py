"""The two kinds of experience that an agent can ask for. Each says when an update is due."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cdrl.agent import Batch, Shapes
from cdrl.settings import ReplaySettings, RolloutSettings


class Transition(NamedTuple):
    observation: np.ndarray
    action: np.ndarray
    reward: float
    next_observation: np.ndarray
    discount: float
    continues: bool


class Table:
    """A ring of transitions, one row each, on the agent's device."""

    def __init__(self, capacity: int, shapes: Shapes, device: str) -> None:
        self.widths = [shapes.observation, shapes.action, shapes.observation, 3]
        self.rows = torch.empty(capacity, sum(self.widths), device=device)
        self.capacity = capacity
        self.written = 0

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    def append(self, t: Transition) -> None:
        parts = t.observation, t.action, t.next_observation, (t.reward, t.discount, t.continues)
        place, row = self.written % self.capacity, np.concatenate(parts, dtype=np.float32)
        if self.rows.is_cpu:  # torch's indexing would cost a tenth of A2C's step
            self.rows.numpy()[place] = row
        else:
            self.rows[place] = torch.from_numpy(row)
        self.written += 1

    def take(self, places: np.ndarray) -> Tensor:
        return self.rows.index_select(0, torch.from_numpy(places).to(self.rows.device))

    def batch(self, rows: Tensor, recent: Batch | None = None) -> Batch:
        observations, actions, next_observations, scalars = rows.split_with_sizes(self.widths, -1)
        rewards, discounts, continues = scalars.unbind(-1)
        return Batch(observations, actions, rewards, next_observations, discounts, continues, recent)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows[: len(self)].clone(), "written": self.written}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.written = state["written"]
        self.rows[: len(self)] = state["rows"]


class Replay:
    keeps_unclipped_actions = False

    def __init__(self, settings: ReplaySettings, shapes: Shapes, sampling: np.random.Generator) -> None:
        self.settings = settings
        self.sampling = sampling
        self.table = Table(settings.replay_size, shapes, settings.device)
        self.unfinished: list[deque[Any]] = [deque() for _ in range(settings.num_envs)]

    def add(self, environment: int, last: Transition) -> None:
        """Store each transition once its n rewards are in, or its episode has ended."""
        window = self.unfinished[environment]
        window.append((last.observation, last.action, last.reward))
        while window and (len(window) == self.settings.n_step or not last.continues):
            gamma = self.settings.discount
            reward = sum(gamma**delay * step[2] for delay, step in enumerate(window))
            discount = gamma ** (len(window) - 1) * last.discount
            observation, action, _ = window.popleft()
            self.table.append(Transition(observation, action, reward, last.next_observation, discount, last.continues))

    def due(self, step: int) -> Batch | None:
        settings, table = self.settings, self.table
        if step <= settings.warmup or not table.written:
            return None
        recent = None
        if settings.recent_size:
            newest = np.arange(table.written - settings.recent_size, table.written) % table.capacity
            recent = table.batch(table.take(newest))
        return table.batch(table.take(self.sampling.integers(len(table), size=settings.batch_size)), recent)


class Rollout:
    keeps_unclipped_actions = True

    def __init__(self, settings: RolloutSettings, shapes: Shapes) -> None:
        self.settings = settings
        self.table = Table(settings.rollout_length * settings.num_envs, shapes, settings.device)

    def add(self, environment: int, last: Transition) -> None:
        self.table.append(last)

    def due(self, step: int) -> Batch | None:
        if step % self.table.capacity:
            return None
        shape = self.settings.rollout_length, self.settings.num_envs, -1
        return self.table.batch(self.table.rows.view(shape).clone())
