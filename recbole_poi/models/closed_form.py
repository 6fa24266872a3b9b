"""The base of models that are computed from the training rows, with no gradient descent."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType, ModelType

from recbole_poi.data.visits import Histories
from recbole_poi.errors import UserError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import Query
from recbole_poi.models.whole_rows import WholeRows

_LARGEST_TABLE_GB = 8


class ClosedForm(WholeRows, GeneralRecommender):
    """A subclass fits in `prepare` and implements `score`. RecBole runs one empty epoch."""

    type = ModelType.TRADITIONAL
    input_type = InputType.POINTWISE

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.unused = torch.nn.Parameter(torch.zeros(1))  # RecBole's loop needs a gradient.

    def score(self, histories: Histories) -> np.ndarray:
        """Return `[histories, places]` scores."""
        raise NotImplementedError

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return zero: nothing is left to learn."""
        return 0 * self.unused.sum()

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        return torch.from_numpy(self.score(interaction.histories))


def require_square_table(model: str, n_places: int, *, copies: int) -> None:
    """Refuse at once a model that would hold too many float32 `[places, places]` tables."""
    gigabytes = copies * 4 * n_places**2 / 1e9
    if gigabytes > _LARGEST_TABLE_GB:
        raise UserError(
            f"{model} would need {gigabytes:.0f} GB for {n_places - 1:,} places, and the limit is "
            f"{_LARGEST_TABLE_GB} GB. Use ItemKNN, or keep fewer places with --min_place_checkins."
        )
