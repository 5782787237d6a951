"""Actors and critics with two hidden layers. `hidden` gives the last one, which the contrast reads."""

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from cdrl.agent import Shapes
from cdrl.settings import NetworkSettings


def initial(rng: Generator, fan_in: int, *shape: int) -> nn.Parameter:
    """PyTorch's default initialisation, drawn from a stream of our choosing."""
    bound = fan_in**-0.5
    return nn.Parameter(torch.tensor(rng.uniform(-bound, bound, shape), dtype=torch.float32))


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int, rng: Generator, precision: str = "float32", fan_in: int = 0) -> None:
        super().__init__()
        self.weight = initial(rng, fan_in or inputs, outputs, inputs)
        self.bias = initial(rng, fan_in or inputs, outputs)
        self.in_bfloat16 = precision == "bfloat16"

    def forward(self, inputs: Tensor) -> Tensor:
        if self.in_bfloat16:
            return functional.linear(inputs.bfloat16(), self.weight.bfloat16()).float() + self.bias
        return functional.linear(inputs, self.weight, self.bias)


class Network(nn.Module):
    """Two ReLU layers and a linear output."""

    def __init__(self, inputs: int, outputs: int, settings: NetworkSettings, rng: Generator) -> None:
        super().__init__()
        self.first = Linear(inputs, settings.hidden1, rng)
        self.second = Linear(settings.hidden1, settings.hidden2, rng, settings.precision)
        self.output = Linear(settings.hidden2, outputs, rng)

    def hidden(self, inputs: Tensor) -> Tensor:
        return self.second(self.first(inputs).relu()).relu()


class Actor(Network):
    def __init__(self, shapes: Shapes, settings: NetworkSettings, rng: Generator) -> None:
        super().__init__(shapes.observation, shapes.action, settings, rng)

    def head(self, hidden: Tensor) -> Tensor:
        return self.output(hidden).tanh()

    def forward(self, observations: Tensor) -> Tensor:
        return self.head(self.hidden(observations))


class Critic(nn.Module):
    """DDPG's critic: the action joins at the second layer."""

    def __init__(self, shapes: Shapes, settings: NetworkSettings, rng: Generator, outputs: int = 1) -> None:
        super().__init__()
        # The second layer's weights are kept in two blocks, so the actor's gradient skips the large one.
        fan_in = settings.hidden1 + shapes.action
        self.first = Linear(shapes.observation, settings.hidden1, rng)
        self.second = Linear(settings.hidden1, settings.hidden2, rng, settings.precision, fan_in)
        self.action_weight = initial(rng, fan_in, shapes.action, settings.hidden2)
        self.output = Linear(settings.hidden2, outputs, rng)

    def hidden(self, observations: Tensor, actions: Tensor) -> Tensor:
        return (self.second(self.first(observations).relu()) + actions @ self.action_weight).relu()

    def head(self, hidden: Tensor) -> Tensor:
        return self.output(hidden).squeeze(-1)

    def forward(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.head(self.hidden(observations, actions))
