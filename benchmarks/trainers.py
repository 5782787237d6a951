"""This project, Stable-Baselines3 and SBX, set up for equal work behind one interface."""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cdrl_harness.api import make_spec
from cdrl_harness.tasks import PAPER_TASKS

_until_exit = ExitStack()


class Case(NamedTuple):
    library: str
    """cdrl, cdrl bfloat16, SB3, SB3 flushed or SBX"""
    method: str
    env: str = "HalfCheetah"
    batch: int = 0
    device: str = "cpu"

    def settings(self, **more: Any) -> dict[str, Any]:
        sized = {"batch_size": self.batch} if self.batch else {}
        precision = "bfloat16" if "bfloat16" in self.library else "float32"
        return sized | {"precision": precision, "device": self.device} | more


def our_trainer(case: Case, **settings: Any) -> Any:
    from cdrl_harness.training import process
    from cdrl_harness.training.loop import Trainer

    _until_exit.enter_context(process.numerics(1, case.device))
    spec = make_spec(case.method, case.env, case.settings(**settings), seed=0, steps=1)
    return Trainer(spec, Path(tempfile.mkdtemp(dir=".")), can_compile=process.can_compile())


def stock_environment(name: str) -> Any:
    import gymnasium

    from cdrl_harness.training import bullet

    env = gymnasium.make(PAPER_TASKS[name].gymnasium_id)
    bullet.connect(env.unwrapped)
    return env


def peer_model(case: Case, seed: int = 0, **settings: Any) -> Any:
    """The peer's algorithm with our networks, batch size, rates and updates a step, on the stock environment."""
    import stable_baselines3
    import torch
    from stable_baselines3.common.noise import NormalActionNoise
    from stable_baselines3.common.vec_env import DummyVecEnv

    torch.set_num_threads(1)
    torch.set_flush_denormal(case.library == "SB3 flushed")
    os.environ |= {"JAX_PLATFORMS": case.device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    library: Any = __import__("sbx") if case.library == "SBX" else stable_baselines3
    ours = make_spec(case.method, case.env, case.settings(**settings), seed=seed, steps=1).recipe.settings
    env = DummyVecEnv([lambda: stock_environment(case.env)] * ours["num_envs"])
    options = {"policy_kwargs": {"net_arch": [ours["hidden1"], ours["hidden2"]]}, "gamma": ours["discount"]}
    options |= {"learning_rate": ours["actor_lr"], "seed": seed, "device": case.device}
    if "warmup" in ours:
        options |= {"buffer_size": ours["replay_size"], "learning_starts": ours["warmup"], "tau": ours["tau"]}
        options |= {"batch_size": ours["batch_size"], "train_freq": 1, "gradient_steps": 1}
        if case.method == "sac":
            options["ent_coef"] = ours["temperature"]
        else:
            zeros = np.zeros(PAPER_TASKS[case.env].action_size)
            options["action_noise"] = NormalActionNoise(zeros, zeros + ours["noise_scale"])
    elif case.method == "ppo":
        options |= {"n_steps": ours["rollout_length"], "batch_size": ours["batch_size"], "n_epochs": ours["epochs"]}
    else:  # SB3's A2C has no minibatches, so two steps of 16 environments make our 32 transitions an update
        options |= {"n_steps": ours["batch_size"] // ours["num_envs"], "use_rms_prop": False}
    return getattr(library, case.method.upper())("MlpPolicy", env, **options)


def stepper(case: Case, **settings: Any) -> Callable[[int], None]:
    """A function that trains for so many more steps, without evaluating."""
    if case.library.startswith("cdrl"):
        trainer = our_trainer(case, eval_every=10**9, **settings)

        def advance(steps: int) -> None:
            for _ in range(steps):
                trainer.advance()

        advance.trainer = trainer  # type: ignore[attr-defined]
        return advance
    model = peer_model(case, **settings)
    return lambda steps: model.learn(steps, reset_num_timesteps=False)
