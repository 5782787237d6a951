"""A task that any working method learns in moments: answer each observation with a fixed function of it."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

NAME = f"{__name__}:Echo-v0"
EPISODE_STEPS = 10


class Echo(gymnasium.Env):
    """The best return is 0. Ignoring the observation gives -3.3 at best."""

    observation_space = Box(-1, 1, (2,))
    action_space = Box(-1, 1, (2,))

    def observe(self) -> np.ndarray:
        self.observation = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.observation

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        wanted = 0.7 * self.observation * (1, -1)
        return self.observe(), -float(np.square(action - wanted).sum()), False, False, {}


gymnasium.register("Echo-v0", f"{__name__}:Echo", max_episode_steps=EPISODE_STEPS)
