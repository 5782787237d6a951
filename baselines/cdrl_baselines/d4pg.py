"""D4PG (Barth-Maron et al., 2018): DDPG whose critic predicts a distribution of n-step returns."""

import torch
from torch import Tensor

from cdrl.agent import Batch, Shapes, Streams
from cdrl.ddpg import DDPG, Pass
from cdrl.networks import Critic
from cdrl_baselines.settings import D4PGSettings


def project(probabilities: Tensor, returns: Tensor, atoms: Tensor) -> Tensor:
    """Share each return's probability between the two nearest of the evenly spaced atoms."""
    last = len(atoms) - 1
    position = ((returns - atoms[0]) / (atoms[-1] - atoms[0]) * last).clamp(0, last)
    # A NaN must reach the loss, where the run is marked as diverged, and never an index.
    below = position.nan_to_num().floor().clamp(max=last - 1)
    share_above = position - below
    return (
        torch.zeros_like(probabilities)
        .scatter_add(-1, below.long(), probabilities * (1 - share_above))
        .scatter_add(-1, below.long() + 1, probabilities * share_above)
    )


class D4PG(DDPG):
    Settings = D4PGSettings

    def __init__(self, settings: D4PGSettings, shapes: Shapes, streams: Streams) -> None:
        super().__init__(settings, shapes, streams)
        self.atoms = torch.linspace(settings.value_min, settings.value_max, settings.atoms)

    def make_critic(self) -> Critic:
        return Critic(self.shapes, self.settings, self.streams.weights, outputs=self.settings.atoms)

    def q_values(self, observations: Tensor, actions: Tensor) -> Tensor:
        return (self.critic(observations, actions).softmax(-1) * self.atoms).sum(-1)

    def td_targets(self, batch: Batch) -> Tensor:
        next_actions = self.target_actor(batch.next_observations)
        probabilities = self.target_critic(batch.next_observations, next_actions).softmax(-1)
        returns = batch.rewards[:, None] + batch.discounts[:, None] * self.atoms
        return project(probabilities, returns, self.atoms)

    def critic_pass(self, critic: Critic, batch: Batch, targets: Tensor) -> Pass:
        """Cross-entropy to the projected target."""
        hidden = critic.hidden(batch.observations, batch.actions)
        return Pass(-(targets * critic.head(hidden).log_softmax(-1)).sum(-1), hidden)
