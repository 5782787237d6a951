"""The embedding and the contrast loss (the paper's Eqs. 7 to 11)."""

import torch
from torch import Tensor, nn

# exp(-80) is still a normal float32, so a probability of zero gives neither log(0) nor 0 * inf.
LOWEST_LOG_PROBABILITY = -80.0


class Embedding(nn.Module):
    """A hidden layer, averaged over runs of neighbouring units, as log-probabilities."""

    averaging: Tensor

    def __init__(self, width: int, size: int, kind: str) -> None:
        super().__init__()
        self.kind = kind
        membership = nn.functional.one_hot(torch.arange(width) * size // width, size)
        self.register_buffer("averaging", membership / membership.sum(0), persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        means = hidden @ self.averaging
        if self.kind == "l1":
            means = means + 1e-6
            return (means / means.sum(-1, keepdim=True)).log()
        if self.kind == "standardised":
            centred = means - means.mean(-1, keepdim=True)
            means = centred / (centred.square().mean(-1, keepdim=True) + 1e-6).sqrt()
        return means.log_softmax(-1)


def jensen_shannon(log_a: Tensor, log_b: Tensor) -> Tensor:
    """Eq. 10, in nats, over the last dimension."""
    log_a, log_b = log_a.clamp(min=LOWEST_LOG_PROBABILITY), log_b.clamp(min=LOWEST_LOG_PROBABILITY)
    a, b = log_a.exp(), log_b.exp()
    log_middle = ((a + b) / 2).log()
    return (a * (log_a - log_middle) + b * (log_b - log_middle)).sum(-1) / 2


def contrast_loss(query: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
    """Eq. 9: pull each query toward its positive keys and push it from its negative ones.

    Takes log-probabilities: `query` as `[B, D]`, each set of keys as `[M or 1, B, D]`.
    Gradients reach the query only.
    """
    if query.dim() != 2 or positives.shape[1:] != query.shape or negatives.shape[1:] != query.shape:
        raise ValueError(
            "contrast_loss takes a query [B, D] and keys [M or 1, B, D], not "
            f"{list(query.shape)}, {list(positives.shape)} and {list(negatives.shape)}"
        )
    positives, negatives = positives.detach(), negatives.detach()
    pair_weights = jensen_shannon(positives, negatives).softmax(0)  # Eq. 8
    pull = jensen_shannon(positives, query).exp()
    push = jensen_shannon(negatives, query).exp()
    return (pair_weights * (pull - push)).sum(0).mean()
