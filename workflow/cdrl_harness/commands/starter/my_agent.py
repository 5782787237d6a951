"""A small deterministic actor-critic in ordinary PyTorch. Change it into your own method.

Observations are flat vectors, and actions lie within [-1, 1]. Every attribute of the agent is
checkpointed for you, and torch's and NumPy's random numbers are seeded.
"""

import copy

import numpy as np
import torch
from torch import nn

import cdrl


def network(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
    )


class MySettings(cdrl.ReplaySettings):
    """Each of these can be set, and swept, in a study file."""

    width: int = 64
    learning_rate: float = 1e-3
    noise: float = 0.1
    tau: float = 0.005


class MyAgent(cdrl.Agent):
    Settings = MySettings

    def __init__(self, settings: MySettings, shapes: cdrl.Shapes, streams: cdrl.Streams) -> None:
        super().__init__(settings, shapes, streams)
        # self.actor is the policy that gets evaluated and saved.
        self.actor = nn.Sequential(network(shapes.observation, settings.width, shapes.action), nn.Tanh())
        self.critic = network(shapes.observation + shapes.action, settings.width, 1)
        self.target_critic = copy.deepcopy(self.critic)
        self.actor_optimiser = torch.optim.Adam(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), settings.learning_rate)

    def explore(self, observations: np.ndarray) -> np.ndarray:
        actions = self.act(observations)
        return actions + self.streams.exploration.normal(0, self.settings.noise, actions.shape)

    def update(self, batch: cdrl.Batch) -> dict[str, torch.Tensor]:
        def q(critic: nn.Module, observations: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
            return critic(torch.cat([observations, actions], -1)).squeeze(-1)

        with torch.no_grad():
            next_values = q(self.target_critic, batch.next_observations, self.actor(batch.next_observations))
            targets = batch.rewards + batch.discounts * next_values
        critic_loss = (q(self.critic, batch.observations, batch.actions) - targets).square().mean()
        self.critic_optimiser.zero_grad()
        critic_loss.backward()
        self.critic_optimiser.step()

        actor_loss = -q(self.critic, batch.observations, self.actor(batch.observations)).mean()
        self.actor_optimiser.zero_grad()
        actor_loss.backward()
        self.actor_optimiser.step()

        with torch.no_grad():
            for target, weight in zip(self.target_critic.parameters(), self.critic.parameters(), strict=True):
                target.lerp_(weight, self.settings.tau)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss}
