"""`diffusion`: the votes for a shortlist, passed on among its places through shared visitors."""

import numpy as np

from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import InteractionIndex, sample_visitors
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.features.neighbours import explain_shared_visitors
from recbole_poi.models.locus.pool import Vote

_STEPS = 3


class Diffusion(FeatureGroup):
    """Powers of the normalised graph of places, as in ChebyCF's polynomial, on the shortlist alone.

    A candidate gains if it belongs with other good ones. Exact positions tell that more cheaply.
    """

    name = "diffusion"
    default_tasks = (DISCOVER,)
    from_visits = True
    columns = tuple(f"step_{number}" for number in range(1, _STEPS + 1))
    explain = staticmethod(explain_shared_visitors)

    def available(self) -> bool:
        return not self.city.has_exact_positions

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        pool, city = inputs.pool, self.city
        scale = (pool.visitors > 0) * np.maximum(pool.visitors, 1) ** -0.5
        scores = pool.votes[:, :, Vote.walk] * scale
        by_user = city.zeros_by_user(np.float32)
        columns = []
        for _ in range(_STEPS):
            sent = scores * scale
            scores = scale * _pass_on(sent, candidates, inputs.queries.user, city.index, by_user)
            columns.append(scores)
        return np.log(1 + 1e6 * np.stack(columns, axis=2))


@jit
def _pass_on(
    sent: np.ndarray,
    candidates: np.ndarray,
    askers: np.ndarray,
    index: InteractionIndex,
    by_user: np.ndarray,
) -> np.ndarray:
    """Send each place's value to its visitors, who share it out among their other places."""
    received = np.zeros_like(sent)
    for query, asker in enumerate(askers):
        for at, place in enumerate(candidates[query]):
            visitors, step = sample_visitors(index, place)
            for user in visitors:
                by_user[user] += step * sent[query, at]
        for at, place in enumerate(candidates[query]):
            visitors, step = sample_visitors(index, place)
            for user in visitors:
                if user != asker:
                    from_others = max(by_user[user] - step * sent[query, at], 0)
                    n_places = index.place_indptr[user + 1] - index.place_indptr[user]
                    received[query, at] += step * from_others / n_places
        for place in candidates[query]:
            for user in sample_visitors(index, place)[0]:
                by_user[user] = 0
    return received
