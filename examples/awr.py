"""Advantage-weighted regression (after Peng et al., 2019): imitate the replay, favouring what went well."""

import torch
from torch import nn

import cdrl


class AWRSettings(cdrl.ReplaySettings):
    learning_rate: float = 1e-3
    temperature: float = 0.05
    noise: float = 0.4


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs))


class AWR(cdrl.Agent):
    Settings = AWRSettings

    def __init__(self, settings, shapes, streams):
        super().__init__(settings, shapes, streams)
        self.actor = nn.Sequential(network(shapes.observation, shapes.action), nn.Tanh())
        self.value = network(shapes.observation, 1)
        weights = [*self.actor.parameters(), *self.value.parameters()]
        self.optimiser = torch.optim.Adam(weights, settings.learning_rate)

    def explore(self, observations):
        actions = self.act(observations)
        return actions + self.streams.exploration.normal(0, self.settings.noise, actions.shape)

    def update(self, batch):
        with torch.no_grad():
            targets = batch.rewards + batch.discounts * self.value(batch.next_observations).squeeze(-1)
        advantages = targets - self.value(batch.observations).squeeze(-1)
        value_loss = advantages.square().mean()

        emphasis = (advantages.detach() / self.settings.temperature).exp().clamp(max=20)
        actor_loss = (emphasis * (self.actor(batch.observations) - batch.actions).square().sum(-1)).mean()

        self.optimiser.zero_grad()
        (value_loss + actor_loss).backward()
        self.optimiser.step()
        return {"value_loss": value_loss, "actor_loss": actor_loss}
