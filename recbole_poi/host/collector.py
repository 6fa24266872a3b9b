"""Feeding RecBole's evaluator from the rank of each target."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from recbole.evaluator import Collector

from recbole_poi.data.ranking import target_ranks, top_places
from recbole_poi.data.visits import spans


@dataclass(frozen=True)
class Ranks:
    """Where a model put the right answers. Kept in the run folder for intervals and slices.

    Attributes:
        case: The case of each target, in rising order.
        place: Each target.
        rank: Its rank among the places not masked, from 1.
        top: `[cases, largest cut-off]` recommended places, 0 where too few qualify. It has no
            columns where nothing asked for it.
    """

    case: np.ndarray
    place: np.ndarray
    rank: np.ndarray
    top: np.ndarray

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


class RankCollector(Collector):
    """Counts the places ahead of each target, which needs no sort and gives ranks past top-k."""

    def rank(
        self,
        targets: sp.csr_array,
        batches: Iterable[tuple[np.ndarray, np.ndarray]],
        *,
        keep_top: bool,
    ) -> Ranks:
        """Rank each batch of cases, and leave what the evaluator reads in `data_struct`."""
        case, place = (index.astype(np.int64) for index in targets.nonzero())
        width = max(self.topk) * (keep_top or self.register.need("rec.items"))
        # Filled in place: small arrays kept between large scores would fragment the heap.
        ranks = Ranks(case, place, np.zeros_like(case), np.zeros((targets.shape[0], width), "i4"))
        for batch, scores in batches:
            row, target = spans(np.searchsorted(case, batch), np.searchsorted(case, batch + 1))
            ranks.rank[target] = target_ranks(scores, row, place[target])
            if width:
                ranks.top[batch] = top_places(scores, width)
        self.data_struct.set("rec.topk", torch.from_numpy(ranks.hits(max(self.topk))))
        self.data_struct.set("rec.items", torch.from_numpy(ranks.top))
        return ranks
