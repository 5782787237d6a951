"""Measure a uniform random policy on the six tasks: the zero of the scale that scores are aggregated on.

python benchmarks/random_policy.py
"""

import numpy as np

from cdrl_harness import layout
from cdrl_harness.tasks import PAPER_TASKS
from cdrl_harness.training.environments import Environment
from cdrl_harness.training.evaluation import play

EPISODES = 100


def mean_return(name: str) -> float:
    rng, environment = np.random.default_rng(0), Environment(name)

    def act(observations: np.ndarray) -> np.ndarray:
        return rng.uniform(-1, 1, (len(observations), environment.action_size)).astype(np.float32)

    return float(np.mean([total for total, _ in play(act, [environment], list(range(EPISODES)))]))


if __name__ == "__main__":
    header = f"# A uniform random policy's mean over {EPISODES} episodes, from benchmarks/random_policy.py.\n"
    rows = "".join(f"{name},{mean_return(name):.2f}\n" for name in PAPER_TASKS)
    (layout.DATA / "random-policy.csv").write_text(f"{header}env,return\n{rows}")
    print(rows)
