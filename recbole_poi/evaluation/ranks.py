"""The rank that a model gives each target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.cases import Cases
from recbole_poi.data.visits import Histories
from recbole_poi.evaluation.scoring import evaluation_batches, score_places, shortlist_places
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.ops.indexing import spans
from recbole_poi.ops.topk import target_ranks, top_places


@dataclass(frozen=True)
class Ranks:
    """Where a model put the right answers. Kept in the run folder for intervals and slices.

    Attributes:
        case: The case of each target, in rising order.
        place: Each target.
        rank: Its rank among the places not masked, from 1.
        top: `[cases, largest cut-off]` recommended places, 0 where too few qualify. It has no
            columns where nothing asked for it.
        user: The user of each case. A run folder of 0.1.0 does not hold them.
    """

    case: np.ndarray
    place: np.ndarray
    rank: np.ndarray
    top: np.ndarray
    user: np.ndarray | None = None

    def hits(self, cut_off: int) -> np.ndarray:
        """Return RecBole's `rec.topk`: per case, a flag for each position, then its targets."""
        hits = np.zeros((len(self.top), cut_off + 1), dtype=np.int32)
        within = self.rank <= cut_off
        hits[self.case[within], self.rank[within] - 1] = 1
        hits[:, -1] = np.bincount(self.case, minlength=len(hits))
        return hits

    def reciprocal_ranks(self) -> np.ndarray:
        """Return, per case, one over the rank of its best target."""
        best = np.zeros(len(self.top))
        np.maximum.at(best, self.case, 1 / self.rank)
        return best


def rank_cases(model: Any, dataset: PlaceDataset, cases: Cases, *, top_size: int) -> Ranks:
    """Score every case, and count the places ahead of each target, which needs no sort."""
    histories = cases.histories
    case, place = (index.astype(np.int64) for index in cases.targets.nonzero())
    # Filled in place: small arrays kept between large scores would fragment the heap.
    rank = np.zeros_like(case)
    top = np.zeros((len(cases), top_size), dtype=np.int32)
    dense = cases.candidates is not None or not model.gives_shortlists
    rank_batch = _rank_all if dense else _rank_shortlists
    for batch in evaluation_batches(dataset, histories, dense=dense):
        allowed = cases.candidates(batch) if cases.candidates else None
        asked = replace(histories.take(batch), allowed=allowed, new_only=cases.new_only)
        row, target = spans(np.searchsorted(case, batch), np.searchsorted(case, batch + 1))
        rank[target], top[batch] = rank_batch(
            model, dataset, asked, cases.masked[batch], (row, place[target]), top_size
        )
    return Ranks(case, place, rank, top, histories.user)


def _rank_all(
    model: Any,
    dataset: PlaceDataset,
    histories: Histories,
    masked: sp.csr_array,
    targets: tuple[np.ndarray, np.ndarray],
    top_size: int,
) -> tuple[np.ndarray, np.ndarray]:
    scores = score_places(model, dataset, histories, masked)
    top = top_places(scores, top_size) if top_size else np.zeros((len(scores), 0))
    return target_ranks(scores, *targets), top


def _rank_shortlists(
    model: Any,
    dataset: PlaceDataset,
    histories: Histories,
    masked: sp.csr_array,
    targets: tuple[np.ndarray, np.ndarray],
    top_size: int,
) -> tuple[np.ndarray, np.ndarray]:
    shortlists = shortlist_places(model, dataset, histories).without(masked)
    top, _ = shortlists.top(top_size)
    if not top.all():  # Unlisted places must fill some list.
        scores = shortlists.dense()
        scores[:, 0] = scores[masked.nonzero()] = -np.inf
        top = top_places(scores, top_size)
    return shortlists.ranks(*targets, masked), top
