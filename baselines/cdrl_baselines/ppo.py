"""Proximal policy optimisation with the clipped objective (Schulman et al., 2017)."""

import torch
from torch import Tensor

from cdrl_baselines.on_policy import OnPolicy, Samples
from cdrl_baselines.settings import PPOSettings


class PPO(OnPolicy):
    Settings = PPOSettings

    def objective(self, log_densities: Tensor, minibatch: Samples) -> Tensor:
        ratios = (log_densities - minibatch.old_log_densities).exp()
        clipped = ratios.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        return torch.minimum(ratios * minibatch.advantages, clipped * minibatch.advantages)
