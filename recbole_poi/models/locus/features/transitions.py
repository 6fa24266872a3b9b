"""`moves`: where other users went just after, or around, this user's latest places."""

import numpy as np

from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.visits import DAY
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import InteractionIndex, rows_before
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import (
    FeatureGroup,
    FeatureInputs,
    column_numbers,
    of_candidates,
)
from recbole_poi.models.locus.queries import QueryBatch, Weighting, rational_kernel

_ORIGINS = 6  # How many of the user's latest places are looked up.
_MAX_ROWS = 200  # Read of each of them, the latest first.
_STEPS = 4  # A move is this many visits long at most, forwards or backwards.
_COLUMNS = ("next", "around", "around_latest")
Move = column_numbers(_COLUMNS)
_N_COLUMNS = len(_COLUMNS)


class Transitions(FeatureGroup):
    """Transition frequencies, from other users' rows that are earlier than the query."""

    name = "moves"
    columns = _COLUMNS

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        return np.log1p(300 * of_candidates(inputs.once(transition_shares), candidates))

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        index = user.city.index
        origin = user.last_place
        if not user.city.timed or origin == place or origin in user.disliked:
            return None
        rows = user.others_rows(place)
        around = (rows[:, None] + np.arange(-_STEPS, _STEPS + 1)).clip(0, len(index.user) - 1)
        moved = (index.place[around] == origin) & (index.user[around] == index.user[rows, None])
        people = len(np.unique(index.user[rows[moved.any(axis=1)]]))
        if people < MIN_PEOPLE:
            return None
        return f"{people} people came here a few visits before or after {user.name(origin)}."


@jit
def transition_shares(queries: QueryBatch, index: InteractionIndex) -> np.ndarray:
    """Return `[queries, places, Move]` shares of others' moves."""
    n_places = len(index.row_indptr) - 1
    all_shares = np.zeros((len(queries.user), n_places, _N_COLUMNS), dtype=np.float32)
    for query, now in enumerate(queries.now):
        for slot in range(_ORIGINS):
            start, stop = rows_before(index, queries.recent_places[query, slot], now)
            rows = index.rows[max(start, stop - _MAX_ROWS) : stop]
            rows = rows[index.user[rows] != queries.user[query]]
            for row in rows:
                for other in range(max(row - _STEPS, 0), min(row + _STEPS + 1, len(index.user))):
                    if (
                        other == row
                        or index.user[other] != index.user[row]
                        or index.time[other] >= now
                    ):
                        continue
                    days = (index.time[other] - index.time[row]) / DAY
                    weight = (0.1 + rational_kernel(days, 0.4)) / (len(rows) + 3)
                    shares = all_shares[query, index.place[other]]
                    shares[Move.around_latest] += (
                        weight * queries.weights[query, slot, Weighting.latest]
                    )
                    if slot == 0:
                        shares[Move.around] += weight
                    if slot == 0 and other == row + 1:
                        shares[Move.next] += weight
    return all_shares
