import collections
import random
import types

import numpy as np
import torch
from torch import nn

import cdrl


class Recorder(cdrl.Agent):
    """Learns nothing, and keeps its last batch."""

    def __init__(self, settings, shapes, streams):
        super().__init__(settings, shapes, streams)
        self.actor = nn.Sequential(nn.Linear(shapes.observation, shapes.action), nn.Tanh())
        self.updates, self.batch = 0, None

    def explore(self, observations):
        return np.full((len(observations), self.shapes.action), 3.0)

    def update(self, batch):
        self.updates, self.batch = self.updates + 1, batch
        return {}


class RolloutRecorder(Recorder):
    Settings = cdrl.RolloutSettings


class Centred(nn.Module):
    def __init__(self):
        super().__init__()
        self._seen = types.SimpleNamespace(mean=0.0)

    def forward(self, inputs):
        if self.training:
            self._seen.mean = 0.9 * self._seen.mean + 0.1 * inputs.mean().item()
        return inputs - self._seen.mean


class Untidy(Recorder):
    """Keeps state in every way that ordinary code does."""

    def __init__(self, settings, shapes, streams):
        super().__init__(settings, shapes, streams)
        layers = nn.Linear(shapes.observation, 6), nn.Dropout(0.3), nn.Linear(6, shapes.action)
        self.actor = nn.Sequential(Centred(), *layers)
        self.actor.calls = 0
        self.optimiser = torch.optim.Adam(self.actor.parameters(), np.float64(0.01))
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.optimiser, 0.99)
        self.history = collections.deque(maxlen=5)
        self.counts = collections.defaultdict(int)
        self.scale = np.float32(1)
        self.own = np.random.default_rng(1), random.Random(2), torch.Generator().manual_seed(3)

    def explore(self, observations):
        drawn = random.random() + np.random.rand() + self.own[0].random() + self.own[1].random()
        return self.act(observations) + 0.1 * (drawn + torch.rand(1, generator=self.own[2]).item())

    def update(self, batch):
        self.actor.calls += 1
        self.counts[self.actor.calls % 3] += 1
        self.history.append(batch.rewards.mean())
        self.scale *= np.float32(0.99)
        self.average = 0.9 * getattr(self, "average", 0) + batch.actions.mean()
        wanted = torch.randn_like(self.average) + sum(self.history) + self.counts[0] / self.actor.calls + self.average
        loss = (self.actor(batch.observations) - wanted).square().mean() * float(self.scale)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.schedule.step()
        return {"loss": loss}


class Unseeded(Recorder):
    def explore(self, observations):
        return np.random.default_rng().normal(size=(len(observations), self.shapes.action))


class Global(Recorder):
    """Counts in its class, which no checkpoint holds; and its actor has no tanh."""

    calls = 0

    def __init__(self, settings, shapes, streams):
        super().__init__(settings, shapes, streams)
        self.actor = self.actor[0]

    def update(self, batch):
        Global.calls += 1
        self.seen = Global.calls
        return {}
