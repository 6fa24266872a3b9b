"""`crowd`: a place's popularity, and the votes of users who share places with this one."""

import numpy as np

from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import InteractionIndex
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import (
    FeatureGroup,
    FeatureInputs,
    column_numbers,
    of_candidates,
    per_weighting,
)
from recbole_poi.models.locus.queries import N_WEIGHTINGS, QueryBatch, Weighting

_MAX_VISITORS = 500  # Read of each recent place, however popular it is.
_VOTES = [
    *per_weighting("neighbours"),
    "close_neighbours_ever",
    "close_neighbours_latest",
    "walk",
    "closest_neighbour",
]
Vote = column_numbers(_VOTES)
_N_VOTES = len(_VOTES)
_WALK = N_WEIGHTINGS  # A user's overlap has a column for each weighting, and then this one.


def explain_shared_visitors(user: UserContext, place: int) -> str | None:
    """Name the user's place that shares the most visitors with this one."""
    index = user.city.index
    comes_here = np.zeros(len(index.place_indptr), dtype=bool)
    comes_here[index.user[user.others_rows(place)]] = True
    others = user.comparable_places(place)
    shared = [
        np.count_nonzero(comes_here[index.visitors[start:stop]])
        for start, stop in index.visitor_indptr[others[:, None] + [0, 1]]
    ]
    if max(shared, default=0) < MIN_PEOPLE:
        return None
    return f"{max(shared)} visitors of {user.name(others[np.argmax(shared)])} came here too."


class Neighbours(FeatureGroup):
    """User-based collaborative filtering, with the asking user's own rows left out."""

    name = "crowd"
    columns = ("visitors", *_VOTES)
    explain = staticmethod(explain_shared_visitors)

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        visitors, votes = (
            of_candidates(table, candidates) for table in inputs.once(neighbour_votes)
        )
        return np.log1p(np.concatenate([visitors, 1000 * votes], axis=2))


@jit
def neighbour_votes(queries: QueryBatch, index: InteractionIndex) -> tuple[np.ndarray, np.ndarray]:
    """Return `[queries, places]` counts of other visitors, and `[queries, places, Vote]` votes."""
    everyone = np.diff(index.visitor_indptr).astype(np.float32)
    n_users = len(index.place_indptr) - 1
    visitors = np.empty((len(queries.user), len(everyone)), dtype=np.float32)
    votes = np.zeros((*visitors.shape, _N_VOTES), dtype=np.float32)
    overlap = np.zeros((n_users, _WALK + 1), dtype=np.float32)
    neighbours = np.empty(n_users, dtype=np.int64)
    vote = np.zeros(_N_VOTES, dtype=np.float32)
    for query, asker in enumerate(queries.user):
        visitors[query] = everyone
        visitors[query][
            index.places[index.place_indptr[asker] : index.place_indptr[asker + 1]]
        ] -= 1
        n_neighbours = _add_overlaps(queries, query, index, visitors[query], overlap, neighbours)
        for user in neighbours[:n_neighbours]:
            places = index.places[index.place_indptr[user] : index.place_indptr[user + 1]]
            for weighting in range(N_WEIGHTINGS):
                vote[Vote.neighbours_ever + weighting] = overlap[user, weighting] / np.sqrt(
                    len(places)
                )
            similarity = vote[Vote.neighbours_ever]
            vote[Vote.close_neighbours_ever] = 1e3 * similarity**3
            vote[Vote.close_neighbours_latest] = 30 * vote[Vote.neighbours_latest] ** 2
            vote[Vote.walk] = overlap[user, _WALK] / len(places)
            overlap[user] = 0
            for place in places:
                totals = votes[query, place]
                for column in range(_N_VOTES):
                    totals[column] += vote[column]
                totals[Vote.closest_neighbour] = max(totals[Vote.closest_neighbour], similarity)
    return visitors, votes


@jit
def _add_overlaps(
    queries: QueryBatch,
    query: int,
    index: InteractionIndex,
    visitors: np.ndarray,
    overlap: np.ndarray,
    neighbours: np.ndarray,
) -> int:
    """Add each other user's weighted share of the recent places. List and count those users."""
    count = 0
    for slot, place in enumerate(queries.recent_places[query]):
        start = index.visitor_indptr[place]
        stop = index.visitor_indptr[place + 1]
        weights = queries.weights[query, slot]
        popularity = max(visitors[place], 1)
        rarity = popularity**-0.5
        for user in index.visitors[start : stop : 1 + (stop - start) // _MAX_VISITORS]:
            if user == queries.user[query]:
                continue
            if overlap[user, Weighting.ever] == 0:
                neighbours[count] = user
                count += 1
            for weighting in range(N_WEIGHTINGS):
                overlap[user, weighting] += weights[weighting] * rarity
            overlap[user, _WALK] += weights[Weighting.ever] / popularity
    return count
