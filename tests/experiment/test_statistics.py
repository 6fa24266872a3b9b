import numpy as np
import pytest
from scipy import stats

from recbole_poi.evaluation.statistics import RESAMPLES, estimate, holm


@pytest.fixture
def worked():
    """Hits of three models for 200 users who have 1 to 9 cases each."""
    rng = np.random.default_rng(3)
    counts, ease = rng.integers(1, 10, 200), rng.uniform(0.2, 1, 200)
    totals = rng.binomial(counts[:, None], ease[:, None] * [0.40, 0.52, 0.49])
    return totals.astype(float), counts


def scipy_interval(totals, counts):
    def mean(totals, counts, axis):
        return totals.sum(axis) / counts.sum(axis)

    options = {"n_resamples": RESAMPLES, "paired": True, "method": "percentile"}
    found = stats.bootstrap((totals, counts), mean, rng=np.random.default_rng(0), **options)
    return pytest.approx(tuple(found.confidence_interval), abs=1e-12)


def test_intervals_and_tests_agree_with_scipy(worked):
    totals, counts = worked
    (a,), (b,), (c,) = estimate(["a", "b", "c"], totals[:, None], counts).values()
    assert a.mean == pytest.approx(totals[:, 0].sum() / counts.sum())
    assert (a.low, a.high) == scipy_interval(totals[:, 0], counts)
    assert a.difference[1:] == scipy_interval(totals[:, 0] - totals[:, 1], counts)
    assert (a.against, b.against, b.p_value) == ("b", None, None)
    assert a.p_value == pytest.approx(2 * stats.ttest_rel(totals[:, 0], totals[:, 1]).pvalue)
    assert c.p_value == pytest.approx(stats.ttest_rel(totals[:, 2], totals[:, 1]).pvalue)
    assert a.significant and not c.significant


def test_holm():
    corrected = holm(np.array([0.04, 0.01, 0.03, 0.6, 0.7]))
    np.testing.assert_allclose(corrected, [0.12, 0.05, 0.12, 1, 1])


def test_a_model_does_not_differ_from_itself(worked):
    totals, counts = worked
    (again,) = estimate(["a", "again"], totals[:, None, [0, 0]], counts)["again"]
    assert again.p_value == 1
    assert again.difference == (0, None, None)


def test_repeating_each_users_cases_adds_no_certainty(worked):
    totals, counts = worked
    once, often = (estimate(list("abc"), n * totals[:, None], n * counts)["a"][0] for n in (1, 50))
    assert (often.low, often.p_value) == pytest.approx((once.low, once.p_value))


@pytest.mark.parametrize("users", [1, 2, 9])
def test_too_few_users_get_no_test_and_no_interval(users):
    (worse,) = estimate(["a", "b"], np.tile([0.0, 3.0], (users, 1, 1)), np.full(users, 3))["a"]
    assert (worse.mean, worse.low, worse.p_value, worse.significant) == (0, None, None, False)


def test_users_who_all_differ_alike_give_the_sign_test_and_no_interval_of_no_width():
    (worse,) = estimate(["a", "b"], np.tile([0.0, 1.0], (12, 1, 1)), np.ones(12))["a"]
    assert worse.p_value == pytest.approx(stats.binomtest(0, 12).pvalue)
    assert (worse.low, worse.high) == (None, None)
