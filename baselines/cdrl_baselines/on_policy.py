"""All of A2C and PPO but the actor's objective."""

import math
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from cdrl.agent import Agent, Batch, Metrics, Shapes, Streams
from cdrl.compilation import compiled
from cdrl.networks import Network
from cdrl.optimisation import Adam
from cdrl_baselines.networks import Value, gaussian_log_density
from cdrl_baselines.settings import OnPolicySettings


class GaussianActor(Network):
    """Tanh layers, a tanh on the mean, and a standard deviation that does not depend on the state."""

    def __init__(self, shapes: Shapes, settings: OnPolicySettings, rng: Generator) -> None:
        super().__init__(shapes.observation, shapes.action, settings, rng)
        self.log_std = nn.Parameter(torch.zeros(shapes.action))

    def hidden(self, inputs: Tensor) -> Tensor:
        return self.second(self.first(inputs).tanh()).tanh()

    def forward(self, observations: Tensor) -> Tensor:
        return self.output(self.hidden(observations)).tanh()

    def log_density(self, observations: Tensor, actions: Tensor) -> Tensor:
        return gaussian_log_density((actions - self(observations)) / self.log_std.exp(), self.log_std)

    def entropy(self) -> Tensor:
        return (self.log_std + math.log(2 * math.pi * math.e) / 2).sum()


class Samples(NamedTuple):
    observations: Tensor
    actions: Tensor
    old_log_densities: Tensor
    advantages: Tensor
    returns: Tensor


def generalised_advantages(rollout: Batch, values: Tensor, next_values: Tensor, gae_lambda: float) -> Tensor:
    """Schulman et al. (2016), cut at every episode's end."""
    td_errors = rollout.rewards + rollout.discounts * next_values - values
    decays = gae_lambda * rollout.discounts * rollout.continues
    advantages = [torch.zeros_like(values[0])]
    for td_error, decay in zip(td_errors.flip(0), decays.flip(0), strict=True):
        advantages.append(td_error + decay * advantages[-1])
    return torch.stack(advantages[1:]).flip(0)


class OnPolicy(Agent):
    Settings: ClassVar[type[OnPolicySettings]] = OnPolicySettings
    actor: GaussianActor

    def __init__(self, settings: OnPolicySettings, shapes: Shapes, streams: Streams) -> None:
        super().__init__(settings, shapes, streams)
        self.actor = GaussianActor(shapes, settings, streams.weights)
        self.critic = Value(shapes.observation, settings, streams.weights)
        self.actor_optimiser = Adam(self.actor.parameters(), settings.actor_lr)
        self.critic_optimiser = Adam(self.critic.parameters(), settings.critic_lr)

    def objective(self, log_densities: Tensor, minibatch: Samples) -> Tensor:
        """What the actor maximises, a number a transition."""
        raise NotImplementedError

    def explore(self, observations: np.ndarray) -> np.ndarray:
        means = self.act(observations)
        draw = self.streams.exploration.standard_normal(means.shape, dtype=np.float32)
        return means + np.exp(self.actor.log_std.numpy(force=True)) * draw

    def update(self, batch: Batch) -> Metrics:
        samples = self.samples(batch)
        losses = []
        for _ in range(self.settings.epochs):
            order = self.tensor(self.streams.sampling.permutation(len(samples.returns)))
            losses += [self.learn(samples, rows) for rows in order.split(self.settings.batch_size)]
        critic_loss, actor_loss = torch.stack(losses).mean(0)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss}

    @torch.no_grad()
    def samples(self, rollout: Batch) -> Samples:
        values, next_values = self.critic(rollout.observations), self.critic(rollout.next_observations)
        advantages = generalised_advantages(rollout, values, next_values, self.settings.gae_lambda)
        returns = values + advantages
        if self.settings.standardise_advantages:
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        log_densities = self.actor.log_density(rollout.observations, rollout.actions)
        fields = rollout.observations, rollout.actions, log_densities, advantages, returns
        return Samples(*(field.flatten(0, 1) for field in fields))

    @compiled
    def learn(self, samples: Samples, rows: Tensor) -> Tensor:
        minibatch = Samples(*[field[rows] for field in samples])
        critic_loss = (self.critic(minibatch.observations) - minibatch.returns).square().mean()
        self.critic_optimiser.minimise(critic_loss)

        log_densities = self.actor.log_density(minibatch.observations, minibatch.actions)
        bonus = self.settings.entropy_weight * self.actor.entropy()
        actor_loss = -self.objective(log_densities, minibatch).mean() - bonus
        self.actor_optimiser.minimise(actor_loss)
        return torch.stack([critic_loss, actor_loss]).detach()
