"""What TD3, SAC, A2C and PPO share: value networks and the Gaussian density."""

import math

import torch
from numpy.random import Generator
from torch import Tensor, nn

from cdrl.agent import Shapes
from cdrl.networks import Network
from cdrl.settings import NetworkSettings


class Value(Network):
    """One number for each row of inputs."""

    def __init__(self, inputs: int, settings: NetworkSettings, rng: Generator) -> None:
        super().__init__(inputs, 1, settings, rng)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.output(self.hidden(torch.cat(inputs, -1))).squeeze(-1)


class TwinCritic(nn.Module):
    """Two Q networks, each with the action at its input."""

    def __init__(self, shapes: Shapes, settings: NetworkSettings, rng: Generator) -> None:
        super().__init__()
        self.q1 = Value(shapes.observation + shapes.action, settings, rng)
        self.q2 = Value(shapes.observation + shapes.action, settings, rng)

    def lower(self, observations: Tensor, actions: Tensor) -> Tensor:
        return torch.minimum(self.q1(observations, actions), self.q2(observations, actions))

    def loss(self, observations: Tensor, actions: Tensor, targets: Tensor) -> Tensor:
        """The sum of the two mean squared errors."""
        errors1 = self.q1(observations, actions) - targets
        errors2 = self.q2(observations, actions) - targets
        return errors1.square().mean() + errors2.square().mean()


def gaussian_log_density(standardised: Tensor, log_std: Tensor) -> Tensor:
    """The log-density of a whole action, given (action - mean) / std."""
    return (-standardised.square() / 2 - log_std - math.log(2 * math.pi) / 2).sum(-1)
