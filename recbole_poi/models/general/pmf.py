"""PMF (Salakhutdinov and Mnih, NIPS 2007) on visit counts."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.als import factorize


class PMFSettings(Settings):
    embedding_size: int = Field(ge=1, description="Factors of each user and place.")
    penalty: float = Field(gt=0, description="Their L2 penalty.")
    zero_weight: float = Field(ge=0, le=1, description="The weight of unvisited cells. PMF has 0.")


class PMF(ClosedForm):
    """Fits the visited cells alone, with the solver of CARec's check-in and sentiment modules."""

    settings_class = PMFSettings
    default_settings = read_properties("model/PMF")
    search_space = read_properties("search/PMF")
    serves_new_users = False
    reads_query_time = False
    other_parameter_name = ("user_factors", "place_factors")

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.user_factors = self.place_factors = np.zeros((0, 0), dtype=np.float32)

    def observed(self, data: TrainingData) -> sp.csr_array:
        """Return the `[users, places]` values to factorise."""
        return data.counts

    def prepare(self, dataset: PlaceDataset) -> None:
        """Solve for both tables of factors."""
        config = dataset.config
        factors = factorize(
            self.observed(dataset.training),
            size=config.embedding_size,
            penalty=config.penalty,
            zero_weight=config.zero_weight,
            rng=np.random.default_rng(config.seed),
        )
        self.user_factors, self.place_factors = factors.users, factors.places

    def score(self, histories: Histories) -> np.ndarray:
        """Return the predicted value of every cell of each user."""
        return self.user_factors[histories.user] @ self.place_factors.T
