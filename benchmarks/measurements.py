"""What a benchmark worker does. Each worker is a process of its own, held to one core."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from trainers import Case, our_trainer, peer_model, stepper, stock_environment

WARMUP = 1000
SETTLING_UPDATES = 5000

_advance: Any = None


def pin(core: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(os.getppid()))
        for thread in psutil.Process().threads():
            os.sched_setaffinity(thread.id, {allowed[core % len(allowed)]})


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def on_policy(case: Case) -> bool:
    return case.method in ("a2c", "ppo")


def settle(case: Case, core: int) -> None:
    """Train until subnormals have had time to build up. They cost a GPU nothing."""
    global _advance
    pin(core)
    _advance = stepper(case) if on_policy(case) else stepper(case, warmup=WARMUP)
    updates = SETTLING_UPDATES if case.device == "cpu" else 320
    _advance({"a2c": 32 * updates, "ppo": 2048 * math.ceil(updates / 320)}.get(case.method, WARMUP + updates))


def step_ms(case: Case, core: int = 0) -> float:
    pin(core)
    steps = {"a2c": 3200, "ppo": 2048}.get(case.method, 200)
    return 1000 * seconds(_advance, steps) / steps


def update_ms(case: Case) -> float:
    trainer = _advance.trainer
    batches = [trainer.collector.experience.due(10**9) for _ in range(100)]
    return 10 * sum(seconds(trainer.agent.update, batch) for batch in batches)


def product_ms(batch: int) -> float:
    """One product between the hidden layers: the mean over its three uses, each on its fastest kernel and layout."""
    import torch

    from cdrl.kernels import onednn_linear

    def fastest(rows: int, depth: int, columns: int) -> float:
        left, times = torch.randn(rows, depth), []
        for right in torch.randn(depth, columns), torch.randn(columns, depth).T:
            kernels = [(torch.mm, left, right), (np.matmul, left.numpy(), right.numpy())]
            if torch.backends.mkldnn.is_available():
                kernels.append((onednn_linear(), left, right.T, None, "none", [], ""))
            times += [np.median([seconds(*kernel) for _ in range(60)]) for kernel in kernels]
        return 1000 * min(times)

    # Forward, backward to the inputs, and backward to the weights.
    return float(np.mean([fastest(batch, 400, 300), fastest(batch, 300, 400), fastest(300, batch, 400)]))


def simulator_us(name: str) -> dict[str, float]:
    """A step under the same random actions: ours, the stock environment's, and PyBullet's physics within ours."""
    from cdrl_harness.training.environments import Environment

    pin(0)
    ours, stock = Environment(name), stock_environment(name)
    actions = np.random.default_rng(0).uniform(-1, 1, (2000, ours.action_size)).astype(np.float32)

    def timed(env: Any) -> float:
        total, ended = 0.0, True
        for seed, action in enumerate(actions):
            if ended:
                env.reset(seed=seed)
            start = time.perf_counter()
            result = env.step(action)
            total += time.perf_counter() - start
            ended = any(result[2:4])
        return total

    times = {"ours": timed(ours), "stock": timed(stock)}
    client, physics = ours.env.unwrapped._p, []
    simulate = client.stepSimulation
    client.stepSimulation = lambda: physics.append(seconds(simulate))
    timed(ours)
    return {key: 1e6 * total / len(actions) for key, total in (times | {"physics": sum(physics)}).items()}


def evaluation_ratio(method: str) -> float:
    """An evaluation's time over that of its simulator steps alone."""
    pin(0)
    trainer, inside = our_trainer(Case("cdrl", method)), [0.0]

    def counted(step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def timed(action: Any) -> Any:
            start = time.perf_counter()
            result = step(action)
            inside[0] += time.perf_counter() - start
            return result

        return timed

    for environment in trainer.evaluation_environments:
        environment.env.step = counted(environment.env.step)
    return seconds(trainer.evaluate) / inside[0]


def start_up(case: Case, cache: Path) -> dict[str, float]:
    """Seconds to import and build, and then for the first updates, which compile."""
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    pin(0)
    start = time.perf_counter()
    advance = stepper(case, warmup=512)
    built = time.perf_counter() - start
    advance(512)
    return {"start": built, "compile": seconds(advance, 4)}


def whole_run(case: Case, steps: int) -> dict[str, float]:
    """From a new process to the end of a run, with ten evaluation episodes at step 0 and every 10,000 steps."""
    pin(0)
    if case.library == "cdrl":
        from cdrl_harness import train

        train(case.method, case.env, steps=steps, out="whole-run")
    else:
        from stable_baselines3.common.evaluation import evaluate_policy
        from stable_baselines3.common.vec_env import DummyVecEnv

        model, episodes = peer_model(case), DummyVecEnv([lambda: stock_environment(case.env)] * 10)
        evaluate_policy(model, episodes, 10, warn=False)
        for _ in range(steps // 10_000):
            model.learn(10_000, reset_num_timesteps=False)
            evaluate_policy(model, episodes, 10, warn=False)
    process = psutil.Process()
    return {"seconds": time.time() - process.create_time(), "memory_mb": process.memory_info().rss / 1e6}
