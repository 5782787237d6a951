"""Why a contrast on the actor can stop it learning. Writes the figure and table in docs/flat-curves.md.

python benchmarks/saturation.py
"""

import tempfile

import numpy as np
import pandas as pd
import torch
from speed_docs import DOCS, replace_blocks

from cdrl_harness import load_policy, train
from cdrl_harness.reporting import plotting
from cdrl_harness.training.environments import Environment

ENV, SEEDS, WARMUP = "HalfCheetah", range(5), 10_000
UPDATES = 10, 25, 50, 100, 200, 400, 700, 1000, 2000
CASES = {
    "DDPG": ("ddpg", {}),
    "Instance-actor": ("instance-actor", {}),
    "Instance-actor, actor_lr=1e-4": ("instance-actor", {"actor_lr": 1e-4}),
}
FLAT = 9.0  # from about here tanh rounds to 1 in float32, and its slope to 0


def random_states() -> torch.Tensor:
    environment, rng = Environment(ENV), np.random.default_rng(0)
    environment.reset(0)
    actions = rng.uniform(-1, 1, (1000, environment.action_space.low.size)).astype(np.float32)
    return torch.tensor(np.array([environment.step(action)[0] for action in actions]))


def trace(method: str, settings: dict, seed: int, states: torch.Tensor) -> list[float]:
    """The median size of the actor's output before its tanh, as one run is continued."""
    sizes = []
    with tempfile.TemporaryDirectory() as folder:
        for updates in UPDATES:
            train(method, ENV, seed=seed, steps=WARMUP + updates, out=folder, eval_episodes=1, **settings)
            actor = load_policy(folder).agent.actor
            sizes.append(actor.output(actor.hidden(states)).abs().median().item())
    return sizes


def draw(traces: dict[str, np.ndarray]) -> None:
    caption = (
        f"A line a seed. Above the dashes, tanh is flat in float32. {ENV}, default settings but for the one named."
    )
    with plotting.style():
        figure, grid = plotting.panels(len(traces), "The actor's output before its tanh", caption, height=1.8)
        for axes, (label, runs) in zip(grid, traces.items(), strict=True):
            axes.plot(UPDATES, runs.T, color=plotting.COLOURS[CASES[label][0]], linewidth=1)
            axes.axhline(FLAT, color="0.4", linestyle="--", linewidth=1)
            axes.set(title=label, xlabel="Updates", ylabel="Median size", xscale="log", yscale="log", ylim=(0.03, 300))
            for axis in axes.xaxis, axes.yaxis:
                axis.set_major_formatter("{x:g}")
        figure.savefig(DOCS / "images" / "saturation.png", dpi=130)


def table(traces: dict[str, np.ndarray]) -> str:
    def after(runs: np.ndarray, updates: int) -> str:
        return " / ".join(f"{size:.1f}" for size in runs[:, UPDATES.index(updates)])

    rows = {label: {f"After {n:,} updates": after(runs, n) for n in (100, 2000)} for label, runs in traces.items()}
    return pd.DataFrame(rows).T.to_markdown()


if __name__ == "__main__":
    probes = random_states()
    measured = {label: np.array([trace(*case, seed, probes) for seed in SEEDS]) for label, case in CASES.items()}
    draw(measured)
    replace_blocks({"saturation": table(measured)}, page="flat-curves.md")
    print(table(measured))
