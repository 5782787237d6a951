"""device=cuda. These skip on a machine without a GPU."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ENVIRONMENT, METHODS, as_options, cdrl, make_agent, outcome, random_batch, record, tiny, train_tiny
from torch.testing import assert_close
from torch.utils._pytree import tree_map_only

from cdrl_harness import load_policy
from cdrl_harness.training import process

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("method", METHODS)
def test_a_captured_update_agrees_with_an_eager_one_on_the_cpu(method):
    from torch._dynamo.utils import counters

    counters.clear()
    on_cpu = make_agent(method)
    with process.numerics(1, "cuda"):
        with torch.device("cuda"):
            on_gpu = make_agent(method, device="cuda", compile=True)
        results = []
        for seed in range(8):  # a graph warms up, is recorded, and only then replays
            batch = random_batch(on_cpu, seed)
            results.append((on_gpu.update(tree_map_only(torch.Tensor, torch.Tensor.cuda, batch)), on_cpu.update(batch)))
    assert_close(*zip(*results, strict=True), rtol=1e-3, atol=1e-4, check_device=False)
    assert_close(on_gpu.actor.state_dict(), on_cpu.actor.state_dict(), rtol=0, atol=1e-4, check_device=False)
    assert not counters["inductor"]["cudagraph_skips"]


@pytest.mark.parametrize("method", [*METHODS, "toy_agents:Untidy"])
def test_a_run_resumes_exactly_with_its_kernels_compiled_anew(method):
    settings = tiny(method, device="cuda", compile=True)
    real_sizes = {"hidden1": 400, "hidden2": 300, "batch_size": 128, "warmup": 512, "replay_size": 600, "atoms": 51}
    settings |= {key: size for key, size in real_sizes.items() if key in settings}
    for out, steps, cache in ("resumed", 651, "first"), ("resumed", 800, "first"), ("whole", 800, "second"):
        environment = ENVIRONMENT | {"TORCHINDUCTOR_CACHE_DIR": str(Path(cache).resolve())}
        cdrl("train", method, "Hopper", "--steps", steps, "--out", out, *as_options(settings), env=environment)
    assert record("resumed")["resumed_at"] == [651]
    assert outcome("resumed") == outcome("whole")


def test_a_policy_from_a_gpu_acts_on_the_cpu():
    observations = np.random.default_rng(0).normal(size=(5, 15))
    on_gpu, on_cpu = (load_policy(train_tiny("ddpg", device, steps=45, device=device)) for device in ("cuda", "cpu"))
    assert on_gpu(observations) == pytest.approx(on_cpu(observations), abs=1e-4)
