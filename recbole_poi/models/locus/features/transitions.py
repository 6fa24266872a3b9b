"""`moves`: where other users went just after, or around, this user's latest places."""

import numpy as np

from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.host.reasons import Sentence
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.pool import MOVE_STEPS, MOVES


class Transitions(FeatureGroup):
    """Transition frequencies, from other users' rows that are earlier than the query."""

    name = "moves"
    from_visits = True
    columns = MOVES

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        return np.log1p(300 * inputs.pool.moves)

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        index = user.city.index
        origin = user.last_place
        if not user.city.timed or origin == place or origin in user.disliked:
            return None
        rows = user.others_rows(place)
        around = (rows[:, None] + np.arange(-MOVE_STEPS, MOVE_STEPS + 1)).clip(
            0, len(index.user) - 1
        )
        moved = (index.place[around] == origin) & (index.user[around] == index.user[rows, None])
        people = len(np.unique(index.user[rows[moved.any(axis=1)]]))
        if people < MIN_PEOPLE:
            return None
        text = f"{people} people came here a few visits before or after {user.name(origin)}."
        return Sentence(text, "others_moves", place=origin, figure=people)
