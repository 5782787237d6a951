"""Soft actor-critic in its first form, with a V network (Haarnoja et al., 2018)."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import softplus

from cdrl.agent import Agent, Batch, Metrics, Shapes, Streams
from cdrl.compilation import compiled
from cdrl.networks import Network
from cdrl.optimisation import Adam, soft_update, target_of
from cdrl_baselines.networks import TwinCritic, Value, gaussian_log_density
from cdrl_baselines.settings import SACSettings


class SquashedGaussianActor(Network):
    def __init__(self, shapes: Shapes, settings: SACSettings, rng: Generator) -> None:
        super().__init__(shapes.observation, 2 * shapes.action, settings, rng)

    def gaussian(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.output(self.hidden(observations)).chunk(2, -1)
        return mean, log_std.clamp(-20, 2)

    def forward(self, observations: Tensor) -> Tensor:
        return self.gaussian(observations)[0].tanh()

    def sample(self, observations: Tensor, draw: Tensor) -> tuple[Tensor, Tensor]:
        """Reparameterised actions and their log-densities."""
        mean, log_std = self.gaussian(observations)
        unsquashed = mean + log_std.exp() * draw
        # log(1 - tanh(u)^2), in a form that stays finite where tanh saturates.
        log_slope = 2 * (math.log(2) - unsquashed - softplus(-2 * unsquashed))
        return unsquashed.tanh(), gaussian_log_density(draw, log_std) - log_slope.sum(-1)


class SAC(Agent):
    Settings = SACSettings
    actor: SquashedGaussianActor

    def __init__(self, settings: SACSettings, shapes: Shapes, streams: Streams) -> None:
        super().__init__(settings, shapes, streams)
        self.actor = SquashedGaussianActor(shapes, settings, streams.weights)
        self.critic = TwinCritic(shapes, settings, streams.weights)
        self.value = Value(shapes.observation, settings, streams.weights)
        self.target_value = target_of(self.value)
        self.log_temperature = nn.Parameter(torch.zeros(()))
        self.actor_optimiser = Adam(self.actor.parameters(), settings.actor_lr)
        self.critic_optimiser = Adam(self.critic.parameters(), settings.critic_lr)
        self.value_optimiser = Adam(self.value.parameters(), settings.critic_lr)
        self.temperature_optimiser = Adam([self.log_temperature], settings.actor_lr)

    @torch.no_grad()
    def explore(self, observations: np.ndarray) -> np.ndarray:
        mean, log_std = (part.cpu().numpy() for part in self.actor.gaussian(self.tensor(observations)))
        draw = self.streams.exploration.standard_normal(mean.shape, dtype=np.float32)
        return np.tanh(mean + np.exp(log_std) * draw)

    def update(self, batch: Batch) -> Metrics:
        return self.learn(batch, self.normal(*batch.actions.shape))

    @compiled
    def learn(self, batch: Batch, draw: Tensor) -> Metrics:
        settings, observations = self.settings, batch.observations
        learned = settings.learn_temperature
        temperature = self.log_temperature.detach().exp() if learned else settings.temperature

        targets = batch.rewards + batch.discounts * self.target_value(batch.next_observations)
        critic_loss = self.critic.loss(observations, batch.actions, targets)
        self.critic_optimiser.minimise(critic_loss)

        actions, log_densities = self.actor.sample(observations, draw)
        soft_values = self.critic.lower(observations, actions) - temperature * log_densities
        actor_loss = -soft_values.mean()
        self.actor_optimiser.minimise(actor_loss)

        value_loss = (self.value(observations) - soft_values.detach()).square().mean()
        self.value_optimiser.minimise(value_loss)
        soft_update(self.target_value, self.value, settings.tau)

        entropy = -log_densities.detach().mean()
        if learned:
            target_entropy = -self.shapes.action
            self.temperature_optimiser.minimise(self.log_temperature * (entropy - target_entropy))
        return {
            "critic_loss": critic_loss.detach(),
            "actor_loss": actor_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": entropy,
        }
