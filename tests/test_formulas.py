import json
import math

import numpy as np
import pytest
import torch
from helpers import TESTS, make_agent
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from torch.testing import assert_close

import cdrl
from cdrl import kernels
from cdrl.contrast import Embedding, jensen_shannon
from cdrl.ddpg import Pass
from cdrl.keys import parallel_keys
from cdrl_baselines.d4pg import project
from cdrl_harness.api import make_spec

EXAMPLES = json.loads((TESTS / "data/contrast-examples.json").read_text())["examples"]
seeds = st.integers(0, 2**31)


def log_probabilities(seed, *shape, scale=1.0):
    return (scale * torch.randn(*shape, generator=torch.Generator().manual_seed(seed))).log_softmax(-1)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["name"])
def test_contrast_loss_matches_worked_values(example):
    inputs = [torch.tensor(example[name]).log() for name in ("query", "positives", "negatives")]
    assert cdrl.contrast_loss(*inputs).item() == pytest.approx(example["loss"], abs=1e-6)


@given(seeds, st.sampled_from([0.1, 1, 10]))
def test_divergence_matches_scipy(seed, scale):
    a, b = log_probabilities(seed, 2, 7, scale=scale)
    assert jensen_shannon(a, b).item() == pytest.approx(jensenshannon(a.exp(), b.exp()) ** 2, abs=1e-6)


@given(seeds, st.sampled_from([0, 1, 1e4]), st.booleans())
def test_contrast_loss_is_finite_bounded_and_reaches_only_the_query(seed, scale, exact_zeros):
    inputs = log_probabilities(seed, 5, 3, 6, scale=scale)
    inputs = (inputs.exp().log() if exact_zeros else inputs).requires_grad_()
    loss = cdrl.contrast_loss(inputs[0], inputs[1:2], inputs[2:])
    loss.backward()
    assert abs(loss.item()) <= 1 + 1e-6
    assert inputs.grad.isfinite().all()
    assert not inputs.grad[1:].any()


def test_identical_inputs_give_no_loss_and_no_gradient():
    query = torch.tensor([[1.0, 0, 0], [0.2, 0.3, 0.5]]).log().requires_grad_()
    loss = cdrl.contrast_loss(query, query[None], query[None])
    loss.backward()
    assert loss.item() == 0
    assert_close(query.grad, torch.zeros(2, 3))


def test_keys_without_their_first_dimension_are_refused():
    query = log_probabilities(0, 3, 4)
    with pytest.raises(ValueError, match=r"\[M or 1, B, D\]"):
        cdrl.contrast_loss(query, query, query)


def test_embedding_groups_are_disjoint_neighbours_and_even():
    averaging = Embedding(300, 40, "softmax").averaging
    assert ((averaging > 0).sum(1) == 1).all()
    assert set((averaging > 0).sum(0).tolist()) == {7, 8}
    assert (averaging.argmax(1).diff() >= 0).all()
    hidden = torch.rand(3, 300)
    assert_close(Embedding(300, 20, "softmax")(hidden), hidden.view(3, 20, 15).mean(2).log_softmax(1))


def test_a_tie_between_peers_goes_to_the_first():
    embed = Embedding(4, 2, "softmax")
    peers = [Pass(torch.tensor(losses), torch.rand(2, 4)) for losses in ([1.0, 2.0], [1.0, 0.0], [1.0, 0.0])]
    assert parallel_keys(embed, peers, None).best_peers.tolist() == [0, 1]


@given(seeds)
def test_projection_keeps_mass_and_the_mean_within_range(seed):
    atoms = torch.linspace(-5, 5, 11)
    probabilities = log_probabilities(seed, 3, 11).exp()
    returns = torch.tensor(np.random.default_rng(seed).uniform(-7, 7, (3, 11)), dtype=torch.float32)
    returns[0] = atoms  # exactly on the atoms, where floor and ceiling meet
    projected = project(probabilities, returns, atoms)
    assert_close(projected.sum(1), torch.ones(3))
    assert_close(projected @ atoms, (probabilities * returns.clamp(-5, 5)).sum(1))


def test_exploration_noise_is_ornstein_uhlenbeck_and_starts_afresh():
    agent = make_agent("ddpg")
    observation = np.zeros((1, 5), dtype=np.float32)
    noise = np.array([agent.explore(observation) - agent.act(observation) for _ in range(8000)])[:, 0, 0]
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.85, abs=0.02)
    assert noise.std() == pytest.approx(0.2 / math.sqrt(1 - 0.85**2), rel=0.06)
    agent.end_episode(0)
    assert not agent.noise.any()


@pytest.mark.parametrize(("method", "std"), [("td3", 0.1), ("ppo", 1.0)])
def test_gaussian_exploration_has_its_scale_and_no_memory(method, std):
    agent = make_agent(method)
    observation = np.zeros((1, 5), dtype=np.float32)
    noise = np.array([agent.explore(observation) - agent.act(observation) for _ in range(3000)])[:, 0, 0]
    assert noise.std() == pytest.approx(std, rel=0.05)
    assert abs(np.corrcoef(noise[1:], noise[:-1])[0, 1]) < 0.06


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")
def test_fast_products_match_torch_mm(monkeypatch):
    monkeypatch.setattr(kernels, "prefers_onednn", lambda: True)

    def products(a, b, bias):
        return (
            torch.mm(a, b),
            torch.mm(b.T, a.T),
            torch.mm(a[:, 3:], b[3:, 1:]),
            torch.addmm(bias, a, b).relu(),
            torch.addmm(bias, a, b, alpha=2, beta=3),
            torch.mm(a, b[:, :1]),
            torch.mm(a[:, :1], b[:1]),
        )

    inputs = torch.randn(64, 100), torch.randn(100, 90), torch.randn(90)
    fast = torch.compile(products, options={"post_grad_custom_post_pass": kernels.FastProducts()})
    with torch.profiler.profile() as profile:
        assert_close(fast(*inputs), products(*inputs), rtol=1e-4, atol=1e-4)
    assert any("_linear_pointwise" in event.name for event in profile.events())


DDPG_VALUES = {
    **{"hidden1": 400, "hidden2": 300, "actor_lr": 1e-3, "critic_lr": 1e-3, "batch_size": 128, "tau": 0.001},
    **{"replay_size": 50_000, "discount": 0.99, "warmup": 10_000, "random_warmup": False, "n_step": 1},
}
NOISE = {"noise": "ou", "noise_scale": 0.2, "noise_reversion": 0.15}
ON_POLICY = {"hidden1": 64, "hidden2": 64, "critic_lr": 1e-3, "discount": 0.99}


@pytest.mark.parametrize(
    ("method", "values"),
    [
        (
            "ddpg",
            DDPG_VALUES | NOISE | {"eval_every": 10_000, "eval_episodes": 10, "bootstrap_time_limit": True},
        ),
        (
            "combined",
            DDPG_VALUES | NOISE | {"beta": 0.5, "num_keys": 4, "embedding_size": 20, "embedding": "softmax"},
        ),
        ("d4pg", DDPG_VALUES | NOISE | {"n_step": 5, "atoms": 51, "value_min": -150, "value_max": 350}),
        ("td3", DDPG_VALUES | {"tau": 0.005, "random_warmup": True, "target_noise": 0.2, "noise_scale": 0.1}),
        ("sac", DDPG_VALUES | {"random_warmup": True, "temperature": 0.1, "learn_temperature": False}),
        (
            "a2c",
            ON_POLICY | {"actor_lr": 1e-5, "num_envs": 16, "rollout_length": 10, "batch_size": 32, "epochs": 1},
        ),
        (
            "ppo",
            ON_POLICY | {"actor_lr": 1e-4, "num_envs": 1, "rollout_length": 2048, "batch_size": 64, "epochs": 10},
        ),
    ],
)
def test_defaults_are_the_documented_ones(method, values):
    """Defaults are not hashed, so changing one also needs a new revision of the method."""
    recipe = make_spec(method, "Hopper", {}, seed=0, steps=1).recipe
    assert {key: recipe.settings[key] for key in values} == values
    assert recipe.revision == 1
