"""USG (Ye et al., SIGIR 2011) without friendships: user-based CF and a power law of distance."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field

from recbole_poi.config.run_settings import NEXT
from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.geo import distance_km
from recbole_poi.data.visits import Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import require_square_table
from recbole_poi.models.general.ucf import UCF
from recbole_poi.ops.indexing import slices

_NEAREST_KM = 0.01
_MAX_KM = 20_000.0
_PLACES_PER_BLOCK = 256


def distance_exponent(visited: sp.csr_array, coordinates: np.ndarray) -> float:
    """Return the log-log slope of the histogram of distances between places of one user.

    Bins are 1 km wide, and the first is left out. The slope is 0 if fewer than two are filled.
    """
    pairs = sp.triu(visited.T @ visited, k=1)
    apart = distance_km(coordinates[pairs.row], coordinates[pairs.col])
    counts = np.bincount(apart[apart >= 1].astype(np.int64), pairs.data[apart >= 1])
    filled = np.flatnonzero(counts)
    return float(np.polyfit(np.log(filled), np.log(counts[filled]), 1)[0]) if len(filled) > 1 else 0


class USGSettings(Settings):
    geo_weight: float = Field(ge=0, le=1, description="The share of the score from distance.")


class USG(UCF):
    """Blends the two scores, each divided by its largest value among the candidates."""

    settings_class = USGSettings
    default_settings = read_properties("model/USG")
    search_space = read_properties("search/USG")
    needs = ("coordinates",)
    other_parameter_name = ("exponent",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        require_square_table("USG", self.n_items, copies=1)
        self.geo_weight, self.revisits = config.geo_weight, config.task == NEXT
        self.exponent = 0.0
        self._positions = torch.from_numpy(dataset.training.places.points_km)
        # Rows are filled when a history first needs them, so one request does not pay for all.
        self._log_km = np.zeros((self.n_items, self.n_items), dtype=np.float32)
        self._filled = np.zeros(self.n_items, dtype=bool)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit the power law."""
        self.exponent = min(distance_exponent(self.visited, dataset.training.places.coordinates), 0)
        if not self.exponent:
            self.notes = ("Distance is left out: visits do not get rarer with it beyond 1 km.",)

    def score(self, histories: Histories) -> np.ndarray:
        """Blend the votes with the product of the power law over the places visited."""
        seen, votes = histories.visited(self.n_items), super().score(histories)
        self._fill(np.unique(seen.indices))
        log_product = self.exponent * (seen @ self._log_km).astype(np.float64)
        candidate = np.ones(votes.shape, dtype=bool) if self.revisits else seen.toarray() == 0
        candidate[:, 0] = False
        most_votes = votes.max(axis=1, keepdims=True, where=candidate, initial=0)
        nearest = log_product.max(axis=1, keepdims=True, where=candidate, initial=-np.inf)
        nearness = np.exp(np.minimum(log_product - nearest, 0))
        votes /= np.where(most_votes > 0, most_votes, 1)
        return (1 - self.geo_weight) * votes + self.geo_weight * nearness

    def _fill(self, places: np.ndarray) -> None:
        missing = places[~self._filled[places]]
        for block in slices(len(missing), _PLACES_PER_BLOCK):
            rows = missing[block]
            apart = torch.cdist(
                self._positions[rows], self._positions, compute_mode="donot_use_mm_for_euclid_dist"
            )
            self._log_km[rows] = apart.clamp_(_NEAREST_KM, _MAX_KM).log_()
        self._filled[missing] = True
