import pandas as pd
import pytest
import torch
from helpers import CONTRASTIVE, METHODS, tiny, train_tiny, weights

from cdrl_harness.api import make_spec
from cdrl_harness.training import trivial
from cdrl_harness.training.loop import Trainer


def trainer_for(method, env, folder, **settings):
    return Trainer(make_spec(method, env, tiny(method, **settings), seed=0, steps=1), folder)


def advance(trainer, steps):
    for _ in range(steps):
        trainer.advance()
    return trainer


@pytest.mark.parametrize("method", METHODS)
def test_learns_a_trivial_task(method):
    on_policy = method in ("a2c", "ppo")
    settings = {
        "hidden1": 32,
        "hidden2": 32,
        "batch_size": 32,
        "actor_lr": 2e-3,
        "critic_lr": 5e-3,
        "discount": 0.3,
    }
    settings |= {"rollout_length": {"a2c": 4, "ppo": 128}[method]} if on_policy else {"warmup": 128, "replay_size": 999}
    settings |= {"value_min": -6, "value_max": 0.5, "atoms": 31, "n_step": 2} if method == "d4pg" else {}
    steps = {"a2c": 24_000, "ppo": 10_000}.get(method, 600)
    folder = train_tiny(
        method,
        "run",
        env=trivial.NAME,
        steps=steps,
        eval_every=steps,
        eval_episodes=10,
        max_episode_steps=10,
        **settings,
    )
    first, last = pd.read_csv(folder / "evaluations.csv").groupby("step")["return"].mean()
    assert first < -2.5
    assert last > -1


def value_at_zero(agent):
    zero = torch.zeros(1, 1)
    if hasattr(agent, "q_values"):
        return agent.q_values(zero, agent.actor(zero)).item()
    return getattr(agent, "value", agent.critic)(zero).item()


@pytest.mark.parametrize("method", ["ddpg", "parallel-critic", "d4pg", "td3", "sac", "a2c", "ppo"])
def test_values_bootstrap_through_a_time_limit(method, tmp_path):
    """A reward of 1 for ever is worth 1 / (1 - 0.8). Taking the limit for an end must miss that."""
    on_policy = method in ("a2c", "ppo")
    settings = {"discount": 0.8, "critic_lr": 0.02, "max_episode_steps": 3, "eval_every": 10**6}
    settings |= {"batch_size": 32} if on_policy else {"tau": 0.2} | ({"temperature": 0} if method == "sac" else {})

    def learned(bootstrap):
        trainer = trainer_for(method, "toy_envs:Constant-v0", tmp_path, bootstrap_time_limit=bootstrap, **settings)
        return value_at_zero(advance(trainer, 6000 if method == "a2c" else 500).agent)

    assert learned(True) == pytest.approx(5, abs=0.3)
    assert learned(False) < 3.5


@pytest.mark.parametrize("method", CONTRASTIVE)
def test_beta_zero_is_exactly_ddpg_and_the_default_is_not(method):
    def result(name, out, **settings):
        folder = train_tiny(name, out, **settings)
        state = weights(folder)[1]
        return (folder / "evaluations.csv").read_text(), state["actor"], state["critic"]

    ddpg = result("ddpg", "ddpg")
    assert result(method, "zero", beta=0) == ddpg
    assert result(method, "default")[1:] != ddpg[1:]


@pytest.mark.parametrize("method", ["combined", "sac", "a2c", "toy_agents:Untidy"])
def test_evaluation_and_logging_never_alter_training(method):
    often = train_tiny(method, "often", eval_every=7, eval_episodes=3, log_every=1)
    assert weights(often) == weights(train_tiny(method, "seldom", eval_every=1000, log_every=1000))


def test_seeds_differ():
    assert weights(train_tiny("td3", "a", seed=0)) != weights(train_tiny("td3", "b", seed=1))


def test_replay_holds_true_successors_clipped_actions_and_n_step_returns(tmp_path):
    def stored(env, steps, **settings):
        trainer = trainer_for("toy_agents:Recorder", env, tmp_path, discount=0.5, max_episode_steps=None, **settings)
        table = advance(trainer, steps).collector.experience.table
        return [field.flatten().tolist() for field in table.batch(table.rows[: len(table)])[:5]]

    observations, actions, rewards, successors, discounts = stored("toy_envs:Counter-v0", 8)
    assert (observations, successors) == ([0, 1, 2, 3, 4, 5, 6, 0], [1, 2, 3, 4, 5, 6, 7, 1])
    assert (actions, discounts) == ([1] * 8, [0.5] * 8)

    observations, _, rewards, successors, discounts = stored("toy_envs:Falls-v0", 7, n_step=3)
    assert (observations, successors) == ([0, 1, 2, 3, 0], [3, 4, 4, 4, 3])
    assert rewards == [1 + 2 / 2 + 3 / 4, 2 + 3 / 2 + 4 / 4, 3 + 4 / 2, 4, 1 + 2 / 2 + 3 / 4]
    assert discounts == [0.125, 0, 0, 0, 0.125]
    assert stored("toy_envs:Counter-v0", 7, n_step=3)[4] == [0.125] * 5 + [0.25, 0.5]


def test_updates_begin_after_warm_up_and_the_recent_window_is_oldest_first(tmp_path):
    assert advance(trainer_for("toy_agents:Recorder", "Hopper", tmp_path), 45).agent.updates == 5
    trainer = trainer_for("instance-actor", "toy_envs:Counter-v0", tmp_path, max_episode_steps=999)
    batch = advance(trainer, 85).collector.experience.due(85)  # the ring of 70 has wrapped
    assert batch.recent.observations.flatten().tolist() == list(range(85 - 32, 85))


def test_rollouts_are_whole_and_keep_the_unclipped_action(tmp_path):
    trainer = trainer_for(
        "toy_agents:RolloutRecorder",
        "toy_envs:Falls-v0",
        tmp_path,
        num_envs=16,
        rollout_length=5,
        eval_every=79,
    )
    assert advance(trainer, 79).agent.updates == 0
    batch = advance(trainer, 1).agent.batch
    assert batch.observations[..., 0].T.tolist() == [[0, 1, 2, 3, 0]] * 16
    assert batch.continues[:, 3].tolist() == [1, 1, 1, 0, 1]
    assert (batch.actions == 3).all()


def test_every_method_is_evaluated_at_the_same_steps_from_the_same_states(monkeypatch):
    seen = []
    reset = trivial.Echo.reset
    monkeypatch.setattr(trivial.Echo, "reset", lambda self, **k: (seen.append(k["seed"]), reset(self, **k))[1])
    seeds = {}
    for method in "a2c", "td3":
        seen.clear()
        log = pd.read_csv(train_tiny(method, method, env=trivial.NAME, steps=130, eval_every=37) / "evaluations.csv")
        assert list(log.columns) == ["step", "episode", "return", "length"]
        assert log["step"].tolist() == [0, 0, 37, 37, 74, 74, 111, 111]
        seeds[method] = set(seen)
    from cdrl_harness.training.evaluation import episode_seed

    wanted = {episode_seed(0, step, episode) for step, episode in zip(log["step"], log["episode"], strict=True)}
    assert len(wanted) == 8
    assert wanted <= seeds["a2c"] & seeds["td3"]
