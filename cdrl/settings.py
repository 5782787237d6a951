"""Typed settings and their defaults. No torch here: planning a study reads this file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Count = Annotated[int, Field(ge=1, le=10**9)]
Width = Annotated[int, Field(ge=1, le=10**6)]
Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class TypedSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Settings(TypedSettings):
    """What every method accepts."""

    discount: Fraction = 0.99
    """Discount of future rewards."""
    bootstrap_time_limit: bool = True
    """Bootstrap through a time limit; false takes it for a terminal state, as Lapan's book does."""
    num_envs: Annotated[int, Field(ge=1, le=512)] = 1
    """Training environments, stepped in turn."""
    compile: bool = True
    """Run updates through torch.compile."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """Number format of the large matrix products; weights are always float32."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the networks and the experience live."""

    @classmethod
    def task_defaults(cls, task: str) -> dict[str, Any]:
        """Defaults that depend on the environment."""
        return {}

    def training_floats(self, observation_size: int, action_size: int) -> int:
        """Roughly how many numbers the networks need, so that an impossible size is refused early."""
        return 0


class ReplaySettings(Settings):
    """Asks for one update a step, on a uniform sample from a replay buffer."""

    batch_size: Count = 128
    """Transitions an update."""
    replay_size: Count = 50_000
    """Transitions that the replay buffer holds."""
    warmup: Annotated[int, Field(ge=0)] = 10_000
    """Steps before the first update."""
    random_warmup: bool = False
    """Warm up on uniform random actions, not on the noisy policy."""
    n_step: Annotated[int, Field(ge=1, le=1000)] = 1
    """Rewards summed into a transition before it bootstraps."""

    @property
    def recent_size(self) -> int:
        """How many of the newest transitions come with each batch."""
        return 0

    @model_validator(mode="after")
    def recent_window_fits(self) -> Self:
        pending = (self.n_step - 1) * self.num_envs
        for name, needed in ("warmup", self.recent_size + pending), ("replay_size", self.recent_size):
            if self.recent_size and getattr(self, name) < needed:
                raise ValueError(
                    f"{name}={getattr(self, name)} is shorter than the recent window that the keys "
                    f"are made from; it must be at least {needed}"
                )
        return self


class RolloutSettings(Settings):
    """Asks for one update a rollout, on all of it."""

    rollout_length: Count = 2048
    """Steps of each environment between updates."""


class NetworkSettings(Settings):
    """The paper's values."""

    hidden1: Width = 400
    """Units in every network's first hidden layer."""
    hidden2: Width = 300
    """Units in every network's last hidden layer."""
    actor_lr: Rate = 1e-3
    """Adam's rate for the actor."""
    critic_lr: Rate = 1e-3
    """Adam's rate for the critics."""


class ActorCriticSettings(NetworkSettings, ReplaySettings):
    tau: Fraction = 0.001
    """Share of the way that a target network moves in an update."""

    @property
    def network_count(self) -> int:
        return 4

    def training_floats(self, observation_size: int, action_size: int) -> int:
        weights = self.hidden1 * (observation_size + action_size + self.hidden2)
        activations = (self.batch_size + self.recent_size) * (self.hidden1 + self.hidden2)
        return self.network_count * (5 * weights + 3 * activations)


class DDPGSettings(ActorCriticSettings):
    noise: Literal["ou", "gaussian"] = "ou"
    """Exploration noise: Ornstein-Uhlenbeck, or independent from step to step."""
    noise_scale: Weight = 0.2
    """Standard deviation of each step's draw."""
    noise_reversion: Fraction = 0.15
    """Share of the Ornstein-Uhlenbeck noise that fades each step."""


class ContrastSettings(DDPGSettings):
    beta: Weight = 0.5
    """Weight of the contrast loss."""
    num_keys: Annotated[int, Field(ge=1, le=64)] = 4
    """The paper's n: peer networks (parallel), or batches in the recent window (instance)."""
    embedding_size: Annotated[int, Field(ge=2)] = 20
    """Numbers that the last hidden layer is averaged down to."""
    embedding: Literal["softmax", "l1", "standardised"] = "softmax"
    """How those numbers become a distribution."""

    @model_validator(mode="after")
    def embedding_fits(self) -> Self:
        if self.embedding_size > self.hidden2:
            raise ValueError(f"embedding_size={self.embedding_size} is wider than hidden2={self.hidden2}")
        return self


class InstanceSettings(ContrastSettings):
    @property
    def recent_size(self) -> int:
        return self.num_keys * self.batch_size


class ParallelSettings(ContrastSettings):
    ranker: Literal["loss", "random"] = "loss"
    """The positive key comes from the peer with the lowest loss, or from any (a control)."""

    @property
    def recent_size(self) -> int:
        return self.batch_size

    @property
    def network_count(self) -> int:
        return 4 + 2 * self.num_keys

    @model_validator(mode="after")
    def has_a_negative(self) -> Self:
        if self.num_keys < 2:
            raise ValueError("num_keys must be at least 2: one peer gives a positive key and no negative")
        return self


class CombinedSettings(InstanceSettings, ParallelSettings):
    """The instance window, whose newest batch also serves the peers."""
