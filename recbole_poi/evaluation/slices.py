"""Slices of the test targets: by kind of visit, of user and of place."""

from collections.abc import Iterator

import numpy as np

from recbole_poi.data.cases import Cases
from recbole_poi.data.indexed import SplitData

_POPULAR_SHARE = 0.2


def target_slices(data: SplitData, cases: Cases) -> Iterator[tuple[str, str, np.ndarray]]:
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
