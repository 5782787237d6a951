import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest
from helpers import make_agent, run, train_tiny
from hypothesis import given
from hypothesis import strategies as st

from cdrl_harness import UserError, load_policy
from cdrl_harness.tasks import PAPER_TASKS, find_task
from cdrl_harness.training import bullet, evaluation
from cdrl_harness.training.environments import Environment, rescale
from cdrl_harness.training.walkers import WALKERS, FastWalker


def episode(environment, seed, steps=60):
    rng = np.random.default_rng(seed)
    trace = [environment.reset(seed).tolist()]
    for _ in range(steps):
        observation, *rest = environment.step(rng.uniform(-1, 1, environment.action_size).astype(np.float32))
        trace.append([observation.tolist(), *rest])
        if any(rest[1:]):
            break
    return trace


@pytest.mark.parametrize("name", WALKERS)
def test_fast_walker_equals_the_stock_one_bit_for_bit(name):
    fast = Environment(name)
    assert isinstance(fast.env.env, FastWalker)
    assert not isinstance(Environment(name, simulator="stock").env.env, FastWalker)
    stock = gymnasium.make(PAPER_TASKS[name].gymnasium_id)
    stock.reset(seed=99)
    endings = set()
    for seed, limit in enumerate([1000] * 7 + [5]):
        if limit != 1000:  # Hopper and Walker2D always fall before the usual limit
            fast, stock = (
                Environment(name, max_episode_steps=limit),
                gymnasium.wrappers.TimeLimit(stock, limit),
            )
        rng = np.random.default_rng(seed)
        assert np.array_equal(fast.reset(seed), stock.reset(seed=seed)[0])
        while True:
            action = rng.normal(0, 1, fast.action_size).clip(-1, 1).astype(np.float32)
            ours, theirs = fast.step(action), stock.step(action)
            assert np.array_equal(ours[0], theirs[0])
            assert ours[1:] == theirs[1:4]
            if any(ours[2:]):
                endings.add("fall" if ours[2] else "limit")
                break
    assert endings == ({"limit"} if name == "HalfCheetah" else {"fall", "limit"})


@pytest.mark.parametrize("name", PAPER_TASKS)
def test_an_episode_depends_on_its_seed_alone(name):
    environment = Environment(name)
    first = episode(environment, 1)
    assert episode(environment, 2, steps=300) != first
    assert episode(environment, 1) == first
    assert (environment.observation_size, environment.action_size) == PAPER_TASKS[name][2:4]


def test_contacts_of_one_episode_never_reach_the_next():
    def drifting(environment, seed, steps):
        rng = np.random.default_rng(seed)
        actions = rng.uniform(-1, 1, 3) * rng.random() + rng.normal(0, 0.5, (steps, 3))
        environment.reset(seed)
        trace = []
        for action in actions.clip(-1, 1).astype(np.float32):
            observation, reward, fell, _ = environment.step(action)
            trace.append((observation.tolist(), reward))
            if fell:
                break
        return trace

    one, other = Environment("Hopper"), Environment("Hopper")
    for seed in 1241, 1242, 2620, 2621:  # found by search: the stock reset fails on these
        drifting(other, 10**6 + seed, 1 + seed % 60)
        assert drifting(one, seed, 40) == drifting(other, seed, 40)


def test_acting_does_not_depend_on_where_numpy_put_the_observations():
    agent, values = make_agent("sac", (15, 3)), np.random.default_rng(0).normal(size=30)
    results = set()
    for offset in range(16):
        observations = np.zeros(64, dtype=np.float32)[offset : offset + 30]
        observations[:] = values
        results.add(agent.act(observations.reshape(2, 15)).tobytes())
    assert len(results) == 1


def test_connects_directly_and_builds_each_simulator_once(monkeypatch):
    modes = []
    connect = bullet.pybullet.connect
    monkeypatch.setattr(bullet.pybullet, "connect", lambda mode, **k: (modes.append(mode), connect(mode, **k))[1])
    train_tiny("ddpg", "run", eval_every=10)
    assert modes == [bullet.pybullet.DIRECT] * 3


def test_the_simulator_prints_nothing():
    code = "from cdrl_harness.training.environments import Environment as E; E('Ant'); E('ReacherBulletEnv-v0')"
    assert run(sys.executable, "-c", code) == ""


def test_episodes_played_together_equal_episodes_played_alone():
    def act(observations):
        return np.tanh(3 * observations[:, :3])

    environments = [Environment("Hopper") for _ in range(3)]
    together = evaluation.play(act, environments, [5, 6, 7, 8])
    assert together == [evaluation.play(act, environments[:1], [seed])[0] for seed in (5, 6, 7, 8)]
    assert len(set(together)) == 4


@given(st.floats(-1, 1, width=32), st.floats(-1e6, 1e6, width=32), st.floats(1, 1e6, width=32))
def test_rescaled_actions_stay_in_bounds_and_reach_them(action, low, span):
    low, high = np.float32([low]), np.float32([low + span])
    assert low <= rescale(np.float32([action]), low, high) <= high
    assert rescale(np.float32([[-1], [1]]), low, high).tolist() == [low.tolist(), high.tolist()]


def test_an_awkward_environment_trains_and_its_evaluation_ends():
    folder = train_tiny("td3", "run", env="toy_envs:Awkward-v0", steps=45, max_episode_steps=None, eval_episodes=1)
    assert pd.read_csv(folder / "evaluations.csv")["length"].tolist() == [10_000]
    environment = Environment("toy_envs:Awkward-v0")
    before = environment.reset(0)
    assert environment.step(np.float32([0, 1]))[0][[0, 3]].tolist() == [2.5, -9]
    assert before[0] != 2.5
    policy = load_policy(folder)
    assert environment.action_space.contains(policy(np.zeros((2, 3))))
    assert policy(np.zeros((4, 2, 3))).shape == (4, 2)


def test_pendulum_trains():
    log = pd.read_csv(train_tiny("sac", "run", env="pendulum-v1") / "training.csv")
    assert log["critic_loss"].notna().any()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CartPole-v1", "CartPole-v1 has Discrete actions"),
        ("toy_envs:Unbounded-v0", "unbounded"),
        ("toy_envs:Nested-v0", "Dict observations"),
        ("Hoper", "did you mean 'Hopper'"),
        ("Pendulum", "did you mean 'Pendulum-v1'"),
        ("nowhere:Thing-v0", "no module 'nowhere'"),
    ],
)
def test_unusable_environments_are_refused_by_name(name, message):
    with pytest.raises(UserError, match=message):
        find_task(name)
