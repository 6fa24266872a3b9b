"""Retrieving candidates for a batch of histories, and computing their features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from recbole_poi.config.run_settings import NEXT
from recbole_poi.data.cache import Arrays
from recbole_poi.data.visits import DAY, HOUR, Histories, is_weekend
from recbole_poi.errors import RunFolderError
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.features.base import FeatureInputs
from recbole_poi.models.locus.features.registry import GROUPS
from recbole_poi.models.locus.features.repeat import Repeat
from recbole_poi.models.locus.queries import QueryBatch, build_queries
from recbole_poi.models.locus.retrieval import retrieval_scores, select_candidates
from recbole_poi.ops.indexing import slices

N_CONTEXT = 10
_CELLS_PER_BLOCK = 1 << 18

# By group, the arrays that its `fit` returned.
GroupTables = dict[str, Arrays]


@dataclass(frozen=True)
class CandidateBatch:
    """What the ranker reads.

    Attributes:
        places: `[queries, candidates]`, padded with 0.
        features: `[queries, candidates, features]`, at half precision.
        context: `[queries, N_CONTEXT]`, facts of the history and the moment.
        last_place: Each history's last place.
    """

    places: np.ndarray
    features: np.ndarray
    context: np.ndarray
    last_place: np.ndarray


def feature_names(groups: Iterable[str]) -> list[str]:
    """Return the names of all the features of some groups, as in `habit.visits`."""
    return [f"{group}.{column}" for group in groups for column in GROUPS[group].columns]


class FeatureExtractor:
    """Computes the named features, in the order given.

    Attributes:
        names: The features.
        groups: The groups that they belong to, by name.
    """

    def __init__(self, city: City, names: Sequence[str], shortlist_size: int) -> None:
        self.city = city
        self.names = list(names)
        self.size = min(shortlist_size, city.n_places - 1)
        self.groups = {
            name: group(city)
            for name, group in GROUPS.items()
            if any(feature.startswith(f"{name}.") for feature in names)
        }
        computed = feature_names(self.groups)
        if unknown := set(names) - set(computed):
            raise RunFolderError(f"This Locus needs the feature {min(unknown)}, which is not here.")
        self._columns = None if computed == self.names else list(map(computed.index, names))

    def blocks(self, n_queries: int) -> list[slice]:
        """Cut queries into blocks whose tables over all places stay small."""
        return slices(n_queries, max(4, _CELLS_PER_BLOCK // self.city.n_places))

    def extract(
        self, histories: Histories, tables: GroupTables
    ) -> tuple[CandidateBatch, np.ndarray]:
        """Return the candidates with their features, and every place's retrieval score."""
        queries = build_queries(histories, self.city.n_places, timed=self.city.timed)
        inputs = FeatureInputs(queries, self.city, tables)
        scores = retrieval_scores(inputs, self.groups)
        places = select_candidates(
            histories,
            scores,
            self.size,
            revisits=self.city.task == NEXT,
            habit=Repeat.name in self.groups,
        )
        parts = [group.compute(inputs, places) for group in self.groups.values()]
        features = np.concatenate(parts, axis=2, dtype=np.float32)
        if self._columns is not None:
            features = features.take(self._columns, axis=2)
        # NumPy converts to half precision in software, ten times as slowly.
        features = torch.from_numpy(features).half().numpy()
        return CandidateBatch(
            places, features, _context(queries), queries.recent_places[:, 0]
        ), scores


def _context(queries: QueryBatch) -> np.ndarray:
    """Return the facts that all of a query's candidates share, each scaled to about one."""
    time = queries.time
    last = queries.stop - 1
    previous = np.maximum(last - 1, queries.start)
    tenth_last = np.maximum(last - 10, queries.start)
    angle = 2 * np.pi * (queries.local_now % DAY) / DAY
    facts = [
        np.log(queries.stop - queries.start) / 3,
        np.log(np.count_nonzero(queries.recent_places, axis=1)) / 3,
        np.log1p((queries.now - time[last]) / HOUR) / 2,
        np.log1p((time[last] - time[previous]) / HOUR) / 3,
        np.log1p((queries.now - time[tenth_last]) / HOUR) / 3,
        *(np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)),
        is_weekend(queries.local_now),
    ]
    return np.stack(facts, axis=1).astype(np.float32)
