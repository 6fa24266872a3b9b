"""ChebyCF (Kim et al., SIGIR 2025): a spectral filter of the graph of visits, with no training."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.graph_filter import GraphFilter, low_frequencies


class ChebyCFSettings(Settings):
    order: int = Field(ge=1, le=64, description="K: the degree of the polynomial.")
    flatness: float = Field(gt=0, description="Phi: how flat the filter's plateau is.")
    rank: int = Field(ge=1, description="Eta: the frequencies that the low-pass filter keeps.")
    low_pass_weight: float = Field(ge=0, description="Alpha: that filter's weight.")
    degree_power: float = Field(ge=0, le=1, description="Beta: how much popularity counts.")


class ChebyCF(ClosedForm):
    """Scores a history by passing it through the filter."""

    settings_class = ChebyCFSettings
    default_settings = read_properties("model/ChebyCF")
    search_space = read_properties("search/ChebyCF")
    can_update = True
    serves_new_users = True
    reads_query_time = False
    reads_history = True
    other_parameter_name = ("basis",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.visited = dataset.training.visited
        self.shape = {name: config[name] for name in ChebyCFSettings.model_fields if name != "rank"}
        self.basis = np.zeros((self.n_items, 0), dtype=np.float32)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Find the graph's lowest frequencies."""
        rank, seed = dataset.config.rank, dataset.config.seed
        self.basis = low_frequencies(self.visited, rank, seed)

    def score(self, histories: Histories) -> np.ndarray:
        """Filter the distinct places visited."""
        return self._filter(histories.visited(self.n_items))

    @cached_property
    def _filter(self) -> GraphFilter:
        return GraphFilter(self.visited, self.basis, **self.shape)
