"""The questions that Locus is trained on: the plain one, and those that an app also asks."""

from dataclasses import replace
from enum import Enum

import numpy as np
import scipy.sparse as sp

from recbole_poi.config.run_settings import NEXT
from recbole_poi.data.candidates import nearby
from recbole_poi.data.visits import Histories
from recbole_poi.models.locus.city import N_PLACE_GROUPS, City

_RADII_KM = (0.5, 1.0, 2.0, 2.0, 5.0)
_SHARE_WITH_NEW_PLACES = 0.05


class Kind(Enum):
    PLAIN = "any place"
    AREA = "a place inside a radius"
    CATEGORY = "a place of one category"
    FIRST_VISIT = "a place that is new to the user"
    NEW_PLACE = "one of some places that nobody has visited"


def extra_shares(city: City) -> dict[Kind, float]:
    """Return how many questions of each other kind are asked for each plain one."""
    data = city.data
    is_described = data.has("coordinates") or data.has("categories")
    shares = {
        Kind.AREA: (0.05 if city.task == NEXT else 0.3) * data.has("coordinates"),
        Kind.CATEGORY: 0.04 * data.has("categories"),
        Kind.FIRST_VISIT: 1.0 * (city.task == NEXT),  # Those whose target is a revisit drop out.
        Kind.NEW_PLACE: (0.04 if city.task == NEXT else 0.15) * is_described,
    }
    return {kind: share for kind, share in shares.items() if share}


def ask(
    kind: Kind, histories: Histories, targets: sp.csr_array, city: City, rng: np.random.Generator
) -> tuple[Histories, np.ndarray]:
    """Add a filter that lets one target through. Also return the group that is to count as new."""
    chosen = targets.indices[targets.indptr[:-1] + rng.integers(np.diff(targets.indptr))]
    places, count = city.data.places, len(chosen)
    # These do not depend on the target, so a new place is as likely as any other.
    has_new = rng.random(count) < _SHARE_WITH_NEW_PLACES
    hidden_group = np.where(has_new, rng.integers(N_PLACE_GROUPS, size=count), -1)
    allowed = None
    match kind:
        case Kind.AREA:
            allowed = nearby(places, chosen, rng.choice(_RADII_KM), rng)(np.arange(count))
        case Kind.CATEGORY:
            own = places.category_matrix[chosen].multiply(
                rng.random((count, len(places.category_names)))
            )
            allowed = (
                places.category_matrix[:, own.argmax(axis=1)].T.astype(bool).toarray(order="C")
            )
        case Kind.NEW_PLACE:
            hidden_group = city.place_group[chosen]
            allowed = city.place_group == hidden_group[:, None]
    return replace(histories, allowed=allowed, new_only=kind == Kind.FIRST_VISIT), hidden_group
