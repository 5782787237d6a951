import os
import signal
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict


class Counter(gymnasium.Env):
    """Observes its step count, is paid that count, and ends by itself after `length` steps."""

    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1, 1, (1,))
    total_steps = 0

    def __init__(self, length=None):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return np.zeros(1), {}

    def step(self, action):
        self.count += 1
        return np.array([self.count]), self.reward(), self.count == self.length, False, {}

    def reward(self):
        return self.count


class Constant(Counter):
    def step(self, action):
        return np.zeros(1), 1.0, False, False, {}


class Explodes(Counter):
    """Gives NaN on its 115th step: only the training copy lives that long in a short run."""

    def reward(self):
        self.total_steps += 1
        return np.nan if self.total_steps == 115 else 1.0


class Crashes(Counter):
    def reward(self):
        if not Path("mended").exists():
            raise RuntimeError("the gearbox fell off")
        return 1.0


class Signals(Counter):
    """Sends its own process a signal, once, on the step that a file names. Counts all copies' steps."""

    calls = 0

    def step(self, action):
        Signals.calls += 1
        plan = Path("signal-plan")
        if plan.exists() and Signals.calls == int(plan.read_text().split()[1]):
            name = plan.read_text().split()[0]
            plan.unlink()
            os.kill(os.getpid(), getattr(signal, name))
        return self.np_random.normal(size=1), float(action[0]), False, False, {}


class Awkward(gymnasium.Env):
    """Unequal action bounds, float64 images, no time limit, and one array reused for every observation."""

    observation_space = Box(-np.inf, np.inf, (2, 3), np.float64)
    action_space = Box(np.array([0.0, -10.0]), np.array([5.0, -9.0]), dtype=np.float64)

    def __init__(self):
        self.image = np.zeros((2, 3))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.image[:] = self.np_random.normal(size=(2, 3))
        return self.image, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.image[:, 0] = action
        return self.image, -1.0, False, False, {}


class Forgetful(Counter):
    def step(self, action):
        return np.random.default_rng().normal(size=1), 0.0, False, False, {}


class Unbounded(Counter):
    action_space = Box(-np.inf, np.inf, (1,))


class Nested(Counter):
    observation_space = Dict({"position": Box(0, 1)})


gymnasium.register("Falls-v0", Counter, kwargs={"length": 4})
gymnasium.register("Awkward-v0", Awkward)
for toy in Counter, Constant, Explodes, Crashes, Signals, Forgetful, Unbounded, Nested:
    gymnasium.register(f"{toy.__name__}-v0", toy, max_episode_steps=7)
