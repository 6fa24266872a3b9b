"""The knowledge graph of a data set's places."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data import columns as col
from recbole_poi.data.catalogue import PADDING_ID, Catalogue
from recbole_poi.data.features import area_cells
from recbole_poi.data.training import TrainingData
from recbole_poi.errors import DataError
from recbole_poi.ops.indexing import count_matrix


@dataclass(frozen=True)
class KnowledgeGraph:
    """Edges between entities, by index. A place's index is also its entity's, and 0 is padding.

    Attributes:
        head: Where each edge starts.
        relation: Its kind.
        tail: Where it ends.
        entities: The name of each entity.
        relations: The name of each kind.
    """

    head: np.ndarray
    relation: np.ndarray
    tail: np.ndarray
    entities: list[str]
    relations: list[str]

    @classmethod
    def of(cls, data: TrainingData, *, both_ways: bool) -> Self:
        """Index the data's own graph, or else one of the places' categories, areas and names."""
        edges = _describe(data.places) if data.graph is None else data.graph
        if edges.empty:
            raise DataError(
                "This model needs a knowledge graph: NAME.kg and NAME.link files, or else places "
                "with categories, coordinates or shared names."
            )
        if both_ways or data.graph is None:
            back = edges.rename(columns={col.HEAD: col.TAIL, col.TAIL: col.HEAD})
            edges = pd.concat([edges, back.assign(**{col.RELATION: edges[col.RELATION] + "_r"})])
        places = [col.PLACE_PREFIX + place for place in data.places.ids[1:]]
        others = sorted({*edges[col.HEAD], *edges[col.TAIL]}.difference(places))
        entities = [PADDING_ID, *places, *others]
        relations = [PADDING_ID, *sorted(set(edges[col.RELATION]))]
        return cls(
            pd.Index(entities).get_indexer(edges[col.HEAD]),
            pd.Index(relations).get_indexer(edges[col.RELATION]),
            pd.Index(entities).get_indexer(edges[col.TAIL]),
            entities,
            relations,
        )

    def adjacency(self) -> sp.csr_array:
        """Return the `[entities, entities]` count of edges from head to tail."""
        return count_matrix(self.head, self.tail, (len(self.entities),) * 2)

    def vectors(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a spectral embedding of the entities, and each relation's mean translation."""
        from sklearn.utils.extmath import randomized_svd

        edges = self.adjacency()
        edges = (edges + edges.T + sp.eye_array(len(self.entities))).sign()
        scale = sp.diags_array(edges.sum(axis=1) ** -0.5)
        found, _, _ = randomized_svd(scale @ edges @ scale, size, random_state=0)
        entities = np.pad(found, [(0, 0), (0, size - found.shape[1])])
        entities /= np.maximum(np.linalg.norm(entities, axis=1, keepdims=True), 1e-12)
        entities[0] = 0
        steps = pd.DataFrame(entities[self.tail] - entities[self.head]).groupby(self.relation)
        relations = steps.mean().reindex(range(len(self.relations)), fill_value=0).to_numpy()
        return entities.astype(np.float32), relations.astype(np.float32)


def _describe(places: Catalogue) -> pd.DataFrame:
    """Link each place to its categories, its area cell and, if it is part of a chain, its name."""
    names = pd.Series(places.names).str.casefold()
    described = {
        "category": pd.Series(places.categories).explode().fillna(""),
        "area": pd.Series(area_cells(places)),
        "name": names[names.duplicated(keep=False)],
    }
    edges = [
        (col.PLACE_PREFIX + places.ids[place], relation, f"{relation}:{value}")
        for relation, values in described.items()
        for place, value in values.items()
        if value
    ]
    return pd.DataFrame(edges, columns=[col.HEAD, col.RELATION, col.TAIL])
