"""The places that compete in each case, where those are not the whole catalogue."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.geo import points_around
from recbole_poi.ops.sampling import draw_unvisited

# Given some cases, it returns `[cases, places]`, true at their candidates.
Candidates = Callable[[np.ndarray], np.ndarray]


def sampled(
    targets: sp.csr_array,
    avoid: sp.csr_array,
    count: int,
    weights: np.ndarray | None,
    rng: np.random.Generator,
) -> Candidates:
    """Give each case its targets and, as RecBole does, `count` draws for each of them."""
    cases = np.repeat(targets.nonzero()[0], count)
    drawn = draw_unvisited(sp.csr_array(avoid + targets), cases, rng, weights=weights)
    chosen = sp.csr_array((np.ones(len(cases), dtype=bool), (cases, drawn)), shape=targets.shape)
    chosen = chosen + targets.astype(bool)
    return lambda some: chosen[some].toarray()


def nearby(
    places: Catalogue, targets: np.ndarray, radius_km: float, rng: np.random.Generator
) -> Candidates:
    """Give each case the places around a point that is drawn evenly from around its target."""
    centres = points_around(places.coordinates[targets], radius_km, rng)

    def inside(some: np.ndarray) -> np.ndarray:
        found = np.zeros((len(some), len(places)), dtype=bool)
        for row, case in enumerate(some):
            if np.isnan(centres[case, 0]):
                continue
            found[row, places.within(centres[case], radius_km)] = True
        found[np.arange(len(some)), targets[some]] = True  # Rounding may put one just outside.
        return found

    return inside


def among(allowed: np.ndarray, others: Candidates | None) -> Candidates:
    """Keep only the allowed places, of the whole catalogue or of other candidates."""
    if others is None:
        return lambda some: np.tile(allowed, (len(some), 1))
    return lambda some: others(some) & allowed
