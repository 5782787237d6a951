"""The two ways to make keys. Each serves actors and critics alike."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from cdrl.contrast import Embedding
from cdrl.ddpg import Pass


class Keys(NamedTuple):
    positives: Tensor
    negatives: Tensor
    best_peers: Tensor | None = None


def instance_keys(embed: Embedding, on_recent: Tensor, on_batch: Tensor) -> Keys:
    """From the target network's hidden layer: positive on the newest n batches, negative on the query's."""
    negatives = embed(on_batch)
    return Keys(positives=embed(on_recent).view(-1, *negatives.shape), negatives=negatives[None])


def parallel_keys(embed: Embedding, peers: Sequence[Pass], lottery: Tensor | None) -> Keys:
    """From the peers' passes over the newest batch: in each row the best is positive, the rest negative.

    A `lottery`, `[peers, rows]`, replaces the losses in the ranking.
    """
    keys = torch.stack([embed(peer.hidden) for peer in peers])
    losses = torch.stack([peer.losses for peer in peers]) if lottery is None else lottery
    best = losses.argmin(0)  # ties go to the first
    places = torch.arange(len(peers) - 1, device=best.device)[:, None]
    others = places + (places >= best)
    rows = torch.arange(len(best), device=best.device)
    return Keys(positives=keys[best, rows][None], negatives=keys[others, rows], best_peers=best)
