"""`crowd`: a place's popularity, and the votes of users who share places with this one."""

import numpy as np

from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.host.reasons import Sentence
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import InteractionIndex
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.pool import VOTES


def explain_shared_visitors(user: UserContext, place: int) -> str | None:
    """Name the user's place that shares the most visitors with this one."""
    index = user.city.index
    others = user.comparable_places(place)
    shared = _shared_visitors(index, user.history.user[0], place, others)
    if shared.max(initial=0) < MIN_PEOPLE:
        return None
    people, other = int(shared.max()), others[shared.argmax()]
    text = f"{people} visitors of {user.name(other)} came here too."
    return Sentence(text, "shared_visitors", place=other, figure=people)


@jit
def _shared_visitors(
    index: InteractionIndex, asker: int, place: int, others: np.ndarray
) -> np.ndarray:
    comes_here = np.zeros(len(index.place_indptr), dtype=np.bool_)
    comes_here[index.visitors[index.visitor_indptr[place] : index.visitor_indptr[place + 1]]] = True
    comes_here[asker] = False
    shared = np.zeros(len(others), dtype=np.int64)
    for slot, other in enumerate(others):
        for user in index.visitors[index.visitor_indptr[other] : index.visitor_indptr[other + 1]]:
            shared[slot] += comes_here[user]
    return shared


class Neighbours(FeatureGroup):
    """User-based collaborative filtering, with the asking user's own rows left out."""

    name = "crowd"
    from_visits = True
    columns = ("visitors", *VOTES)
    explain = staticmethod(explain_shared_visitors)

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        pool = inputs.pool
        return np.log1p(np.concatenate([pool.visitors[:, :, None], 1000 * pool.votes], axis=2))
