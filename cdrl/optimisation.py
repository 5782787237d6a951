"""Adam and soft target updates, in a form that compiles into one graph with the losses."""

import copy
import math
from collections.abc import Iterable
from typing import TypeVar

import torch
from torch import Tensor, nn

ModuleT = TypeVar("ModuleT", bound=nn.Module)

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Adam(nn.Module):
    """torch.optim.Adam at its defaults (Kingma and Ba, 2015), with one step count for all weights."""

    steps: Tensor

    def __init__(self, weights: Iterable[Tensor], rate: float) -> None:
        super().__init__()
        self.weights = list(weights)
        self.rate = rate
        self.means = nn.ParameterList(_zeros_like(weight) for weight in self.weights)
        self.squares = nn.ParameterList(_zeros_like(weight) for weight in self.weights)
        # An integer: torch.compile takes a float64 scalar for a constant, and loses its increment.
        self.register_buffer("steps", torch.zeros((), dtype=torch.int64))

    def minimise(self, loss: Tensor) -> None:
        """One step down `loss`. Gradients are taken for these weights alone."""
        gradients = torch.autograd.grad(loss, self.weights)
        with torch.no_grad():
            steps = self.steps.add_(1).double()
            # beta ** steps as an exp, which the compiler evaluates once and not once a weight.
            step_size = (self.rate / (1 - torch.exp(steps * math.log(BETA1)))).float()
            unbias = (1 - torch.exp(steps * math.log(BETA2))).rsqrt().float()
            for weight, gradient, mean, square in zip(self.weights, gradients, self.means, self.squares, strict=True):
                mean.lerp_(gradient, 1 - BETA1)
                square.lerp_(gradient * gradient, 1 - BETA2)
                weight.sub_(step_size * mean / (square.sqrt() * unbias + EPSILON))


def _zeros_like(weight: Tensor) -> nn.Parameter:
    return nn.Parameter(torch.zeros_like(weight), requires_grad=False)


def target_of(network: ModuleT) -> ModuleT:
    """A copy that no gradient reaches."""
    return copy.deepcopy(network).requires_grad_(False)


def soft_update(target: nn.Module, network: nn.Module, tau: float) -> None:
    with torch.no_grad():
        for behind, ahead in zip(target.parameters(), network.parameters(), strict=True):
            behind.lerp_(ahead, tau)
