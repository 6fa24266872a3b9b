"""`covisits`: the visitors that a candidate shares with each one of the user's places."""

from typing import NamedTuple

import numpy as np

from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import MAX_SAMPLED, InteractionIndex, sample_visitors
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.features.neighbours import explain_shared_visitors
from recbole_poi.models.locus.queries import QueryBatch, Weighting, column_numbers

_SHRINKAGE = 3  # Added to each place's visitors, so that one shared visitor proves little.
_USUAL_PLACES = 25  # A visitor with more places than this counts for less in a cosine.
_COLUMNS = [
    *("highest_cosine", "second_cosine", "squared_cosines"),
    *("highest_share_going", "highest_share_coming", "sharing_one", "sharing_two"),
]
Column = column_numbers(_COLUMNS)
_N_COLUMNS = len(_COLUMNS)


class Covisits(FeatureGroup):
    """Item-based collaborative filtering, with the asking user's own rows left out.

    `crowd` adds up over the history, so it cannot tell one close tie from many loose ones. Close
    ties are mostly between nearby places, so this adds nothing to exact positions.
    """

    name = "covisits"
    default_tasks = (DISCOVER,)
    from_visits = True
    columns = _COLUMNS
    explain = staticmethod(explain_shared_visitors)

    def available(self) -> bool:
        return not self.city.has_exact_positions

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        queries, city = inputs.queries, self.city
        n_links = 1 + queries.recent_places.shape[1] * MAX_SAMPLED
        lists = _PlacesOfUsers(city.zeros_by_user(np.int32), *np.empty((2, n_links), np.int32))
        features = _covisit_features(queries, candidates, inputs.pool.visitors, city.index, lists)
        return np.log(1 + 300 * features)


class _PlacesOfUsers(NamedTuple):
    """For each other user, a linked list of the recent places that they have been to.

    Attributes:
        head: Each user's first link, or 0 for none.
        slot: Each link's place, by its position among the recent places.
        following: The link after it, or 0.
    """

    head: np.ndarray
    slot: np.ndarray
    following: np.ndarray


@jit
def _covisit_features(
    queries: QueryBatch,
    candidates: np.ndarray,
    n_visitors: np.ndarray,
    index: InteractionIndex,
    lists: _PlacesOfUsers,
) -> np.ndarray:
    features = np.zeros((*candidates.shape, _N_COLUMNS), dtype=np.float32)
    for query, asker in enumerate(queries.user):
        recent = queries.recent_places[query]
        recent = recent[recent > 0]
        weights = queries.weights[query, :, Weighting.ever]
        sizes, steps = _link_visitors(recent, asker, index, lists)
        shared, discounted = np.zeros((2, len(recent)), dtype=np.float32)
        for at, place in enumerate(candidates[query]):
            _count_shared(place, index, lists, shared, discounted)
            size, own = n_visitors[query, at] + _SHRINKAGE, features[query, at]
            for slot in range(len(recent)):
                if not shared[slot] or recent[slot] == place:
                    continue
                count = steps[slot] * shared[slot]
                cosine = steps[slot] * discounted[slot] / np.sqrt(size * sizes[slot])
                runner_up = min(cosine, own[Column.highest_cosine])
                _raise_to(own, Column.second_cosine, runner_up)
                _raise_to(own, Column.highest_cosine, cosine)
                _raise_to(own, Column.highest_share_going, count / sizes[slot])
                _raise_to(own, Column.highest_share_coming, count / size)
                own[Column.squared_cosines] += cosine**2
                own[Column.sharing_one] += weights[slot]
                own[Column.sharing_two] += weights[slot] * (count > 1)
        for place in recent:
            lists.head[sample_visitors(index, place)[0]] = 0
    return features


@jit
def _link_visitors(
    recent: np.ndarray, asker: int, index: InteractionIndex, lists: _PlacesOfUsers
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the lists. Return each place's visitors plus the shrinkage, and its sample's step."""
    sizes = np.full(len(recent), _SHRINKAGE, dtype=np.float32)
    steps = np.ones_like(sizes)
    link = 0
    for slot, place in enumerate(recent):
        visitors, steps[slot] = sample_visitors(index, place)
        for user in visitors[visitors != asker]:
            link += 1
            lists.slot[link], lists.following[link] = slot, lists.head[user]
            lists.head[user] = link
            sizes[slot] += steps[slot]
    return sizes, steps


@jit
def _count_shared(
    place: int,
    index: InteractionIndex,
    lists: _PlacesOfUsers,
    shared: np.ndarray,
    discounted: np.ndarray,
) -> None:
    """Count a place's visitors at each recent place: plainly, and with active users discounted."""
    shared[:] = discounted[:] = 0
    visitors, step = sample_visitors(index, place)
    for user in visitors:
        link = lists.head[user]
        if link:
            n_places = index.place_indptr[user + 1] - index.place_indptr[user]
            weight = step * np.sqrt(np.float32(_USUAL_PLACES) / np.float32(n_places))
            while link:
                shared[lists.slot[link]] += step
                discounted[lists.slot[link]] += weight
                link = lists.following[link]


@jit
def _raise_to(features: np.ndarray, column: int, value: float) -> None:
    features[column] = max(features[column], value)
