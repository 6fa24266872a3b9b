"""Retrieving candidates for a batch of histories, and computing their features."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from recbole_poi.data.cache import Arrays
from recbole_poi.data.visits import DAY, HOUR, Histories, is_weekend
from recbole_poi.errors import RunFolderError
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.features.base import FeatureInputs
from recbole_poi.models.locus.features.question import Question
from recbole_poi.models.locus.features.registry import GROUPS
from recbole_poi.models.locus.queries import QueryBatch, build_queries
from recbole_poi.models.locus.retrieval import Retriever
from recbole_poi.ops.indexing import slices

N_CONTEXT = 10
RETRIEVAL = "retrieval"  # The key of its weights among the tables.
_QUERIES_PER_BLOCK = 32

# By group, the arrays that its `fit` returned.
GroupTables = dict[str, Arrays]


class CandidateBatch(NamedTuple):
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


class Retrieved(NamedTuple):
    """Each query's pool with its retrieval scores, and the slots of the candidates among it."""

    places: np.ndarray
    scores: np.ndarray
    slots: np.ndarray
    is_allowed: np.ndarray


def feature_names(groups: Iterable[str]) -> list[str]:
    """Return the names of all the features of some groups, as in `habit.visits`."""
    return [f"{group}.{column}" for group in groups for column in GROUPS[group].columns]


class FeatureExtractor:
    """Computes the named features, in the order given.

    Attributes:
        names: The features.
        groups: The groups that they belong to, by name.
        reading_rows: The names of those whose tables are fitted on training rows.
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
        self.reading_rows = [name for name, group in self.groups.items() if group.fits_on_rows()]
        self.retriever = Retriever(city, self.groups, self.size)
        computed = feature_names(self.groups)
        if unknown := set(names) - set(computed):
            raise RunFolderError(f"This Locus needs the feature {min(unknown)}, which is not here.")
        self._first = {name.split(".")[0]: at for at, name in reversed(list(enumerate(names)))}
        self._columns = None if computed == self.names else list(map(computed.index, names))

    def blocks(self, n_queries: int) -> list[slice]:
        """Cut queries into blocks whose features fit in a processor's cache."""
        return slices(n_queries, _QUERIES_PER_BLOCK)

    def extract(
        self, histories: Histories, tables: GroupTables, hidden_group: np.ndarray | None = None
    ) -> tuple[CandidateBatch, Retrieved]:
        """Return the candidates with their features, and the pool that they were drawn from."""
        queries = build_queries(histories, self.city, hidden_group)
        pool = self.retriever.pool(queries)
        scores = self.retriever.scores(queries, pool, tables.get(RETRIEVAL, {}).get("weights"))
        slots = self.retriever.shortlist(pool, scores)
        inputs = FeatureInputs(queries, tables, pool.take(slots))
        places = inputs.pool.places
        parts = [group.compute(inputs, places) for group in self.groups.values()]
        if Question.name in self.groups:
            for group, part in zip(self.groups.values(), parts, strict=True):
                if group.from_visits:
                    part[inputs.pool.visitors == 0] = 0
        features = np.concatenate(parts, axis=2, dtype=np.float32)
        if self._columns is not None:
            features = features.take(self._columns, axis=2)
        # NumPy converts to half precision in software, ten times as slowly.
        features = torch.from_numpy(features).half().numpy()
        candidates = CandidateBatch(
            places, features, _context(queries), queries.recent_places[:, 0]
        )
        return candidates, Retrieved(pool.places, scores, slots, inputs.pool.is_allowed)

    def penalties(self, features: torch.Tensor) -> torch.Tensor | float:
        """Return what the groups take off the network's scores."""
        return sum(
            group.penalty(
                features[:, :, self._first[name] : self._first[name] + len(group.columns)]
            )
            for name, group in self.groups.items()
        )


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
