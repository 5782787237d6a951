"""The one training loop: collect a step, update if due, log and evaluate on schedule."""

import dataclasses
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from cdrl.agent import Agent, Batch, Metrics, Shapes, Streams
from cdrl_harness import runs
from cdrl_harness.errors import UserError
from cdrl_harness.methods import agent_class
from cdrl_harness.spec import RunSettings, RunSpec, side_by_side
from cdrl_harness.training import evaluation
from cdrl_harness.training.collector import Collector
from cdrl_harness.training.environments import Diverged, Environment
from cdrl_harness.training.logs import Log, Means
from cdrl_harness.training.state import GlobalRandomness, restore, snapshot


@dataclasses.dataclass
class Position:
    step: int = 0
    episodes: int = 0
    latest_return: float | None = None


class Trainer:
    def __init__(self, spec: RunSpec, folder: Path, *, can_compile: bool = True) -> None:
        self.spec = spec
        self.settings: RunSettings = spec.typed(RunSettings)
        self.randomness = GlobalRandomness()
        self.randomness.seed(spec.seed)

        method = agent_class(spec.recipe.method, spec.folders)
        learning = spec.typed(method.Settings)
        learning = learning.model_copy(update={"compile": learning.compile and can_compile})
        self.environments = [self.environment() for _ in range(learning.num_envs)]
        shapes = Shapes(self.environments[0].observation_size, self.environments[0].action_size)
        self.agent = build_agent(method, learning, shapes, spec.seed)
        with self.randomness.forked(spec.seed):
            count = side_by_side(self.settings.eval_episodes, learning.num_envs)
            self.evaluation_environments = [self.environment() for _ in range(count)]
        self.collector = Collector(self.environments, self.agent)

        self.position = Position()
        self.means = Means()
        self.evaluations = Log(folder / runs.EVALUATIONS, ["step", "episode", "return", "length"])
        self.training = Log(folder / runs.TRAINING, ["step", "episodes", "episode_return", "episode_length"])
        self.on_metrics: Callable[[int, dict[str, float]], None] = lambda step, metrics: None
        self.updates_here = 0
        self.compile_seconds = 0.0

    def environment(self) -> Environment:
        return Environment(
            self.spec.recipe.env,
            simulator=self.settings.simulator,
            max_episode_steps=self.settings.max_episode_steps,
            folders=self.spec.folders,
        )

    def advance(self) -> None:
        """One environment step, and all that is due with it."""
        position, settings = self.position, self.settings
        position.step += 1
        if outcome := self.collector.collect(position.step - 1):
            position.episodes += 1
            self.means.add({"episode_return": outcome[0], "episode_length": outcome[1]})

        evaluates = position.step % settings.eval_every == 0
        logs = evaluates or position.step % settings.log_every == 0
        if (batch := self.collector.experience.due(position.step)) is not None:
            self.update(batch)
        if logs:
            self.log(batch)
        if evaluates:
            self.evaluate()

    def update(self, batch: Batch) -> None:
        started = time.process_time() if self.updates_here < 2 else None
        losses = _numbers(self.agent.update(batch) or {})
        if started is not None:  # the first two compile: TD3's actor waits for the second
            self.compile_seconds += time.process_time() - started
        self.updates_here += 1
        for name, value in losses.items():
            if not math.isfinite(value):
                raise Diverged(f"{name} is {value}")
        self.means.add(losses)

    def log(self, batch: Batch | None) -> None:
        metrics = self.means.take()
        if batch is not None:
            with self.randomness.forked(self.spec.seed):
                metrics |= _numbers(self.agent.diagnose(batch))
        cells = {name: f"{value:.6g}" for name, value in metrics.items() if not math.isnan(value)}
        self.training.append([{**cells, "step": self.position.step, "episodes": self.position.episodes}])
        self.on_metrics(self.position.step, metrics)

    def evaluate(self) -> None:
        step, actor = self.position.step, self.agent.actor
        seeds = [evaluation.episode_seed(self.spec.seed, step, e) for e in range(self.settings.eval_episodes)]
        modes = {module: module.training for module in actor.modules()}
        actor.eval()
        with self.randomness.forked(seeds[0]):
            outcomes = evaluation.play(self.agent.act, self.evaluation_environments, seeds)
        for module, mode in modes.items():
            module.training = mode
        self.evaluations.append(
            [
                {"step": step, "episode": episode, "return": total, "length": length}
                for episode, (total, length) in enumerate(outcomes)
            ]
        )
        self.position.latest_return = sum(total for total, _ in outcomes) / len(outcomes)
        self.on_metrics(step, {"evaluation_return": self.position.latest_return})

    def _stateful(self) -> dict[str, Any]:
        """In the order of restoring: playing episodes again may draw from the global generators."""
        return {
            "episodes": self.collector.episodes,
            "experience": self.collector.experience,
            "agent": self.agent,
            "position": self.position,
            "means": self.means,
            "evaluations": self.evaluations,
            "training": self.training,
            "randomness": self.randomness,
        }

    def state(self) -> dict[str, Any]:
        state = {name: snapshot(part, name) for name, part in self._stateful().items()}
        return state | {"actions": snapshot(self.collector.actions)}

    def load(self, state: dict[str, Any]) -> None:
        for name, part in self._stateful().items():
            restore(part, state[name], name)
        self.collector.set_actions(restore(None, state["actions"]))

    def close(self) -> None:
        for environment in self.environments + self.evaluation_environments:
            environment.close()


def build_agent(method: type[Agent], settings: Any, shapes: Shapes, seed: int) -> Agent:
    with torch.device(settings.device):
        agent = method(settings, shapes, Streams(seed))
    if not all(hasattr(agent, name) for name in ("settings", "shapes", "streams")):
        raise UserError(f"{method.__name__}.__init__ must call super().__init__(settings, shapes, streams)")
    if not isinstance(getattr(agent, "actor", None), torch.nn.Module):
        raise UserError(f"{method.__name__}.__init__ must set self.actor to an nn.Module")
    return agent


def _numbers(metrics: Metrics) -> dict[str, float]:
    try:
        return {name: v.item() if isinstance(v, torch.Tensor) else float(v) for name, v in metrics.items()}
    except (AttributeError, RuntimeError, TypeError):
        raise UserError(f"update() and diagnose() must give a dict of single numbers, not {metrics!s:.120}") from None
