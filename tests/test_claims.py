"""Verdicts on made-up logs with a known truth."""

from pathlib import Path

import numpy as np
import pytest
from made_up import write_run

from cdrl_harness.planning import load_study
from cdrl_harness.reporting.claims import judge
from cdrl_harness.reporting.results import Results

NOISE = np.array([-1.0, -0.5, 0, 0.5, 1])


def two_methods(comparison, seeds=5, envs="Ant", methods="combined, ddpg"):
    Path("two.yaml").write_text(
        f"steps: 100000\nseeds: {seeds}\nenvs: {envs}\nmethods: {methods}\nsettings: {{eval_episodes: 1}}\n"
        f"claims:\n  c: {{text: It is so., comparisons: {{methods: combined, than: ddpg, {comparison}}}}}\n"
    )
    return load_study("two.yaml")


def verdict(study, score, extras=lambda cell, seed: {}):
    for cell, spec in study.specs():
        if (value := score(cell, spec.seed)) is not None:
            write_run(spec, np.broadcast_to(value, 11), **extras(cell, spec.seed))
    return judge(Results(study))[0].iloc[0]


@pytest.mark.parametrize(
    ("comparison", "shift", "spread", "expected"),
    [
        ("test: greater", 500, 20, "supported"),
        ("test: greater", -500, 20, "contradicted"),
        ("test: greater", 5, 20, "undecided"),
        # The margin is 5% of Ant's scale: 53.
        ("test: equivalent, margin: 0.05", 5, 20, "supported"),
        ("test: equivalent, margin: 0.05", 0, 400, "undecided"),
        ("test: equivalent, margin: 0.05", 500, 20, "contradicted"),
        ("test: equivalent, margin: 0.05", -500, 20, "contradicted"),
        ("test: spread, margin: 1.5", 0, 1, "supported"),
        ("test: spread, margin: 1.5", 0, 20, "undecided"),
        ("test: spread, margin: 1.5", 0, 400, "contradicted"),
    ],
)
def test_planted_effects(comparison, shift, spread, expected):
    def score(cell, seed):
        return shift + spread * NOISE[seed] if cell.method == "combined" else 20 * NOISE[seed]

    row = verdict(two_methods(comparison), score)
    assert row.verdict == expected
    assert row.scope == "at 100,000 steps (5% of the paper's), 5 seeds, with changed settings"
    assert row.low < row.effect < row.high
    assert row.effect == pytest.approx(spread / 20 if "spread" in comparison else shift)


def test_one_seed_decides_nothing():
    row = verdict(two_methods("", seeds=1), lambda cell, seed: 1e6 * (cell.method == "combined"))
    assert (row.verdict, row.effect) == ("undecided", 1e6)


def test_fastest_is_judged_on_the_whole_curve():
    def score(cell, seed):
        return np.minimum(np.arange(11) * (500 if cell.method == "combined" else 100), 900) + 10 * NOISE[seed]

    assert verdict(two_methods("metric: mean"), score).verdict == "supported"
    assert verdict(two_methods("metric: final"), score).verdict == "undecided"


@pytest.mark.parametrize(
    ("hopper", "expected"),
    [(500, "supported"), (0, "undecided"), (None, "undecided"), (-500, "contradicted")],
)
def test_every_comparison_must_hold_and_one_reversal_is_enough(hopper, expected):
    def score(cell, seed):
        shift = (500 if cell.env == "Ant" else hopper) if cell.method == "combined" else 0
        return None if shift is None else shift + NOISE[seed]

    assert verdict(two_methods("", envs="Ant, Hopper"), score).verdict == expected


def test_a_method_that_was_never_updated_tests_nothing():
    two_methods("")
    study = load_study("two.yaml", {"warmup": 100_000})
    assert verdict(study, lambda cell, seed: 500 * (cell.method == "combined") + seed).verdict == "not tested"


def test_unfinished_runs_test_nothing():
    study = two_methods("")
    for cell, spec in study.specs():
        write_run(spec, [500 * (cell.method == "combined") + spec.seed] * 5, status="running", step=40_000)
    assert judge(Results(study))[0].iloc[0].verdict == "not tested"


@pytest.mark.parametrize(
    ("comparison", "ratio", "cpu", "expected"),
    [
        ("test: cost_similar, margin: 1.5", 1.2, "A", "supported"),
        ("test: cost_similar, margin: 1.5", 3, "A", "contradicted"),
        ("test: cost_greater", 3, "A", "supported"),
        ("test: cost_greater", 3, "B", "not tested"),
    ],
)
def test_cost_is_compared_on_one_kind_of_processor(comparison, ratio, cpu, expected):
    def extras(cell, seed):
        ours = cell.method == "combined"
        return {"ms_a_step": (ratio if ours else 1) * (1 + NOISE[seed] / 50), "cpu": cpu if ours else "A"}

    assert verdict(two_methods(comparison), lambda cell, seed: 0, extras).verdict == expected


def test_a_cost_verdict_counts_only_the_runs_that_it_compares():
    def extras(cell, seed):
        return {"ms_a_step": 1 + NOISE[seed] / 50, "cpu": "B" if (cell.method, seed) == ("ddpg", 0) else "A"}

    assert verdict(two_methods("test: cost_greater"), lambda cell, seed: 0, extras).n == 4


@pytest.mark.parametrize(("end", "expected"), [(0.001, "supported"), (0.9, "contradicted")])
def test_the_contrast_loss_must_fall_to_a_tenth(end, expected):
    def extras(cell, seed):
        return {"contrast": np.geomspace(1, end * (1 + NOISE[seed] / 5), 100)}

    study = two_methods("test: contrast_vanishes, margin: 0.1")
    assert verdict(study, lambda cell, seed: 0, extras).verdict == expected


@pytest.mark.parametrize("envs", ["Ant", "Ant, Hopper, Walker2D"])
def test_identical_methods_get_false_verdicts_at_most_five_times_in_a_hundred(envs):
    study = two_methods("", seeds=3, envs=envs)
    verdict(study, lambda cell, seed: 0)
    results, rng = Results(study), np.random.default_rng(0)
    false = 0
    for _ in range(600):
        for cell in results.cells.values():
            cell.curves[:] = rng.normal(size=(3, 1))
        false += judge(results)[0].iloc[0].verdict != "undecided"
    assert 0 < false <= 30
