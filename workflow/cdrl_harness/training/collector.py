"""Stepping the training environments, one transition at a time and in turn.

One at a time keeps the step count exact for any number of environments, so an evaluation, a checkpoint or
the budget's end can fall anywhere.
"""

import logging
from typing import Any

import numpy as np
import torch

from cdrl.agent import Agent
from cdrl.settings import ReplaySettings
from cdrl_harness.errors import UserError
from cdrl_harness.training.environments import Environment, bounded
from cdrl_harness.training.experience import Replay, Rollout, Transition

log = logging.getLogger(__name__)


class Episodes:
    """An environment's seeded episodes. Physics snapshots are inexact, so a checkpoint holds the current
    episode's seed and actions, and resuming plays them again."""

    def __init__(self, environment: Environment, seeds: np.random.Generator) -> None:
        self.environment = environment
        self.seeds = seeds
        self.begin()

    def begin(self, seed: int | None = None) -> None:
        self.seed = int(self.seeds.integers(2**31)) if seed is None else seed
        self.observation = self.environment.reset(self.seed)
        self.actions: list[np.ndarray] = []
        self.total_reward = 0.0

    def step(self, action: np.ndarray) -> tuple[float, bool, bool]:
        self.observation, reward, terminated, truncated = self.environment.step(action)
        self.actions.append(action)
        self.total_reward += reward
        return reward, terminated, truncated

    def state_dict(self) -> dict[str, Any]:
        return {"seed": self.seed, "actions": np.array(self.actions), "observation": self.observation}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.begin(state["seed"])
        for action in state["actions"]:
            if any(self.step(action)[1:]):
                self.begin(state["seed"])
                break
        if not np.array_equal(self.observation, state["observation"]):
            log.warning(
                "The environment did not repeat its episode from the same seed and actions, "
                "so this run will differ from an unbroken one."
            )


class Collector:
    def __init__(self, environments: list[Environment], agent: Agent) -> None:
        self.agent = agent
        settings = agent.settings
        self.episodes = [Episodes(environment, agent.streams.environments) for environment in environments]
        self.actions = self.clipped = np.zeros((settings.num_envs, agent.shapes.action), dtype=np.float32)
        self.experience: Replay | Rollout
        if isinstance(settings, ReplaySettings):
            self.experience = Replay(settings, agent.shapes, agent.streams.sampling)
            self.random_steps = settings.warmup if settings.random_warmup else 0
        else:
            self.experience = Rollout(settings, agent.shapes)
            self.random_steps = 0

    def collect(self, steps_done: int) -> tuple[float, int] | None:
        """Take one more step. If that ends an episode, give its return and length."""
        settings = self.agent.settings
        turn = steps_done % len(self.episodes)
        if turn == 0:
            self.choose_actions(steps_done)
        episode = self.episodes[turn]
        observation = episode.observation
        reward, terminated, truncated = episode.step(self.clipped[turn])

        terminal = terminated or (truncated and not settings.bootstrap_time_limit)
        action = (self.actions if self.experience.keeps_unclipped_actions else self.clipped)[turn]
        discount = 0.0 if terminal else settings.discount
        ended = terminated or truncated
        self.experience.add(turn, Transition(observation, action, reward, episode.observation, discount, not ended))
        if not ended:
            return None
        outcome = episode.total_reward, len(episode.actions)
        self.agent.end_episode(turn)
        episode.begin()
        return outcome

    def choose_actions(self, steps_done: int) -> None:
        shape = self.actions.shape
        actions: Any
        if steps_done < self.random_steps:
            actions = self.agent.streams.exploration.uniform(-1, 1, shape)
        else:
            observations = np.array([episode.observation for episode in self.episodes])
            actions = self.agent.explore(torch.from_numpy(observations).clone().numpy())  # see Agent.tensor
        actions = np.array(actions, dtype=np.float32)
        if actions.shape != shape:
            raise UserError(f"explore() must give a row an environment, {shape}, not {actions.shape}")
        self.set_actions(actions)

    def set_actions(self, actions: np.ndarray) -> None:
        self.actions, self.clipped = actions, bounded(actions)
