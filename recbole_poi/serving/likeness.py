"""How alike two places are."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from recbole_poi.data.visits import count_matrix
from recbole_poi.experiment.run_folder import SavedRun


class Likeness:
    """The cosine of the model's place vectors or, with none, of visitors and of categories."""

    def __init__(self, run: SavedRun) -> None:
        self._run = run
        self._trained = run.data.training.counts.sum(axis=0) > 0

    def scores(self, place: int) -> tuple[np.ndarray, str]:
        """Return each place's likeness, minus infinity where nothing is known, and its source."""
        if self._vectors is not None and self._trained[place]:
            # The vector of a place with no training visit says nothing about it.
            scores = np.where(self._trained, self._vectors @ self._vectors[place], -np.inf)
            source = self._run.result.model
        else:
            scores = (self._profiles @ self._profiles[[place]].T).toarray()[:, 0]
            scores[scores <= 0] = -np.inf
            source = "visitors and categories"
        scores[[0, place]] = -np.inf
        return scores, source

    @cached_property
    def _vectors(self) -> np.ndarray | None:
        model, n_places = self._run.model, len(self._trained)
        names = getattr(model, "place_tables", ["item_embedding"])
        found = [getattr(model, name, None) for name in names]
        tables = [t.weight.detach()[:n_places] for t in found if isinstance(t, torch.nn.Embedding)]
        if not tables or any(len(table) < n_places for table in tables):
            return None
        return torch.nn.functional.normalize(torch.cat(tables, dim=1)).numpy()

    @cached_property
    def _profiles(self) -> sp.csr_array:
        """Rows whose dot product is the mean of the two cosines."""
        visits, training = self._run.data.visits, self._run.data.training
        visitors = count_matrix(visits.place, visits.user, training.shape[::-1]).sign()
        parts = [part for part in (visitors, training.places.category_matrix) if part.nnz]
        scales = [(len(parts) * np.maximum(part.sum(axis=1), 1)) ** -0.5 for part in parts]
        scaled = [sp.diags_array(scale) @ part for scale, part in zip(scales, parts, strict=True)]
        return sp.hstack(scaled, format="csr")
