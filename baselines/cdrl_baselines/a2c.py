"""Synchronous advantage actor-critic (Mnih et al., 2016)."""

from torch import Tensor

from cdrl_baselines.on_policy import OnPolicy, Samples
from cdrl_baselines.settings import A2CSettings


class A2C(OnPolicy):
    Settings = A2CSettings

    def objective(self, log_densities: Tensor, minibatch: Samples) -> Tensor:
        return log_densities * minibatch.advantages
