"""Intervals and paired tests. The unit is the user, since one user's cases are not independent."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

RESAMPLES = 2000
SIGNIFICANCE = 0.05
MIN_USERS = 10  # Fewer give no interval and no test.
_SEED = 0
_ROUNDING = 1e-12
_DRAWS_PER_BLOCK = 1 << 22


@dataclass(frozen=True)
class Estimate:
    """A metric of one model, averaged over its seeds.

    Attributes:
        mean: Its value.
        low: The lower end of its 95% interval; None where the cases cannot give one: the metric
            has no value per case, the users are too few, or they all have the same value.
        high: The upper end.
        against: The model that it was tested against; None for that model itself.
        difference: Its value minus that model's, and the two ends of that difference's interval.
        p_value: The paired test's, corrected for the number of models tested. None with too few
            users.
    """

    mean: float
    low: float | None = None
    high: float | None = None
    against: str | None = None
    difference: tuple[float, float | None, float | None] | None = None
    p_value: float | None = None

    @property
    def significant(self) -> bool:
        """Whether it differs from the model that it was tested against."""
        return self.p_value is not None and self.p_value < SIGNIFICANCE


def resampled_means(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Draw users with replacement, and return the `[resamples, columns]` means over their cases.

    Args:
        totals: `[users, columns]`, each user's sum over their cases.
        counts: How many cases each user has.
    """
    rng, n_users, means = np.random.default_rng(_SEED), len(counts), []
    size = max(1, _DRAWS_PER_BLOCK // n_users)
    for start in range(0, RESAMPLES, size):
        drawn = rng.integers(n_users, size=(min(size, RESAMPLES - start), n_users))
        times = np.stack([np.bincount(row, minlength=n_users) for row in drawn]).astype(float)
        means.append(times @ totals / (times @ counts)[:, None])
    return np.vstack(means)


def paired_p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Return the two-sided paired t-test of two models' totals per user."""
    gaps = first - second
    if np.allclose(gaps, 0, atol=_ROUNDING):
        return 1.0
    if np.ptp(gaps) < _ROUNDING:  # With no spread the t-test is undefined. This is the sign test.
        return 2 * 0.5 ** len(gaps)
    return float(stats.ttest_rel(first, second).pvalue)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Correct p-values so that the chance of any false finding among them stays at the level."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(raised, 1)[np.argsort(order)]


def estimate(
    names: list[str], totals: np.ndarray, counts: np.ndarray, against: str | None = None
) -> dict[str, list[Estimate]]:
    """Return each model's metrics with intervals, each tested against the best or a named model.

    Args:
        names: The models.
        totals: `[users, metrics, models]`, each user's sum over their cases.
        counts: How many cases each user has; at least one.
        against: One of the names.
    """
    if not totals.size:  # No metric has a value for each case.
        return {name: [] for name in names}
    means = totals.sum(axis=0) / counts.sum()
    if len(counts) < MIN_USERS:
        columns = zip(names, means.T.tolist(), strict=True)
        return {name: [Estimate(mean) for mean in column] for name, column in columns}
    drawn = resampled_means(totals.reshape(len(counts), -1), counts).reshape(-1, *means.shape)
    estimates: dict[str, list[Estimate]] = {name: [] for name in names}
    for metric, row in enumerate(means):
        base = names.index(against) if against else int(row.argmax())
        others = [model for model in range(len(names)) if model != base]
        raw = [paired_p_value(totals[:, metric, m], totals[:, metric, base]) for m in others]
        corrected = dict(zip(others, holm(np.array(raw)).tolist(), strict=True))
        for model, name in enumerate(names):
            own = drawn[:, metric, model]
            test: tuple = ()
            if model != base:
                gap = float(row[model] - row[base]), *_interval(own - drawn[:, metric, base])
                test = names[base], gap, corrected[model]
            estimates[name].append(Estimate(float(row[model]), *_interval(own), *test))
    return estimates


def _interval(means: np.ndarray) -> tuple[float, float] | tuple[None, None]:
    low, high = np.quantile(means, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]).tolist()
    return (low, high) if high - low > _ROUNDING else (None, None)
