"""DDPG: the very code that the contrastive methods extend, so the contrast is their only difference."""

from cdrl.ddpg import DDPG

__all__ = ["DDPG"]
