import json
import os
import subprocess
import sys
from pathlib import Path

import torch

from cdrl import Batch, Shapes, Streams
from cdrl_harness import train
from cdrl_harness.methods import BUILT_IN, agent_class
from cdrl_harness.training.checkpoints import load_file

TESTS = Path(__file__).parent
ROOT = TESTS.parent
METHODS = list(BUILT_IN)
CONTRASTIVE = METHODS[:5]
CDRL = [sys.executable, "-m", "cdrl_harness"]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join([str(TESTS), *filter(None, [os.environ.get("PYTHONPATH")])]),
    "COLUMNS": "160",
}

TINY = {
    "compile": False,
    "hidden1": 12,
    "hidden2": 10,
    "embedding_size": 4,
    "batch_size": 8,
    "warmup": 40,
    "replay_size": 70,
    "rollout_length": 6,
    "epochs": 2,
    "value_min": -20,
    "value_max": 20,
    "atoms": 11,
    "eval_every": 50,
    "eval_episodes": 2,
    "max_episode_steps": 30,
    "log_every": 25,
}
LOOP_KEYS = "eval_every", "eval_episodes", "max_episode_steps", "log_every"


def tiny(method, **settings):
    """Small settings, less those that the method does not have."""
    fields = agent_class(method).Settings.model_fields
    return {key: value for key, value in TINY.items() if key in fields or key in LOOP_KEYS} | settings


def train_tiny(method, out, *, env="Hopper", steps=150, seed=0, **settings):
    return train(method, env, seed=seed, steps=steps, out=out, **tiny(method, **settings))


def make_agent(method, shapes=(5, 2), **settings):
    agent = agent_class(method)
    values = {key: value for key, value in tiny(method, **settings).items() if key not in LOOP_KEYS}
    return agent(agent.Settings(**values), Shapes(*shapes), Streams(0))


def random_batch(agent, seed, dtype=torch.float32):
    generator = torch.Generator().manual_seed(seed)

    def transitions(*leading, recent=None):
        def normal(*shape):
            return torch.randn(*leading, *shape, generator=generator, dtype=dtype)

        chance = normal()
        return Batch(
            observations=2 * normal(agent.shapes.observation),
            actions=normal(agent.shapes.action).tanh(),
            rewards=3 * normal(),
            next_observations=2 * normal(agent.shapes.observation),
            discounts=0.9 * (chance > -1).to(dtype),
            continues=(chance > -0.5).to(dtype),
            recent=recent,
        )

    settings = agent.settings
    if hasattr(settings, "rollout_length"):
        rollout = transitions(settings.rollout_length, settings.num_envs)
        going_on = rollout.continues[:-1].bool()
        rollout.next_observations[:-1][going_on] = rollout.observations[1:][going_on]
        return rollout
    recent = transitions(settings.recent_size) if settings.recent_size else None
    return transitions(settings.batch_size, recent=recent)


def modules_of(agent):
    for name, value in vars(agent).items():
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(item, torch.nn.Module):
                yield f"{name}{index}", item


def record(folder):
    return json.loads((Path(folder) / "run.json").read_text())


def plain(value):
    if isinstance(value, torch.Tensor):
        return value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def weights(folder):
    """Every network, optimiser and random stream of the agent."""
    return plain(load_file(Path(folder) / "checkpoint.pt")["state"]["agent"])


def outcome(folder):
    logs = [(Path(folder) / name).read_text() for name in ("evaluations.csv", "training.csv")]
    return logs, weights(folder), plain(load_file(Path(folder) / "policy.pt"))


def as_options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def run(*command, expect=0, **options):
    options.setdefault("env", ENVIRONMENT)
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert result.returncode == expect, result.stdout + result.stderr
    return result.stdout + result.stderr


def cdrl(*arguments, **options):
    return run(*CDRL, *arguments, **options)


def snakemake_command(*config, options=()):
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        str(ROOT / "Snakefile"),
        *options,
        "--cores",
        "2",
        "all",
    ]
    return [*command, "--config", *config] if config else command


def snakemake(*config, options=(), **more):
    return run(*snakemake_command(*config, options=options), **more)
