"""TD3 (Fujimoto, van Hoof and Meger, 2018): DDPG with twin critics, a smoothed target and a slower actor."""

from torch import Tensor

from cdrl.agent import Batch, Metrics, Shapes, Streams
from cdrl.compilation import compiled
from cdrl.ddpg import DDPG
from cdrl_baselines.networks import TwinCritic
from cdrl_baselines.settings import TD3Settings


class TD3(DDPG):
    Settings = TD3Settings

    def __init__(self, settings: TD3Settings, shapes: Shapes, streams: Streams) -> None:
        super().__init__(settings, shapes, streams)
        self.updates = 0

    def make_critic(self) -> TwinCritic:
        return TwinCritic(self.shapes, self.settings, self.streams.weights)

    def q_values(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.critic.q1(observations, actions)

    def update(self, batch: Batch) -> Metrics:
        self.updates += 1
        metrics = {"critic_loss": self.update_critics(batch, self.normal(*batch.actions.shape))}
        if self.updates % self.settings.policy_delay == 0:
            metrics["actor_loss"] = self.update_actor_and_targets(batch)
        return metrics

    @compiled
    def update_critics(self, batch: Batch, draw: Tensor) -> Tensor:
        bound = self.settings.target_noise_clip
        noise = (self.settings.target_noise * draw).clamp(-bound, bound)
        next_actions = (self.target_actor(batch.next_observations) + noise).clamp(-1, 1)
        next_values = self.target_critic.lower(batch.next_observations, next_actions)
        targets = batch.rewards + batch.discounts * next_values
        loss = self.critic.loss(batch.observations, batch.actions, targets)
        self.critic_optimiser.minimise(loss)
        return loss.detach()

    @compiled
    def update_actor_and_targets(self, batch: Batch) -> Tensor:
        loss = self.actor_pass(self.actor, batch).losses.mean()
        self.actor_optimiser.minimise(loss)
        self.update_targets()
        return loss.detach()
