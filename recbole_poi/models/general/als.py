"""Weighted matrix factorisation (Hu, Koren and Volinsky, ICDM 2008)."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.als import factorize, fold_in


class ALSSettings(Settings):
    embedding_size: int = Field(ge=1, description="Factors of each user and place.")
    penalty: float = Field(gt=0, description="Their L2 penalty.")
    zero_weight: float = Field(gt=0, le=1, description="An unvisited cell's weight. Others have 1.")


class ALS(ClosedForm):
    """Fits visited-or-not over all cells. Users are folded in from their histories."""

    settings_class = ALSSettings
    default_settings = read_properties("model/ALS")
    search_space = read_properties("search/ALS")
    serves_new_users = True
    can_update = True
    reads_query_time = False
    reads_history = True
    other_parameter_name = ("place_factors",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.weights = {"penalty": config.penalty, "zero_weight": config.zero_weight}
        self.place_factors = np.zeros((0, 0), dtype=np.float32)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Solve for the places' factors."""
        size, rng = dataset.config.embedding_size, np.random.default_rng(dataset.config.seed)
        factors = factorize(dataset.training.visited, size=size, rng=rng, **self.weights)
        self.place_factors = factors.places

    def score(self, histories: Histories) -> np.ndarray:
        """Return the predicted value of every cell of each history."""
        visited = histories.visited(self.n_items)
        users = fold_in(visited, self.place_factors, self._gram, **self.weights)
        return users @ self.place_factors.T

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.place_factors.T @ self.place_factors
