"""Evaluation: its own environments and random streams, so that it never alters training."""

from collections.abc import Callable

import numpy as np

from cdrl_harness.training.environments import Environment, bounded


def episode_seed(run_seed: int, step: int, episode: int) -> int:
    """The same for every method, so all meet the same start states."""
    return int(np.random.SeedSequence(run_seed, spawn_key=(step, episode, 0)).generate_state(1)[0])


def play(
    act: Callable[[np.ndarray], np.ndarray], environments: list[Environment], seeds: list[int]
) -> list[tuple[float, int]]:
    """Each episode's return and length. Episodes step together, so one pass of the policy serves all."""
    outcomes: list[tuple[float, int]] = []
    for start in range(0, len(seeds), len(environments)):
        group = list(zip(environments, seeds[start:], strict=False))
        observations = np.array([environment.reset(seed) for environment, seed in group])
        returns, lengths = [0.0] * len(group), [0] * len(group)
        playing = list(range(len(group)))
        while playing:
            for index, action in zip(list(playing), bounded(act(observations[playing])), strict=True):
                observations[index], reward, terminated, truncated = environments[index].step(action)
                returns[index] += reward
                lengths[index] += 1
                if terminated or truncated:
                    playing.remove(index)
        outcomes += zip(returns, lengths, strict=True)
    return outcomes
