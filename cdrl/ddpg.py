"""DDPG (Lillicrap et al., 2016), the base of all five contrastive methods."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor

from cdrl.agent import Agent, Batch, Metrics, Shapes, Streams
from cdrl.compilation import compiled
from cdrl.networks import Actor, Critic
from cdrl.optimisation import Adam, soft_update, target_of
from cdrl.settings import DDPGSettings


class Pass(NamedTuple):
    """A network's pass over a batch: each row's loss, and its last hidden layer."""

    losses: Tensor
    hidden: Tensor


class DDPG(Agent):
    Settings: ClassVar[type[DDPGSettings]] = DDPGSettings
    actor: Actor

    def __init__(self, settings: DDPGSettings, shapes: Shapes, streams: Streams) -> None:
        super().__init__(settings, shapes, streams)
        self.actor = Actor(shapes, settings, streams.weights)
        self.critic = self.make_critic()
        self.target_actor = target_of(self.actor)
        self.target_critic = target_of(self.critic)
        self.actor_optimiser = Adam(self.actor.parameters(), settings.actor_lr)
        self.critic_optimiser = Adam(self.critic.parameters(), settings.critic_lr)
        self.noise = np.zeros((settings.num_envs, shapes.action), dtype=np.float32)

    def make_critic(self) -> Any:
        return Critic(self.shapes, self.settings, self.streams.weights)

    def explore(self, observations: np.ndarray) -> np.ndarray:
        settings = self.settings
        memory = 1 - settings.noise_reversion if settings.noise == "ou" else 0
        draw = self.streams.exploration.standard_normal(self.noise.shape, dtype=np.float32)
        self.noise = memory * self.noise + settings.noise_scale * draw
        return self.act(observations) + self.noise

    def end_episode(self, environment: int) -> None:
        self.noise[environment] = 0

    @compiled
    def update(self, batch: Batch) -> Metrics:
        critic_loss = self.critic_pass(self.critic, batch, self.td_targets(batch)).losses.mean()
        self.critic_optimiser.minimise(critic_loss)
        actor_loss = self.actor_pass(self.actor, batch).losses.mean()
        self.actor_optimiser.minimise(actor_loss)
        self.update_targets()
        return {"critic_loss": critic_loss.detach(), "actor_loss": actor_loss.detach()}

    def td_targets(self, batch: Batch) -> Tensor:
        """y = r + discount * Q'(s', pi'(s'))."""
        next_actions = self.target_actor(batch.next_observations)
        return batch.rewards + batch.discounts * self.target_critic(batch.next_observations, next_actions)

    def critic_pass(self, critic: Critic, batch: Batch, targets: Tensor) -> Pass:
        """Eq. 6: (y - Q(s, a))^2."""
        hidden = critic.hidden(batch.observations, batch.actions)
        return Pass((targets - critic.head(hidden)).square(), hidden)

    def actor_pass(self, actor: Actor, batch: Batch) -> Pass:
        """Eq. 5: -Q(s, pi(s)), always under the main critic."""
        hidden = actor.hidden(batch.observations)
        return Pass(-self.q_values(batch.observations, actor.head(hidden)), hidden)

    def q_values(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.critic(observations, actions)

    def update_targets(self) -> None:
        soft_update(self.target_actor, self.actor, self.settings.tau)
        soft_update(self.target_critic, self.critic, self.settings.tau)
