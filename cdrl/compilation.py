"""`@compiled`: the same method, run through torch.compile unless the settings say `compile=false`."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import torch
from torch.utils._pytree import tree_map_only

P = ParamSpec("P")
R = TypeVar("R")
AgentT = TypeVar("AgentT")


def compiled(method: Callable[Concatenate[AgentT, P], R]) -> Callable[Concatenate[AgentT, P], R]:
    """Compile an agent's method as one graph: losses, gradients and optimiser steps together.

    The method takes tensors of fixed shape, random draws among them, and never branches on a value.
    """

    @functools.cache
    def for_device(device: str) -> Callable[..., R]:
        from torch._dynamo import config  # slow to import, and eager runs never need it

        config.trace_autograd_ops = True
        # One process may train many agents, and each needs a graph of its own.
        config.recompile_limit = config.accumulated_recompile_limit = 10_000
        graph = torch.compile(method, fullgraph=True, dynamic=False, options=_options(device))
        if device == "cpu":
            return graph
        # A CUDA graph's results last only until the next graph runs.
        return lambda *args, **kwargs: tree_map_only(torch.Tensor, torch.clone, graph(*args, **kwargs))

    @functools.wraps(method)
    def call(agent: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
        run = for_device(agent.settings.device) if agent.settings.compile else method
        return run(agent, *args, **kwargs)

    return call


def _options(device: str) -> dict[str, Any]:
    if device == "cuda":
        # Block sizes chosen by timing differ between compilations, and round differently.
        return {"triton.cudagraphs": True, "triton.autotune_pointwise": False}
    from cdrl.kernels import FastProducts

    return {"post_grad_custom_post_pass": FastProducts(), "size_asserts": False, "alignment_asserts": False}
