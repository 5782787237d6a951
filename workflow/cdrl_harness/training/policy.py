"""policy.pt: the actor's weights, and what it takes to act with them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Box

from cdrl.agent import Agent, Shapes
from cdrl_harness import runs
from cdrl_harness.errors import UserError
from cdrl_harness.methods import agent_class
from cdrl_harness.training import checkpoints
from cdrl_harness.training.environments import bounded, rescale
from cdrl_harness.training.loop import Trainer, build_agent
from cdrl_harness.training.state import GlobalRandomness, restore, snapshot


class Policy:
    """A trained policy. Call it on one observation or a batch; it gives the environment's own actions."""

    def __init__(self, agent: Agent, observation_shape: tuple[int, ...], action_space: Box) -> None:
        self.agent = agent
        self.observation_shape = observation_shape
        self.action_space = action_space

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        observations = np.array(observations, dtype=np.float32)
        single = observations.shape == self.observation_shape
        if not single and observations.shape[1:] != self.observation_shape:
            raise UserError(
                f"the policy takes observations of shape {self.observation_shape}, not {observations.shape}"
            )
        actions = bounded(self.agent.act(observations.reshape(-1, self.agent.shapes.observation)))
        actions = rescale(actions, self.action_space.low, self.action_space.high)
        return actions[0] if single else actions


def save_policy(folder: Path, trainer: Trainer) -> None:
    environment = trainer.environments[0]
    content = {
        "step": trainer.position.step,
        "actor": snapshot(trainer.agent.actor, "agent.actor"),
        "observation_shape": [int(size) for size in environment.env.observation_space.shape or ()],
        "low": torch.tensor(environment.action_space.low),
        "high": torch.tensor(environment.action_space.high),
    }
    checkpoints.save_file(folder / runs.POLICY, content)


def load_policy(run: str | Path, folders: Sequence[str | Path] = ()) -> Policy:
    """Load the policy in a run's folder, on the CPU.

    A user's method must be installed, in the working folder, or in one of `folders`. Nothing in the run's
    own files is executed.
    """
    folder = Path(run).parent if Path(run).name == runs.POLICY else Path(run)
    record = runs.read_record(folder)
    if record is None:
        raise UserError(f"{folder} is not a run's folder: it has no {runs.RECORD}")
    if not (folder / runs.POLICY).exists():
        raise UserError(f"{folder} has no {runs.POLICY}: it ships without weights, or has no checkpoint yet")
    content = checkpoints.load_file(folder / runs.POLICY)
    method = agent_class(record.method, [Path(place) for place in folders])
    stored = {key: value for key, value in record.settings.items() if key in method.Settings.model_fields}
    low, high = content["low"].numpy(), content["high"].numpy()
    shape = tuple(content["observation_shape"])
    with GlobalRandomness().forked(record.seed):
        settings = method.Settings.model_validate(stored | {"device": "cpu"})
        agent = build_agent(method, settings, Shapes(int(np.prod(shape)), low.size), record.seed)
    restore(agent.actor, content["actor"], "agent.actor").eval()
    return Policy(agent, shape, Box(low, high, dtype=low.dtype))
