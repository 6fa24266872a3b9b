"""How alike two places are: in who goes there, and in kind."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.host.traits import place_tables
from recbole_poi.ops.indexing import unit_rows
from recbole_poi.serving.places import PlaceLookup


class PlaceSimilarity:
    """The mean of two cosines: of the model's place vectors, and of the categories.

    Visitors stand in for the vectors where a model has none. Vectors alone would call a pizzeria
    and the bar next door more alike than two pizzerias. A vector, or a set of shared visitors,
    counts only if it comes from enough people to disclose none of them.
    """

    def __init__(self, run: TrainedRun, places: PlaceLookup) -> None:
        self._run, self._places = run, places
        self._trained = run.data.training.visited.sum(axis=0) >= MIN_PEOPLE

    def scores(self, place: int) -> tuple[np.ndarray, str]:
        """Return each place's similarity, minus infinity where there is none, and its source."""
        if self._vectors is not None and self._trained[place]:
            scores, source = self._vectors @ self._vectors[place], self._run.result.model
        else:
            scores, source = self._visitor_cosines(place), "visitors"
        if self._categories.nnz:
            scores = (scores + _cosines(self._categories, place)) / 2
            source = f"{source} and categories"
        scores[scores <= 0] = scores[[0, place]] = -np.inf
        return scores, source

    @cached_property
    def _vectors(self) -> np.ndarray | None:
        n_places = len(self._trained)
        tables = [
            t.weight.detach()[:n_places].cpu() for t in place_tables(self._run.model, n_places)
        ]
        if not tables:
            return None
        unit = torch.nn.functional.normalize(torch.cat(tables, dim=1)).numpy()
        return unit * self._trained[:, None]

    def _visitor_cosines(self, place: int) -> np.ndarray:
        visitors, counts = self._places.visitors, np.maximum(self._places.n_visitors, 1)
        shared = visitors @ visitors[[place]].toarray()[0]
        return np.where(shared >= MIN_PEOPLE, shared, 0) / np.sqrt(counts * float(counts[place]))

    @cached_property
    def _categories(self) -> sp.csr_array:
        return unit_rows(self._run.data.training.places.category_matrix)


def _cosines(rows: sp.csr_array, row: int) -> np.ndarray:
    return rows @ rows[[row]].toarray()[0]
