"""The paper's five methods (Algorithms 1 to 4, and their union): DDPG plus a contrast loss."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from cdrl.agent import Batch, Metrics, Shapes, Streams
from cdrl.compilation import compiled
from cdrl.contrast import Embedding, contrast_loss
from cdrl.ddpg import DDPG, Pass
from cdrl.keys import Keys, instance_keys, parallel_keys
from cdrl.networks import Actor, Critic
from cdrl.optimisation import Adam
from cdrl.settings import CombinedSettings, ContrastSettings, InstanceSettings, ParallelSettings


class Contrastive(DDPG):
    actor_sources: ClassVar[tuple[str, ...]] = ()
    critic_sources: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: ContrastSettings, shapes: Shapes, streams: Streams) -> None:
        super().__init__(settings, shapes, streams)
        self.embed = Embedding(settings.hidden2, settings.embedding_size, settings.embedding)

        def peers(network: Callable[..., nn.Module], sources: tuple[str, ...]) -> list[Any]:
            count = settings.num_keys if "parallel" in sources else 0
            return [network(shapes, settings, streams.peers) for _ in range(count)]

        self.peer_actors = peers(Actor, self.actor_sources)
        self.peer_critics = peers(Critic, self.critic_sources)
        self.peer_actor_optimisers = [Adam(p.parameters(), settings.actor_lr) for p in self.peer_actors]
        self.peer_critic_optimisers = [Adam(p.parameters(), settings.critic_lr) for p in self.peer_critics]
        self.lottery: Tensor | None = None

    def update(self, batch: Batch) -> Metrics:
        if isinstance(self.settings, ParallelSettings) and self.settings.ranker == "random":
            self.lottery = self.normal(self.settings.num_keys, self.settings.batch_size)
        return self.learn(batch)

    @compiled
    def learn(self, batch: Batch) -> Metrics:
        beta = self.settings.beta
        critic_keys, actor_keys = self.critic_keys(batch), self.actor_keys(batch)
        targets = self.td_targets(batch)

        critic = self.critic_pass(self.critic, batch, targets)
        critic_loss, critic_contrast = critic.losses.mean(), self.contrast(critic, critic_keys)
        self.critic_optimiser.minimise(critic_loss + beta * critic_contrast)  # Eq. 13

        actor = self.actor_pass(self.actor, batch)
        actor_loss, actor_contrast = actor.losses.mean(), self.contrast(actor, actor_keys)
        self.actor_optimiser.minimise(actor_loss + beta * actor_contrast)  # Eq. 12

        for peer, optimiser in zip(self.peer_critics, self.peer_critic_optimisers, strict=True):
            optimiser.minimise(self.critic_pass(peer, batch, targets).losses.mean())  # Eq. 6
        for peer, optimiser in zip(self.peer_actors, self.peer_actor_optimisers, strict=True):
            optimiser.minimise(self.actor_pass(peer, batch).losses.mean())  # Eq. 5

        self.update_targets()
        return {
            "critic_loss": critic_loss.detach(),
            "actor_loss": actor_loss.detach(),
            "contrast_loss": (critic_contrast + actor_contrast).detach(),
            # The loss has a sign, so its mean over many updates could be zero while it is not.
            "contrast_size": (critic_contrast.abs() + actor_contrast.abs()).detach(),
        }

    def contrast(self, main: Pass, keys: list[Keys]) -> Tensor:
        """L', summed over the key sources, with the main network's embedding as the query."""
        if not keys:
            return main.losses.new_zeros(())
        query = self.embed(main.hidden)
        return torch.stack([contrast_loss(query, k.positives, k.negatives) for k in keys]).sum()

    @torch.no_grad()
    def actor_keys(self, batch: Batch) -> list[Keys]:
        keys = []
        if "instance" in self.actor_sources:
            on_recent = self.target_actor.hidden(batch.recent.observations)
            on_batch = self.target_actor.hidden(batch.observations)
            keys.append(instance_keys(self.embed, on_recent, on_batch))
        if "parallel" in self.actor_sources:
            newest = self.newest(batch)
            passes = [self.actor_pass(peer, newest) for peer in self.peer_actors]
            keys.append(parallel_keys(self.embed, passes, self.lottery))
        return keys

    @torch.no_grad()
    def critic_keys(self, batch: Batch) -> list[Keys]:
        keys = []
        if "instance" in self.critic_sources:
            on_recent = self.target_critic.hidden(batch.recent.observations, batch.recent.actions)
            on_batch = self.target_critic.hidden(batch.observations, batch.actions)
            keys.append(instance_keys(self.embed, on_recent, on_batch))
        if "parallel" in self.critic_sources:
            newest = self.newest(batch)
            targets = self.td_targets(newest)
            passes = [self.critic_pass(peer, newest, targets) for peer in self.peer_critics]
            keys.append(parallel_keys(self.embed, passes, self.lottery))
        return keys

    def newest(self, batch: Batch) -> Batch:
        """The last batch's worth of the recent window."""
        return Batch(*[field[-self.settings.batch_size :] for field in batch.recent[:-1]])

    def diagnose(self, batch: Batch) -> Metrics:
        metrics: dict[str, Tensor] = {}
        if self.critic_sources:
            main = self.critic_pass(self.critic, batch, self.td_targets(batch))
            metrics |= self.influence("critic", self.critic, main, self.critic_keys(batch))
        if self.actor_sources:
            main = self.actor_pass(self.actor, batch)
            metrics |= self.influence("actor", self.actor, main, self.actor_keys(batch))
        return metrics

    def influence(self, name: str, network: nn.Module, main: Pass, keys: list[Keys]) -> dict[str, Tensor]:
        """The norm of beta * L's gradient over the main loss's, and each peer's share of first places."""

        def gradient_norm(loss: Tensor) -> Tensor:
            weights = list(network.parameters())
            gradients = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
            return nn.utils.get_total_norm(gradients)

        contrast_norm = gradient_norm(self.settings.beta * self.contrast(main, keys))
        metrics = {f"{name}_gradient_ratio": contrast_norm / gradient_norm(main.losses.mean())}
        if (best := keys[-1].best_peers) is not None:
            for peer in range(self.settings.num_keys):
                metrics[f"{name}_peer{peer}_best"] = (best == peer).float().mean()
        return metrics


class InstanceActor(Contrastive):
    Settings = InstanceSettings
    actor_sources = ("instance",)


class ParallelActor(Contrastive):
    Settings = ParallelSettings
    actor_sources = ("parallel",)


class InstanceCritic(Contrastive):
    Settings = InstanceSettings
    critic_sources = ("instance",)


class ParallelCritic(Contrastive):
    Settings = ParallelSettings
    critic_sources = ("parallel",)


class Combined(Contrastive):
    Settings = CombinedSettings
    actor_sources = critic_sources = ("instance", "parallel")
