"""Our PPO beside Stable-Baselines3's, with matched settings. Writes the figure and table in docs/validation.md.

pip install ".[benchmark]"
python benchmarks/ppo_against_sb3.py
"""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from speed_docs import DOCS, LIBRARIES, replace_blocks
from trainers import Case, peer_model

from cdrl_harness import train
from cdrl_harness.api import make_spec
from cdrl_harness.reporting import plotting, statistics

ENV, STEPS, SEEDS = "InvDoublePen", 200_000, range(3)
SETTINGS = make_spec("ppo", ENV, {}, seed=0, steps=STEPS).recipe.settings
EVALUATED_AT = range(0, STEPS + 1, SETTINGS["eval_every"])


def our_curve(seed: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        episodes = pd.read_csv(train("ppo", ENV, seed=seed, steps=STEPS, out=folder) / "evaluations.csv")
    return episodes.groupby("step")["return"].mean().tolist()


def matched_model(seed: int) -> Any:
    """Their algorithm, with our networks and rates. It still standardises advantages a minibatch at a time."""
    import torch
    from torch import nn

    model = peer_model(Case("SB3", "ppo", ENV), seed)
    model.max_grad_norm = float("inf")
    policy = model.policy
    for layer in policy.modules():
        if isinstance(layer, nn.Linear):
            layer.reset_parameters()  # PyTorch's default, not orthogonal
    policy.action_net = nn.Sequential(policy.action_net, nn.Tanh())
    critic = policy.mlp_extractor.value_net
    critic[1] = critic[3] = nn.ReLU()
    actor = [*policy.mlp_extractor.policy_net.parameters(), *policy.action_net.parameters(), policy.log_std]
    policy.optimizer = torch.optim.Adam(
        [
            {"params": actor, "lr": SETTINGS["actor_lr"]},
            {"params": [*critic.parameters(), *policy.value_net.parameters()], "lr": SETTINGS["critic_lr"]},
        ]
    )
    model._update_learning_rate = lambda optimiser: None  # it would give both groups one rate
    return model


def their_curve(seed: int) -> list[float]:
    from cdrl_harness.training import evaluation
    from cdrl_harness.training.environments import Environment

    model, episodes = matched_model(seed), range(SETTINGS["eval_episodes"])
    environments, curve = [Environment(ENV) for _ in episodes], []

    def evaluate_if_due(*_: Any) -> bool:
        if model.num_timesteps in EVALUATED_AT:
            seeds = [evaluation.episode_seed(seed, model.num_timesteps, episode) for episode in episodes]
            outcomes = evaluation.play(lambda seen: model.predict(seen, deterministic=True)[0], environments, seeds)
            curve.append(float(np.mean([total for total, _ in outcomes])))
        return True

    evaluate_if_due()
    model.learn(STEPS, callback=evaluate_if_due)
    return curve


def draw(curves: dict[str, np.ndarray]) -> None:
    caption = f"{STEPS:,} steps, {len(SEEDS)} seeds. Thin lines are seeds; thick lines, their mean."
    with plotting.style():
        figure, (axes,) = plotting.panels(1, f"PPO on {ENV}, with matched settings", caption)
        for library, runs in curves.items():
            axes.plot(EVALUATED_AT, runs.T, color=LIBRARIES[library], linewidth=0.6)
            axes.plot(EVALUATED_AT, runs.mean(0), color=LIBRARIES[library], linewidth=2.5)
        plotting.step_axis(axes, STEPS)
        axes.set_ylabel("Evaluation return")
        plotting.legend(axes, {library: {"color": LIBRARIES[library]} for library in curves})
        figure.savefig(DOCS / "images" / "ppo.png", dpi=130)


def table(curves: dict[str, np.ndarray]) -> str:
    rows = {}
    for metric, columns in ("Final score", slice(-(len(EVALUATED_AT) // 10), None)), ("Curve mean", slice(None)):
        scores = {library: runs[:, columns].mean(1) for library, runs in curves.items()}
        gap = statistics.difference(*scores.values())
        rows[metric] = {library: " / ".join(f"{score:,.0f}" for score in each) for library, each in scores.items()}
        rows[metric]["Difference, with 95% interval"] = f"{gap.value:,.0f} [{gap.low:,.0f}, {gap.high:,.0f}]"
    return pd.DataFrame(rows).T.to_markdown()


if __name__ == "__main__":
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        pending = {"SB3": pool.map(their_curve, SEEDS), "cdrl": pool.map(our_curve, SEEDS)}
        measured = {library: np.array(list(pending[library])) for library in ("cdrl", "SB3")}
    draw(measured)
    replace_blocks({"ppo": table(measured)}, page="validation.md")
    print(table(measured))
