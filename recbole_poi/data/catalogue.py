"""What is known of each place, by index."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data.columns import CATEGORIES, LATITUDE, LONGITUDE, NAME, PLACE, TAGS
from recbole_poi.data.geo import EARTH_RADIUS_KM, positions_km
from recbole_poi.data.tables import own_columns
from recbole_poi.ops.indexing import count_matrix

PADDING_ID = "[PAD]"
FAR_KM = 1e5  # Further than any two places on Earth.


@dataclass(frozen=True)
class Catalogue:
    """The places that can be recommended. Every property is by place index, and 0 is padding.

    Attributes:
        table: The places table, sorted by id. Row `i` is the place with index `i + 1`.
    """

    table: pd.DataFrame

    def __len__(self) -> int:
        return len(self.table) + 1

    @cached_property
    def ids(self) -> list[str]:
        """The places' own ids."""
        return [PADDING_ID, *self.table[PLACE].tolist()]

    @cached_property
    def names(self) -> list[str]:
        """Names, empty where missing."""
        return ["", *self.table[NAME].tolist()] if NAME in self.table else [""] * len(self)

    @cached_property
    def categories(self) -> list[list[str]]:
        """Each place's categories."""
        return self._lists(CATEGORIES)

    @cached_property
    def tags(self) -> list[list[str]]:
        """Each place's tags."""
        return self._lists(TAGS)

    @cached_property
    def columns(self) -> pd.DataFrame:
        """The places' columns of the user's own: numbers, or text that is empty where missing."""
        own = self.table[own_columns(self.table)].reindex(range(-1, len(self.table)))
        return own.fillna(dict.fromkeys(own.select_dtypes("str"), "")).reset_index(drop=True)

    @cached_property
    def category_names(self) -> list[str]:
        """Every category, sorted."""
        return sorted(set(chain.from_iterable(self.categories)))

    @cached_property
    def category_matrix(self) -> sp.csr_array:
        """A `[places, category_names]` matrix, with a one for each of a place's categories."""
        places = np.repeat(np.arange(len(self)), list(map(len, self.categories)))
        columns = pd.Index(self.category_names).get_indexer(
            list(chain.from_iterable(self.categories))
        )
        return count_matrix(places, columns, (len(self), len(self.category_names))).sign()

    @cached_property
    def descriptions(self) -> list[str]:
        """Each place's name, categories and tags as one text."""
        parts = zip(self.names, self.categories, self.tags, strict=True)
        return [" ".join([name, *kinds, *tags]).strip() for name, kinds, tags in parts]

    @cached_property
    def coordinates(self) -> np.ndarray:
        """`[places, 2]` latitudes and longitudes, NaN where missing."""
        known = self.table.reindex(columns=[LATITUDE, LONGITUDE]).to_numpy(dtype=np.float64)
        return np.vstack([np.full((1, 2), np.nan), known])

    @cached_property
    def points_km(self) -> np.ndarray:
        """`[places, 3]` points in space, so that a Euclidean distance is in kilometres.

        A place with no coordinates is put far from every other.
        """
        points = positions_km(self.coordinates)
        far_apart = FAR_KM + 1e3 * np.arange(len(self))[:, None]
        return np.where(np.isnan(points), far_apart, points)

    def within(self, centre: np.ndarray, radius_km: float) -> np.ndarray:
        """Return the places within a great-circle distance of a latitude and longitude."""
        chord_km = 2 * EARTH_RADIUS_KM * np.sin(min(radius_km / EARTH_RADIUS_KM, np.pi) / 2)
        return np.array(self._tree.query_ball_point(positions_km(centre), chord_km), dtype=np.int64)

    def nearest(self, places: np.ndarray, count: int) -> np.ndarray:
        """Add an axis with the places that are nearest to each, itself among them."""
        return self._tree.query(self.points_km[places], range(1, min(count, len(self)) + 1))[1]

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # Slow to import, and only a radius needs it.

        return KDTree(self.points_km)

    @cached_property
    def has_coordinates(self) -> bool:
        """Whether any place has them."""
        return not np.isnan(self.coordinates).all()

    def _lists(self, column: str) -> list[list[str]]:
        values = self.table[column] if column in self.table else [[]] * len(self.table)
        return [[], *(list(value) for value in values)]
