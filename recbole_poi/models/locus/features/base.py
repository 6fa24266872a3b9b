"""What a group of Locus's features is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, ClassVar, TypeVar

import numpy as np

from recbole_poi.config.run_settings import DISCOVER, NEXT
from recbole_poi.data.cache import Arrays
from recbole_poi.models.locus.city import City, InteractionIndex
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.queries import QueryBatch, Weighting

Computed = TypeVar("Computed")
# Words a reason for recommending a place to a user, or returns None if there is nothing to say.
Reason = Callable[[UserContext, int], str | None]


@dataclass
class FeatureInputs:
    """What features are computed from, for one batch of queries.

    Attributes:
        queries: The users' histories.
        city: The training rows and the places.
        tables: By group, the arrays that its `fit` returned.
    """

    queries: QueryBatch
    city: City
    tables: Mapping[str, Arrays]
    _results: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def once(self, function: Callable[[QueryBatch, InteractionIndex], Computed]) -> Computed:
        """Return `function(queries, index)`, which retrieval and features then share."""
        if function not in self._results:
            self._results[function] = function(self.queries, self.city.index)
        return self._results[function]


class FeatureGroup:
    """Some related features of a user and a candidate place.

    A feature must not depend on the asking user's own training rows, since in training those hold
    the answer. Read the user's visits from the queries, and others' from what `fit` returns.

    Attributes:
        name: What the `signals` setting calls the group.
        columns: The names of its features, in the order that `compute` returns them.
        default_tasks: The tasks under which it is used unless `signals` says otherwise.
        city: The training rows and the places.
    """

    name: ClassVar[str]
    columns: ClassVar[Sequence[str]]
    default_tasks: ClassVar[Sequence[str]] = (DISCOVER, NEXT)

    def __init__(self, city: City) -> None:
        self.city = city

    def available(self) -> bool:
        """Return whether the data has this group's input."""
        return True

    def fit(self, users: np.ndarray) -> Arrays:
        """Return tables fitted on the training rows of the users that a mask marks.

        It is called once for each fold and once with every user. A training query is given the
        tables that lack its user: these are out-of-fold features. Run folders keep the last ones.
        """
        return {}

    def fits_on_rows(self) -> bool:
        """Return whether `fit` reads any training row. If not, one call serves every fold."""
        return True

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        """Return `[queries, candidates, columns]` finite values. Candidate 0 is padding."""
        raise NotImplementedError

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        """Return a true sentence that speaks for a place whose score this group raised, or None."""
        return None

    def reason_for(self, column: str) -> Reason:
        """Return the function that words the reason which a feature counts towards."""
        return self.explain


def column_numbers(columns: Sequence[str]) -> Any:
    """Return an enumeration of columns, by which compiled loops can index them."""
    return IntEnum("Column", list(columns), start=0)


def per_weighting(prefix: str) -> list[str]:
    """Return the names of a feature that comes once for each `Weighting`."""
    return [f"{prefix}_{weighting.name}" for weighting in Weighting]


def of_candidates(values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the candidates' rows of `[queries, places, columns]` values."""
    n_queries, n_places = values.shape[:2]
    cells = candidates + n_places * np.arange(n_queries)[:, None]
    return values.reshape(n_queries * n_places, -1).take(cells, axis=0)
