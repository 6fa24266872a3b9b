"""The base of models that are computed from the training rows, with no gradient descent."""

from typing import Any

import numpy as np
import torch
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType, ModelType

from recbole_poi.data.visits import Histories
from recbole_poi.errors import ModelError
from recbole_poi.host.queries import Query
from recbole_poi.models.full_sort import FullSortMixin

_MAX_TABLE_GB = 8


class ClosedForm(FullSortMixin, GeneralRecommender):
    """A model with no gradient descent. A subclass fits in `prepare`, and implements `score`.

    Example:
        >>> class Unpopular(ClosedForm):
        ...     other_parameter_name = ("n_visitors",)  # What a run folder saves.
        ...     n_visitors = None
        ...
        ...     def prepare(self, dataset):
        ...         self.n_visitors = dataset.training.visited.sum(axis=0)
        ...
        ...     def score(self, histories):
        ...         return -self.n_visitors[None].repeat(len(histories), axis=0)
    """

    type = ModelType.TRADITIONAL
    input_type = InputType.POINTWISE
    closed_form = True
    samples_negatives = False

    def score(self, histories: Histories) -> np.ndarray:
        """Return `[histories, places]` scores. Column 0 is padding, and is not read."""
        raise NotImplementedError

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        return torch.from_numpy(self.score(interaction.histories))

    def restore(self, weights: dict[str, torch.Tensor], others: dict[str, Any]) -> None:
        """Take a run folder's state, without the placeholder weight of format version 1."""
        weights.pop("unused", None)
        super().restore(weights, others)


def require_square_table(model: str, n_places: int, *, copies: int) -> None:
    """Refuse at once a model that would hold too many float32 `[places, places]` tables."""
    gigabytes = copies * 4 * n_places**2 / 1e9
    if gigabytes > _MAX_TABLE_GB:
        raise ModelError(
            f"{model} would need {gigabytes:.0f} GB for {n_places - 1:,} places, and the limit is "
            f"{_MAX_TABLE_GB} GB. Use ItemKNN, or keep fewer places with --min_place_checkins."
        )
