"""What a group of Locus's features is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch

from recbole_poi.config.run_settings import DISCOVER, NEXT
from recbole_poi.data.cache import Arrays
from recbole_poi.data.changes import Changes
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.pool import Pool
from recbole_poi.models.locus.queries import QueryBatch

# Words a reason for recommending a place to a user, or returns None if there is nothing to say.
Reason = Callable[[UserContext, int], str | None]


@dataclass
class FeatureInputs:
    """What features are computed from, for one batch of queries.

    Attributes:
        queries: The users' histories.
        tables: By group, the arrays that its `fit` returned.
        pool: What retrieval found out about the candidates, in their order.
    """

    queries: QueryBatch
    tables: Mapping[str, Arrays]
    pool: Pool


class FeatureGroup:
    """Some related features of a user and a candidate place.

    A feature must not depend on the asking user's own training rows, since in training those hold
    the answer. Read the user's visits from the queries, and others' from what `fit` returns.

    Attributes:
        name: What the `signals` setting calls the group.
        columns: The names of its features, in the order that `compute` returns them.
        default_tasks: The tasks under which it is used unless `signals` says otherwise.
        from_visits: Whether its features come from others' visits to the candidate. They are then
            zero for a new place.
        city: The training rows and the places.
    """

    name: ClassVar[str]
    columns: ClassVar[Sequence[str]]
    default_tasks: ClassVar[Sequence[str]] = (DISCOVER, NEXT)
    from_visits = False

    def __init__(self, city: City) -> None:
        self.city = city

    def available(self) -> bool:
        """Return whether the data has this group's input."""
        return True

    def fit(self, users: np.ndarray) -> Arrays:
        """Return tables fitted on the training rows of the users that a mask marks.

        It is called without each fold that training uses, and then with every user. A training
        query is given the tables that lack its user: these are out-of-fold features. Run folders
        keep the last result.
        """
        return {}

    def update(self, earlier: Arrays, changes: Changes) -> Arrays:
        """Return the tables for updated data. Review texts are then no longer at hand."""
        return self.fit(np.ones(self.city.data.shape[0], dtype=bool))

    def fits_on_rows(self) -> bool:
        """Return whether `fit` reads any training row. If not, one call serves every fold."""
        return type(self).fit is not FeatureGroup.fit

    def compute(self, inputs: FeatureInputs, candidates: np.ndarray) -> np.ndarray:
        """Return `[queries, candidates, columns]` finite values. Candidate 0 is padding."""
        raise NotImplementedError

    def penalty(self, features: torch.Tensor) -> torch.Tensor | float:
        """Return what to take off the network's scores, given this group's own features."""
        return 0.0

    @staticmethod
    def explain(user: UserContext, place: int) -> str | None:
        """Return a true sentence that speaks for a place whose score this group raised, or None."""
        return None

    def reason_for(self, column: str) -> Reason:
        """Return the function that words the reason which a feature counts towards."""
        return self.explain
