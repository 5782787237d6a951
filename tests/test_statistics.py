import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cdrl_harness.reporting import aggregates, statistics


def test_the_t_interval_by_hand():
    assert statistics.half_width(np.array([1.0, 2, 3])) == pytest.approx(4.302653 / 3**0.5)
    assert np.isnan(statistics.half_width(np.array([1.0])))


@given(st.integers(0, 10**6), st.integers(2, 9), st.integers(2, 9))
def test_welch_matches_scipy(seed, n, m):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(1, 3, n), rng.normal(0, 1, m)
    ours, theirs = statistics.difference(a, b), stats.ttest_ind(a, b, equal_var=False)
    assert 2 * min(ours.p_above(0), ours.p_below(0)) == pytest.approx(theirs.pvalue)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()))


def test_the_spread_ratio_against_a_table_of_f():
    a = np.array([-2.0, -1, 0, 1, 2])
    estimate = statistics.log_spread_ratio(2 * a, a)  # F(4, 4) has 2.5% above 9.6045
    assert np.exp(estimate[:3]) == pytest.approx([2, 2 / 9.6045**0.5, 2 * 9.6045**0.5], rel=1e-4)
    assert estimate.p_above(estimate.low) == pytest.approx(0.025)


def test_holm_by_hand():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert statistics.holm([0.01], family_size=8) == pytest.approx([0.08])


@pytest.mark.parametrize(("effect", "seeds"), [(0.5, 64), (0.8, 26), (1.0, 17)])
def test_seeds_needed_match_cohens_tables(effect, seeds):
    unit_spread = np.array([-1.0, 0, 1])
    assert statistics.seeds_needed(statistics.difference(unit_spread, unit_spread), effect, 0.05) == seeds


def test_bold_marks_the_best_and_those_that_cannot_be_told_from_it():
    noise = np.array([-1.0, 0, 1])
    assert statistics.best_and_peers([noise, noise + 20, noise + 19.5, noise + 20]) == [
        False,
        True,
        True,
        True,
    ]
    assert statistics.best_and_peers([np.array([1.0]), np.array([99.0])]) == [True, True]
    assert statistics.best_and_peers([np.zeros(3), np.zeros(3), np.zeros(3) - 1]) == [True, True, False]


def test_aggregates_by_hand():
    x = [np.array([0.0, 1, 2, 100]), np.array([3.0, 4, 5, -50])]
    y = [np.array([1.0, 1]), np.array([-99.0, 4.5])]
    assert aggregates.interquartile_mean(x)[0] == (1 + 2 + 3 + 4) / 4
    assert aggregates.probability_of_improvement(x, y)[0] == (5 / 8 + 5 / 8) / 2
    assert aggregates.performance_profile(x, np.array([-99, 1, 4, 100]))[0].tolist() == [1, 5 / 8, 2 / 8, 0]
    assert aggregates.interquartile_mean(x) == aggregates.interquartile_mean(x)
    assert np.isnan(aggregates.interquartile_mean([np.array([1.0]), x[0]])[1])


def test_the_bootstrap_resamples_within_each_environment():
    assert aggregates.interquartile_mean([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize("n", [3, 5])
def test_t_intervals_cover_95_percent(n):
    scores = np.random.default_rng(0).normal(size=(n, 20_000))
    assert np.mean(np.abs(scores.mean(0)) < statistics.half_width(scores)) == pytest.approx(0.95, abs=0.005)


def coverage(runs, trials=200):
    rng, means = np.random.default_rng(runs), np.array([-1, -0.3, 0.3, 1])[:, None]
    covered = []
    for _ in range(trials):
        x, y = list(rng.normal(means, 1, (4, runs))), list(rng.normal(means - 0.5, 1, (4, runs)))
        found = [
            (0, aggregates.interquartile_mean(x, 400)),
            (stats.norm.cdf(0.5 / 2**0.5), aggregates.probability_of_improvement(x, y, 400)),
            (0.5, np.ravel(aggregates.performance_profile(x, np.zeros(1), 400))),
        ]
        covered.append([low <= truth <= high for truth, (_, low, high) in found])
    return np.mean(covered, 0)


def test_bootstrap_intervals_cover_well_with_enough_runs_and_not_with_three():
    assert all(0.9 <= share <= 0.99 for share in coverage(aggregates.ENOUGH_RUNS))
    assert coverage(3).min() < 0.9  # which is why the report says so
