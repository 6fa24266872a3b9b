"""The base of models for which one place's score costs as much as every place's."""

from typing import Any

import torch

from recbole_poi.data.columns import PLACE
from recbole_poi.host.queries import Query
from recbole_poi.host.traits import PlaceModel


class FullSortMixin(PlaceModel):
    """A mixin that answers `predict` from a `full_sort_predict` whose scores are on the CPU."""

    full_sort_predict: Any

    def predict(self, interaction: Query) -> torch.Tensor:
        """Score one place for each case."""
        places = interaction[PLACE].cpu()
        return self.full_sort_predict(interaction)[torch.arange(len(places)), places]
