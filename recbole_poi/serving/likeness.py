"""How alike two places are: in who goes there, and in kind."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from recbole_poi.data.visits import count_matrix
from recbole_poi.experiment.run_folder import SavedRun


class Likeness:
    """The mean of two cosines: of the model's place vectors, and of the categories.

    Visitors stand in for the vectors where a model has none. Vectors alone would call a pizzeria
    and the bar next door more alike than two pizzerias.
    """

    def __init__(self, run: SavedRun) -> None:
        self._run = run
        # The vector of a place with no training visit says nothing about it.
        self._trained = run.data.training.counts.sum(axis=0) > 0

    def scores(self, place: int) -> tuple[np.ndarray, str]:
        """Return each place's likeness, minus infinity where there is none, and its source."""
        if self._vectors is not None and self._trained[place]:
            scores, source = self._vectors @ self._vectors[place], self._run.result.model
        else:
            scores, source = _cosines(self._visitors, place), "visitors"
        if self._categories.nnz:
            scores, source = (
                (scores + _cosines(self._categories, place)) / 2,
                f"{source} and categories",
            )
        scores[scores <= 0] = scores[[0, place]] = -np.inf
        return scores, source

    @cached_property
    def _vectors(self) -> np.ndarray | None:
        model, n_places = self._run.model, len(self._trained)
        names = getattr(model, "place_tables", ["item_embedding"])
        found = [getattr(model, name, None) for name in names]
        tables = [t.weight.detach()[:n_places] for t in found if isinstance(t, torch.nn.Embedding)]
        if not tables or any(len(table) < n_places for table in tables):
            return None
        unit = torch.nn.functional.normalize(torch.cat(tables, dim=1)).numpy()
        return unit * self._trained[:, None]

    @cached_property
    def _visitors(self) -> sp.csr_array:
        visits, shape = self._run.data.visits, self._run.data.training.shape
        return _unit_rows(count_matrix(visits.place, visits.user, shape[::-1]).sign())

    @cached_property
    def _categories(self) -> sp.csr_array:
        return _unit_rows(self._run.data.training.places.category_matrix)


def _unit_rows(ones: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(sp.diags_array(np.maximum(ones.sum(axis=1), 1) ** -0.5) @ ones)


def _cosines(rows: sp.csr_array, row: int) -> np.ndarray:
    return rows @ rows[[row]].toarray()[0]
