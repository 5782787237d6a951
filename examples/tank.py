"""An environment of one's own: keep a leaking tank at a wanted level. The pump takes 0 to 5 litres a step."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box


class Tank(gymnasium.Env):
    observation_space = Box(-np.inf, np.inf, (2,), np.float64)
    action_space = Box(0, 5, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)  # seeds self.np_random, which makes runs repeat and resume exactly
        self.level, self.wanted = self.np_random.uniform(2, 18, 2)
        return self.observe(), {}

    def step(self, action):
        self.level += action[0] - 0.2 * self.level
        return self.observe(), -abs(self.level - self.wanted) / 10, False, False, {}

    def observe(self):
        return np.array([self.level, self.wanted]) / 10 - 1


gymnasium.register("Tank-v0", Tank, max_episode_steps=50)
