"""What is known of each place, by index."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data.columns import CATEGORIES, LATITUDE, LONGITUDE, NAME, PLACE, TAGS
from recbole_poi.data.visits import count_matrix

PADDING_ID = "[PAD]"


@dataclass(frozen=True)
class Catalogue:
    """The places that can be recommended. Every property starts with an entry for padding.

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
    def category_matrix(self) -> sp.csr_array:
        """A `[places, categories]` matrix of ones, with the categories in sorted order."""
        places = np.repeat(np.arange(len(self)), [len(own) for own in self.categories])
        flat = pd.Series([category for own in self.categories for category in own], dtype="str")
        codes, distinct = pd.factorize(flat, sort=True)
        return count_matrix(places, codes, (len(self), len(distinct))).sign()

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

    @property
    def has_coordinates(self) -> bool:
        """Whether any place has them."""
        return not np.isnan(self.coordinates).all()

    def _lists(self, column: str) -> list[list[str]]:
        values = self.table[column] if column in self.table else [[]] * len(self.table)
        return [[], *(list(value) for value in values)]
