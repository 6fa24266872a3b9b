"""The training rows: all that a model is allowed to fit anything on."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from recbole_poi.data.cache import ArrayCache, Arrays
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.timer import StageTimer
from recbole_poi.data.visits import Visits
from recbole_poi.errors import DataError
from recbole_poi.ops.indexing import count_matrix


@dataclass(frozen=True)
class TrainingData:
    """What a model is fitted on: the training rows and the places. It holds no held-out row.

    Attributes:
        visits: The training check-ins.
        places: The catalogue.
        user_ids: Every user's own id, by index, with padding first.
        rating: Each row's rating, NaN where missing; None if the data has none.
        sentiment: Each row's ready sentiment level, likewise.
        text: Each row's text; None if the data has none or it was not asked for.
        in_order: Whether each user's rows are in the order of their visits. Where they are not,
            as in most undated data, they are shuffled.
        columns: The check-ins' columns of the user's own, with a row for each of `visits`.
        graph: The edges of the data's own knowledge graph, if it has one.
        timer: Times the stages of the run.
        cache: Keeps the results of `cached`.
    """

    visits: Visits
    places: Catalogue
    user_ids: list[str]
    rating: np.ndarray | None = None
    sentiment: np.ndarray | None = None
    text: pa.LargeStringArray | None = None
    in_order: bool = False
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    graph: pd.DataFrame | None = None
    timer: StageTimer = field(default_factory=StageTimer)
    cache: ArrayCache = field(default_factory=ArrayCache)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and places, each counting padding."""
        return len(self.user_ids), len(self.places)

    @cached_property
    def counts(self) -> sp.csr_array:
        """`[users, places]` visit counts."""
        return count_matrix(self.visits.user, self.visits.place, self.shape)

    @cached_property
    def visited(self) -> sp.csr_array:
        """`[users, places]` with a one for each distinct pair."""
        return self.counts.sign()

    @cached_property
    def has_text(self) -> bool:
        """Whether any training row has text."""
        return self.text is not None and bool(pc.max(pc.binary_length(self.text)).as_py())

    @property
    def known_rating(self) -> np.ndarray | None:
        """`rating`, or None if no training row has one."""
        return None if self.rating is None or np.isnan(self.rating).all() else self.rating

    @cached_property
    def rating_scale(self) -> tuple[float, float]:
        """The lowest and the highest rating: 1 and 5, unless the ratings go outside that."""
        ratings = self.known_rating
        if ratings is None or (np.nanmin(ratings) >= 1 and np.nanmax(ratings) <= 5):
            return 1.0, 5.0
        return float(np.nanmin(ratings)), float(np.nanmax(ratings))

    @cached_property
    def neutral_rating(self) -> float:
        """The middle of the scale, or the median if that is lower. A lower rating is a dislike."""
        ratings = self.known_rating
        middle = sum(self.rating_scale) / 2
        return middle if ratings is None else min(middle, float(np.nanmedian(ratings)))

    def count_writers(self) -> np.ndarray:
        """Return how many people wrote a text about each place."""
        if self.text is None:
            return np.zeros(len(self.places), dtype=np.int64)
        wrote = pc.binary_length(self.text).to_numpy() > 0
        writers = count_matrix(self.visits.place[wrote], self.visits.user[wrote], self.shape[::-1])
        return np.diff(writers.indptr)

    def pair_means(self, values: np.ndarray) -> sp.csr_array:
        """Average a value per row over each user and place. NaN is left out; zero is kept."""
        known = ~np.isnan(values)
        pairs = self.visits.user[known], self.visits.place[known]
        means = sp.csr_array((values[known], pairs), shape=self.shape)
        means.data /= count_matrix(*pairs, self.shape).data
        return means

    def cached(self, stage: str, settings: object, compute: Callable[[], Arrays]) -> Arrays:
        """Return a stage's result, computed once for these rows and these (JSON) settings."""
        with self.timer.timed(stage):
            arrays, was_there = self.cache.get(stage, [self.digest, settings], compute)
        self.timer.was_cached.setdefault(stage, was_there)
        return arrays

    def has(self, column: str) -> bool:
        """Return whether the data has `timestamp`, `coordinates`, `categories` or review `text`."""
        checks = {
            "timestamp": lambda: self.visits.time is not None,
            "coordinates": lambda: self.places.has_coordinates,
            "categories": lambda: any(self.places.categories),
            "text": lambda: self.has_text,
        }
        return checks[column]()

    def require(self, columns: Iterable[str], who: str) -> None:
        """Raise DataError if the data lacks any of the columns that `who` needs."""
        for column in columns:
            if not self.has(column):
                name = "latitude and longitude" if column == "coordinates" else column
                raise DataError(
                    f"{who} needs {name}, which this data set does not have. "
                    "Convert it again with that, or choose something else."
                )

    @cached_property
    def digest(self) -> str:
        """A hash of all that a model can read."""
        places = self.places
        described = [self.user_ids, places.ids, places.names, places.categories, places.tags]
        digest = hashlib.sha256(json.dumps([self.in_order, *described]).encode())
        visits = self.visits
        columns = [visits.user, visits.place, visits.time, visits.local_time, self.rating]
        for column in (*columns, visits.trajectory, self.sentiment, self.places.coordinates):
            digest.update(b"-" if column is None else column.tobytes())
        for table in (self.columns, places.columns, pd.DataFrame(self.graph)):
            for name, values in table.items():
                digest.update(
                    name.encode() + pd.util.hash_pandas_object(values).to_numpy().tobytes()
                )
        if self.text is not None:
            for buffer in self.text.buffers()[1:]:
                digest.update(buffer)
        return digest.hexdigest()
