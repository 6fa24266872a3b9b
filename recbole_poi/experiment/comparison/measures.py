"""What a comparison measures, from the ranks that each run keeps."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recbole_poi.artifacts.result import Result, read_ranks
from recbole_poi.data.cases import Cases
from recbole_poi.data.geo import distance_km
from recbole_poi.data.indexed import SplitData
from recbole_poi.evaluation.list_quality import list_values
from recbole_poi.evaluation.metrics import case_values, higher_is_better
from recbole_poi.evaluation.slices import target_slices
from recbole_poi.evaluation.statistics import MIN_USERS, Estimate, estimate, holm, paired_p_value

SLICE_CUT_OFF = 10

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
        by_seed: By metric and model, each seed's value. It also has the metrics of lists.
        lead: By metric, the largest corrected p-value of the best model against the others.
    """

    estimates: Estimates
    users: int
    slices: list[Slice]
    reach: dict[str, Reach]
    list_length: int
    target_distance_km: float | None
    by_seed: dict[str, dict[str, list[float]]]
    lead: dict[str, float | None]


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
        for ranks in (read_ranks(result.output) for result in results if result.output):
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
    for title, definition, inside in target_slices(data, cases):
        if inside.any():
            owner = np.unique(user[case[inside]], return_inverse=True)[1]
            sliced = np.transpose([[np.bincount(owner, hit[inside])] for hit in found])
            recall = estimate(list(runs), sliced, np.bincount(owner), against)
            first = {name: only for name, (only,) in recall.items()}
            slices.append(Slice(title, definition, int(inside.sum()), first))
    to_targets = _median(distance_km(origin[case], coordinates[place]))
    return Measures(
        estimates,
        int(user.max()) + 1,
        slices,
        reach,
        length,
        to_targets,
        *_for_print(runs, config, data, user),
    )


def _for_print(
    runs: Mapping[str, list[Result]], config: Any, data: SplitData, user: np.ndarray
) -> tuple[dict[str, dict[str, list[float]]], dict[str, float | None]]:
    by_seed: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    by_case: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for name, results in runs.items():
        for result in results:
            assert result.output
            ranks = read_ranks(result.output)
            of_lists = list_values(ranks, data.training.places)
            of_lists = {metric: own for metric, own in of_lists.items() if not np.isnan(own).all()}
            means = result.test | {
                metric: float(np.nanmean(own)) for metric, own in of_lists.items()
            }
            for metric, mean in means.items():
                by_seed[metric][name].append(mean)
            for metric, values in (case_values(ranks, config) | of_lists).items():
                by_case[metric][name].append(values)
    lead = {metric: _lead(own, user, metric) for metric, own in by_case.items()}
    return {metric: dict(own) for metric, own in by_seed.items()}, lead


def _lead(values: Mapping[str, list[np.ndarray]], user: np.ndarray, metric: str) -> float | None:
    """Return the largest p-value of the best model against another, on cases that all have."""
    means = np.array([np.mean(own, axis=0) for own in values.values()])
    is_known = ~np.isnan(means).any(axis=0)
    owner = np.unique(user[is_known], return_inverse=True)[1]
    if len(means) < 2 or owner.max(initial=0) + 1 < MIN_USERS:
        return None
    totals = [np.bincount(owner, own[is_known]) for own in means]
    best, *others = sorted(totals, key=np.sum, reverse=higher_is_better(metric))
    return float(holm(np.array([paired_p_value(best, other) for other in others])).max())


def _median(distances: np.ndarray) -> float | None:
    known = distances[~np.isnan(distances)]
    return float(np.median(known)) if len(known) else None
