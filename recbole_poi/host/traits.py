"""What the host needs to know about a model class, whoever wrote it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from recbole.utils import ModelType

from recbole_poi.data.visits import Histories, Visits

if TYPE_CHECKING:
    from recbole_poi.host.dataset import PlaceDataset


class UndatedVisits(Visits):
    """Visits that came to `recommend` without times. The order is real; the times are assumed."""


class PlaceModel:
    """The hooks that a RecBole model may use. A plain RecBole model needs none of them.

    Attributes:
        reads_history: It scores from `interaction.histories`, not from the user's id alone.
        reads_text: It needs the training texts loaded.
        needs: The columns it cannot work without: timestamp, coordinates, categories or text.
        causal: A sequential model whose `encode` gives a state for every position, each of which
            has seen no later position. It learns from all of them at once.
        serves_new_users: It can score a history whose user is 0, one that training never saw.
            Left at None, it is true if the user's id is found to change no score.
        notes: What the result should tell the user, such as a part left out.
    """

    reads_history = False
    reads_text = False
    needs: tuple[str, ...] = ()
    causal = False
    serves_new_users: bool | None = None
    notes: tuple[str, ...] = ()

    def prepare(self, dataset: "PlaceDataset") -> None:
        """Fit what gradient descent does not. Runs once before training, and not on loading.

        Keep the results in buffers, or in attributes listed in `other_parameter_name`: arrays,
        sparse matrices or JSON values.
        """

    def batches(self, dataset: "PlaceDataset", rng: np.random.Generator) -> Iterator[Interaction]:
        """Yield one epoch. Override it to replace the batches that RecBole's models get."""
        raise NotImplementedError

    def explain(self, histories: Histories, places: np.ndarray) -> list[list[list[str]]]:
        """Return, for `[cases, k]` recommended places, the reasons for each, as finished sentences.

        Place 0 is padding, and its reasons are not read. It is called without gradients, on the
        histories that were just scored. If `histories.visits` is `UndatedVisits`, no sentence may
        speak of a day, an hour or a time gap.
        """
        return [[[] for _ in row] for row in places]


@dataclass(frozen=True)
class Traits:
    """`PlaceModel`'s declarations, with defaults for classes that make none."""

    sequential: bool
    closed_form: bool
    reads_history: bool
    reads_text: bool
    needs: tuple[str, ...]
    causal: bool
    own_batches: bool
    batches_of_users: bool


_TRAINED_ON_USERS = {"CDAE", "DiffRec", "ENMF", "MacridVAE", "MultiDAE", "MultiVAE", "RecVAE"}
_READ_CATEGORIES = {"FDSA", "GRU4RecF", "SASRecF"}


def recbole_ancestors(model_class: type) -> list[str]:
    """Return the names of RecBole's classes that a class is or extends, nearest first."""
    return [base.__name__ for base in model_class.__mro__ if base.__module__.startswith("recbole.")]


def traits(model_class: type) -> Traits:
    """Describe a model class."""
    sequential = issubclass(model_class, SequentialRecommender)
    ancestors = set(recbole_ancestors(model_class))
    needs = tuple(getattr(model_class, "needs", ()))
    needs += ("timestamp",) * sequential + ("categories",) * bool(ancestors & _READ_CATEGORIES)
    traditional = getattr(model_class, "type", None) == ModelType.TRADITIONAL
    return Traits(
        sequential=sequential,
        closed_form=traditional and issubclass(model_class, PlaceModel),
        reads_history=sequential or getattr(model_class, "reads_history", False),
        reads_text=getattr(model_class, "reads_text", False),
        needs=needs,
        causal=getattr(model_class, "causal", False),
        own_batches=getattr(model_class, "batches", PlaceModel.batches) is not PlaceModel.batches,
        batches_of_users=bool(ancestors & _TRAINED_ON_USERS),
    )
