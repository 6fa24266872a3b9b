"""What a comparison measures, from the ranks that each run keeps."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from recbole.evaluator.base_metric import TopkMetric
from recbole.evaluator.register import metrics_dict

from recbole_poi.data.cases import Cases
from recbole_poi.data.geo import distance_km
from recbole_poi.data.indexed import SplitData
from recbole_poi.experiment.comparison.statistics import Estimate, estimate
from recbole_poi.experiment.result import Result
from recbole_poi.experiment.run_folder import read_ranks
from recbole_poi.host.collector import Ranks
from recbole_poi.host.config import UNCUT_MRR

SLICE_CUT_OFF = 10
_POPULAR_SHARE = 0.2

Estimates = dict[str, dict[str, Estimate]]


@dataclass(frozen=True)
class Slice:
    """Some of the test targets, and the share of them that each model ranks in its top ten."""

    name: str
    definition: str
    targets: int
    recall: dict[str, Estimate]


@dataclass(frozen=True)
class Reach:
    """How a model's top places are spread.

    Attributes:
        coverage: The share of the catalogue that is in anyone's list.
        distance_km: The median distance to them from the user's last check-in, if it is known.
    """

    coverage: float
    distance_km: float | None


@dataclass(frozen=True)
class Measures:
    """All that the report shows of the test cases.

    Attributes:
        estimates: By model, then by metric.
        users: How many users have a test case.
        slices: Those that hold any target.
        reach: By model.
        list_length: How many places of each list `reach` looks at.
        target_distance_km: The median distance to the places that users did go to.
    """

    estimates: Estimates
    users: int
    slices: list[Slice]
    reach: dict[str, Reach]
    list_length: int
    target_distance_km: float | None


def case_values(ranks: Ranks, config: Any) -> dict[str, np.ndarray]:
    """Return each case's value of every metric that is a mean over cases, by RecBole's formulas."""
    hits = ranks.hits(max(config["topk"]))
    values: dict[str, np.ndarray] = {}
    for name in map(str.lower, config["metrics"]):
        if issubclass(metrics_dict[name], TopkMetric):
            formula = metrics_dict[name](config).metric_info
            inputs = hits[:, :-1].astype(bool), hits[:, -1]
            every = formula(*inputs[: len(inspect.signature(formula).parameters)])
            values |= {f"{name}@{cut_off}": every[:, cut_off - 1] for cut_off in config["topk"]}
    if config["task"] == "next":
        values[UNCUT_MRR] = ranks.reciprocal_ranks()
    return values


def measure(
    runs: Mapping[str, list[Result]],
    config: Any,
    data: SplitData,
    cases: Cases,
    against: str | None,
) -> Measures:
    """Measure the runs of each model. A model's seeds are averaged within each user."""
    user = np.unique(cases.histories.user, return_inverse=True)[1]
    case, place = cases.targets.nonzero()
    coordinates = data.training.places.coordinates
    origin = coordinates[cases.histories.visits.place[cases.histories.stop - 1]]
    if not data.training.in_order:  # No check-in is known to be a user's last.
        origin = np.full_like(origin, np.nan)
    length = min(SLICE_CUT_OFF, max(config["topk"]))
    totals, found, reach, metrics = [], [], {}, []
    for name, results in runs.items():
        sums, hits, spreads = [], [], []
        for ranks in (read_ranks(result.output) for result in results):
            values = case_values(ranks, config)
            metrics = list(values)
            sums.append([np.bincount(user, column) for column in values.values()])
            hits.append(ranks.rank <= SLICE_CUT_OFF)
            top = ranks.top[:, :length]
            coverage = np.count_nonzero(np.unique(top)) / (len(coordinates) - 1)
            spreads.append((coverage, _median(distance_km(origin[:, None], coordinates[top]))))
        totals.append(np.mean(sums, axis=0).reshape(len(metrics), user.max() + 1))
        found.append(np.mean(hits, axis=0))
        coverage, apart = np.mean(np.array(spreads, dtype=float), axis=0).tolist()
        reach[name] = Reach(coverage, None if np.isnan(apart) else apart)

    tested = estimate(list(runs), np.transpose(totals), np.bincount(user), against)
    estimates = {}
    for name, results in runs.items():
        own = dict(zip(metrics, tested[name], strict=True))
        plain = {m: Estimate(float(np.mean([r.test[m] for r in results]))) for m in results[0].test}
        estimates[name] = plain | own
    slices = []
    for title, definition, inside in _slices(data, cases):
        if inside.any():
            owner = np.unique(user[case[inside]], return_inverse=True)[1]
            sliced = np.transpose([[np.bincount(owner, hit[inside])] for hit in found])
            recall = estimate(list(runs), sliced, np.bincount(owner), against)
            first = {name: only for name, (only,) in recall.items()}
            slices.append(Slice(title, definition, int(inside.sum()), first))
    to_targets = _median(distance_km(origin[case], coordinates[place]))
    return Measures(estimates, int(user.max()) + 1, slices, reach, length, to_targets)


def _slices(data: SplitData, cases: Cases) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each slice's name, its definition, and which targets it holds."""
    case, place = cases.targets.nonzero()
    histories, counts = cases.histories, data.training.counts
    visits, n_places = histories.visits, counts.shape[1]
    pairs, first_row = np.unique(visits.user * n_places + visits.place, return_index=True)
    wanted = histories.user[case] * n_places + place
    at = np.minimum(np.searchsorted(pairs, wanted), len(pairs) - 1)
    revisit = (pairs[at] == wanted) & (first_row[at] < histories.stop[case])
    yield "Revisits", "the user has been there", revisit
    yield "New places", "the user has not", ~revisit

    activity = counts.sum(axis=1)
    median = int(np.median(activity[np.unique(histories.user)]))
    light = activity[histories.user[case]] <= median
    yield "Light users", f"up to {median:,} training check-ins", light
    yield "Heavy users", f"over {median:,}", ~light

    popularity = counts.sum(axis=0)
    bound = int(np.quantile(popularity[1:], 1 - _POPULAR_SHARE))
    yield "Popular places", f"over {bound:,} training check-ins", popularity[place] > bound
    yield "Rare places", f"up to {bound:,}", popularity[place] <= bound


def _median(distances: np.ndarray) -> float | None:
    known = distances[~np.isnan(distances)]
    return float(np.median(known)) if len(known) else None
