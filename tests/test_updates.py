"""Whole updates against tests/reference.py. The contrast is too weak for a learning curve to show a slip."""

import itertools

import pytest
import torch
from helpers import CONTRASTIVE, METHODS, make_agent, modules_of, random_batch
from reference import reference_for
from torch.testing import assert_close

from cdrl_harness.tasks import PAPER_TASKS

CASES = [
    *[(method, {}) for method in METHODS if method not in ("a2c", "ppo", "td3")],
    ("td3", {"target_noise": 0.6}),  # large enough to meet both clips
    ("a2c", {"num_envs": 3, "epochs": 1}),
    ("ppo", {"rollout_length": 20, "actor_lr": 0.05}),  # fast enough to meet the clip
    ("sac", {"learn_temperature": True}),
    ("d4pg", {"value_min": -3, "value_max": 2}),  # narrow enough that returns fall outside
    ("combined", {"embedding": "l1", "num_keys": 3}),
    ("combined", {"embedding": "standardised", "ranker": "random"}),
]


def unsettled(method, **settings):
    """An agent in float64 whose targets differ from its networks, as they do once it has trained."""
    agent = make_agent(method, **{"actor_lr": 0.01, "critic_lr": 0.02} | settings)
    generator = torch.Generator().manual_seed(1)
    for name, module in modules_of(agent):
        module.double()
        if "optimiser" not in name:
            for weight in module.parameters():
                weight.data += 0.2 * torch.randn(weight.shape, generator=generator)
    if method == "sac":
        agent.log_temperature.data = agent.log_temperature.data.double()
    return agent


@pytest.mark.parametrize(("method", "settings"), CASES)
def test_update_follows_the_equations(method, settings):
    agent = unsettled(method, **settings)
    reference = reference_for(method, agent)
    for seed in range(4):
        batch = random_batch(agent, seed, torch.float64)
        agent.update(batch)
        reference.update(batch)

    pairs = [(getattr(agent, name), net) for name, net in reference.nets.items()]
    for side in "peer_actors", "peer_critics":
        pairs += zip(getattr(agent, side, []), getattr(reference, side, []), strict=True)
    for module, net in pairs:
        assert_close(dict(module.named_parameters()), dict(net), rtol=0, atol=2e-7)
    # Adam's step hides a gradient's scale; its running mean does not.
    for side in "actor", "critic":
        net = reference.nets[side]
        expected = [net.adam.state[weight]["exp_avg"] for weight in net.values()]
        assert_close(list(getattr(agent, f"{side}_optimiser").means), expected, rtol=1e-5, atol=2e-7)
    if method == "sac":
        assert agent.log_temperature.item() == pytest.approx(reference.log_alpha.item(), abs=1e-7)
    if method == "ppo":
        assert reference.clipped


@pytest.mark.parametrize("method", CONTRASTIVE)
def test_no_gradient_can_reach_a_key(method):
    agent = make_agent(method)
    batch = random_batch(agent, 0)
    keys = agent.actor_keys(batch) + agent.critic_keys(batch)
    assert keys
    assert not any(k.positives.requires_grad or k.negatives.requires_grad for k in keys)


def test_diagnostics_follow_their_definition():
    agent = unsettled("combined")
    reference = reference_for("combined", agent)
    batch = random_batch(agent, 0, torch.float64)
    metrics = agent.diagnose(batch)

    def norm(loss, net):
        gradients = torch.autograd.grad(loss, list(net.values()), materialize_grads=True)
        return torch.cat([gradient.flatten() for gradient in gradients]).norm().item()

    pairs = reference.pairs(batch)
    for side, main in ("actor", reference.policy_loss), ("critic", reference.td_loss):
        net = reference.nets[side]
        expected = norm(reference.term(side, batch, pairs), net) / norm(main(net, batch), net)
        assert metrics[f"{side}_gradient_ratio"].item() == pytest.approx(expected, rel=1e-5)
    winners = [
        max(range(4), key=lambda m: reference.critic.q(s, reference.peer_actors[m].pi(s)).item())
        for s in batch.recent.observations[-8:]
    ]
    assert [metrics[f"actor_peer{m}_best"] for m in range(4)] == [winners.count(m) / 8 for m in range(4)]


def assert_compiled_matches_eager(method, shapes, **settings):
    eager, compiled = (make_agent(method, shapes, compile=flag, **settings) for flag in (False, True))
    for seed in range(2):
        batch = random_batch(eager, seed)
        assert_close(compiled.update(batch), eager.update(batch), rtol=1e-3, atol=1e-4)
    for (name, ours), (_, theirs) in zip(modules_of(compiled), modules_of(eager), strict=True):
        for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
            # In the mean: Adam turns the rounding of a gradient near zero into a whole step.
            assert (a - b).abs().mean() <= 5e-3 * b.abs().mean() + 1e-7, name
    moved = compiled.actor.second.weight - make_agent(method, shapes, **settings).actor.second.weight
    assert moved.abs().max() > 0


# Large enough for the fast kernels.
WIDE = {"hidden1": 100, "hidden2": 90, "batch_size": 64}
# A contrast strong enough that losing it would show.
LOUD = {"beta": 50, "embedding": "standardised"}


@pytest.mark.parametrize(
    ("method", "shapes", "settings"),
    [
        ("combined", (7, 3), {"num_keys": 2, "warmup": 128, "replay_size": 128, "ranker": "random"} | LOUD),
        ("ddpg", (5, 1), {}),
        ("d4pg", (7, 3), {}),
        ("td3", (7, 3), {}),
        ("sac", (5, 1), {"learn_temperature": True}),
        ("ppo", (7, 3), {"rollout_length": 128}),
        ("a2c", (5, 1), {"rollout_length": 8}),
    ],
)
def test_compiled_and_eager_updates_agree(method, shapes, settings):
    assert_compiled_matches_eager(method, shapes, **WIDE, **settings)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "task"), list(itertools.product(METHODS, PAPER_TASKS)))
def test_compiled_and_eager_agree_at_the_papers_sizes(method, task):
    """The compiler writes different code for each shape."""
    settings = type(make_agent(method).settings)
    defaults = settings(**settings.task_defaults(task)).model_dump(exclude={"compile"})
    defaults |= {"beta": 1000} if method in CONTRASTIVE else {}
    assert_compiled_matches_eager(method, PAPER_TASKS[task][2:4], **defaults)


def test_bfloat16_changes_the_products_and_not_the_weights():
    exact, rough = (make_agent("ddpg", precision=precision) for precision in ("float32", "bfloat16"))
    batch = random_batch(exact, 0)
    losses = [agent.update(batch)["critic_loss"].item() for agent in (exact, rough)]
    assert losses[0] != losses[1]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)
    assert {weight.dtype for weight in rough.critic.parameters()} == {torch.float32}
