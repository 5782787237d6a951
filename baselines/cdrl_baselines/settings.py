"""The baselines' settings and defaults. No torch here: planning a study reads this file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from cdrl.settings import (
    ActorCriticSettings,
    Count,
    DDPGSettings,
    Fraction,
    NetworkSettings,
    Rate,
    RolloutSettings,
    Weight,
    Width,
)

VALUE_RANGES = {
    **dict.fromkeys(["Ant", "HalfCheetah", "Hopper", "Walker2D"], (-150, 350)),
    "InvDoublePen": (0, 1000),
    "InvPenSwingup": (-100, 100),
}


class D4PGSettings(DDPGSettings):
    n_step: Annotated[int, Field(ge=1, le=1000)] = 5
    atoms: Annotated[int, Field(ge=2, le=1001)] = 51
    """Points in the critic's distribution of returns."""
    value_min: float
    """Lowest discounted return that the critic can express; built in for the paper's six tasks."""
    value_max: float
    """Highest discounted return that the critic can express; built in for the paper's six tasks."""

    @classmethod
    def task_defaults(cls, task: str) -> dict[str, Any]:
        return dict(zip(("value_min", "value_max"), VALUE_RANGES.get(task, ()), strict=False))

    @model_validator(mode="after")
    def range_is_ordered(self) -> Self:
        if self.value_min >= self.value_max:
            raise ValueError(f"value_min={self.value_min:g} must be below value_max={self.value_max:g}")
        return self


class TD3Settings(DDPGSettings):
    random_warmup: bool = True
    tau: Fraction = 0.005
    noise: Literal["ou", "gaussian"] = "gaussian"
    noise_scale: Weight = 0.1
    target_noise: Weight = 0.2
    """Standard deviation of the noise on the target action."""
    target_noise_clip: Weight = 0.5
    """Bound on that noise."""
    policy_delay: Count = 2
    """Critic updates for each update of the actor and the targets."""


class SACSettings(ActorCriticSettings):
    random_warmup: bool = True
    temperature: Weight = 0.1
    """Weight of the entropy, unless it is learned."""
    learn_temperature: bool = False
    """Learn the temperature, from 1, toward an entropy of -1 an action dimension."""


class OnPolicySettings(NetworkSettings, RolloutSettings):
    hidden1: Width = 64
    hidden2: Width = 64
    actor_lr: Rate = 1e-4
    batch_size: Count = 64
    """Transitions a minibatch."""
    epochs: Count = 10
    """Passes over each rollout."""
    gae_lambda: Fraction = 0.95
    """Lambda of the generalised advantage estimate."""
    standardise_advantages: bool = True
    """Bring each rollout's advantages to mean 0 and standard deviation 1."""
    entropy_weight: Weight = 0.0
    """Weight of the entropy bonus."""

    def training_floats(self, observation_size: int, action_size: int) -> int:
        weights = self.hidden1 * (observation_size + self.hidden2)
        return 10 * weights + 3 * self.rollout_length * self.num_envs * (self.hidden1 + self.hidden2)


class PPOSettings(OnPolicySettings):
    clip: Rate = 0.2
    """How far the probability ratio may leave 1."""


class A2CSettings(OnPolicySettings):
    num_envs: Annotated[int, Field(ge=1, le=512)] = 16
    rollout_length: Count = 10
    actor_lr: Rate = 1e-5
    batch_size: Count = 32
    epochs: Count = 1
    gae_lambda: Fraction = 1.0
    standardise_advantages: bool = False
    entropy_weight: Weight = 1e-3
