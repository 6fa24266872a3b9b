"""RecBole's ItemKNN, scored from a history."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from pydantic import Field
from recbole.model.general_recommender.itemknn import ComputeSimilarity

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm


class ItemKNNSettings(Settings):
    k: int = Field(ge=1, description="Neighbours kept for each place.")
    shrink: float = Field(ge=0, description="Added to the denominator of the cosine.")


class ItemKNN(ClosedForm):
    """Uses RecBole's similarities, without the users x places table that its model stores."""

    settings_class: ClassVar[type[Settings]] = ItemKNNSettings
    default_settings = read_properties("model/ItemKNN")
    search_space = read_properties("search/ItemKNN")
    can_update = True
    serves_new_users = True
    reads_query_time = False
    reads_history = True
    other_parameter_name = ("similarity",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.neighbours, self.shrink = config.k, config.shrink
        self.similarity = sp.csr_array((self.n_items, self.n_items))

    def prepare(self, dataset: PlaceDataset) -> None:
        """Find each place's nearest places by the cosine of their visitors."""
        visited = sp.csr_matrix(dataset.training.visited)
        finder = ComputeSimilarity(visited, topk=self.neighbours, shrink=self.shrink)
        self.similarity = sp.csr_array(finder.compute_similarity("item")[1])

    def score(self, histories: Histories) -> np.ndarray:
        """Sum the similarities of the distinct places visited."""
        return (histories.visited(self.n_items) @ self.similarity).toarray()
