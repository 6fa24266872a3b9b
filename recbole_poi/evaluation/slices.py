"""Slices of the test targets: by kind of visit, of user and of place."""

from collections.abc import Iterator

import numpy as np

from recbole_poi.data.cases import Cases
from recbole_poi.data.indexed import SplitData
from recbole_poi.ops.indexing import slices

_POPULAR_SHARE = 0.2
_TARGETS_PER_BLOCK = 2048


def target_slices(data: SplitData, cases: Cases) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each slice's name, its definition, and which targets it holds."""
    case, place = cases.targets.nonzero()
    histories, counts = cases.histories, data.training.counts
    revisit = np.zeros(len(case), dtype=bool)
    for block in slices(len(case), _TARGETS_PER_BLOCK):
        target, rows = histories.take(case[block]).rows()
        revisit[block][target[histories.visits.place[rows] == place[block][target]]] = True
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
