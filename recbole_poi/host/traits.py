"""The interface between a model and this package: what it declares, and the hooks it may use."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import BaseModel
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import (
    ContextRecommender,
    KnowledgeRecommender,
    SequentialRecommender,
)
from torch import nn

from recbole_poi.config.schema import Settings
from recbole_poi.data.changes import Changes
from recbole_poi.data.visits import Histories
from recbole_poi.host.compat.quirks import CACHED_EMBEDDINGS
from recbole_poi.host.compat.recbole_models import quirks_of
from recbole_poi.host.context import JoinsFeatures
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.ops.shortlists import Shortlists


class PlaceModel:
    """A mixin for a RecBole model that declares what it needs and can do.

    A plain RecBole model works without it, and is given these defaults. A subclass inherits its
    parent's declarations, so change any that it makes untrue.

    Attributes:
        settings_class: A `Settings` class with the types, ranges and descriptions of the model's
            own settings. Those of its base classes are added.
        default_settings: Defaults by name, for its own settings or any other. A setting that no
            class declares gets the type of its default.
        task_settings: Defaults that differ under one task, as in `{"next": {"epochs": 5}}`.
        search_space: What `tune` searches by default, as in `{"scale": {"uniform": [0, 1]}}`.
        needs: The columns it cannot work without: timestamp, coordinates, categories or text.
        reads_text: Whether it needs the training texts loaded.
        reads_features: Whether it reads `user_feat` and `item_feat`. Context-aware models do.
        reads_graph: Whether it reads the knowledge graph. Knowledge-aware models do.
        reads_trajectories: Whether its sequences say where each trajectory starts.
        reads_ratings: Whether the ratings in a history change its scores.
        reads_history: Whether it scores from `interaction.histories`, not from the user's id alone.
        reads_query_time: Whether the time of the visit, where it is revealed, changes its scores.
        serves_new_users: Whether it can score a history whose user is 0, one that training never
            saw. If this or `reads_query_time` is None, it is found by trying the model.
        reveals_visitors: Whether a visit to a place with one visitor would bring up that person's
            other places. If so, such visits are left out where they are most of a history.
        sequential: Whether it extends RecBole's `SequentialRecommender`. Set automatically.
        causal: Whether it gives a state for every position of a sequence. `Causal` sets this.
        window_overlap: For a causal model, the share of a training window that repeats the one
            before it. That part is only read, so that each target has a long history.
        trains_on_trajectories: Whether each trajectory starts a new window. A batch then has many
            users, which a table of users needs.
        stages: Its stages of training, if it has several. See `begin_stage`.
        gives_shortlists: Whether `score_shortlists` agrees with `full_sort_predict`.
        can_update: Whether `take_over` lets it follow changes in the data without training.
        closed_form: Whether it has no gradient descent. `ClosedForm` sets this.
        samples_negatives: Whether its training batches need sampled negatives.
        trains_on_users: Whether a training batch is only user ids, as an autoencoder's is.
        place_tables: Its attributes that are embedding tables of places. `poi_embedding` starts
            them, and `similar` compares them.
        starting_vectors: The `[places, size]` vectors that `poi_embedding` gave, if any.
        word_vectors: CAPE's words and their vectors, if it gave those.
        notes: What the result should tell the user, such as a part that was left out.
    """

    settings_class: ClassVar[type[BaseModel]] = Settings
    default_settings: ClassVar[dict[str, Any]] = {}
    task_settings: ClassVar[dict[str, dict[str, Any]]] = {}
    search_space: ClassVar[dict[str, Any] | None] = None

    needs: tuple[str, ...] = ()
    reads_text = False
    reads_features = False
    reads_graph = False
    reads_trajectories = False
    reads_ratings = False
    reads_history = False
    reads_query_time: bool | None = None
    serves_new_users: bool | None = None
    reveals_visitors = True
    sequential = False
    causal = False
    window_overlap = 0.0
    trains_on_trajectories = False
    stages: tuple[str, ...] = ()
    gives_shortlists = False
    can_update = False
    closed_form = False
    samples_negatives = True
    trains_on_users = False
    place_tables: tuple[str, ...] = ("item_embedding",)
    starting_vectors: np.ndarray | None = None
    word_vectors: tuple[list[str], np.ndarray] | None = None
    notes: tuple[str, ...] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if issubclass(cls, ContextRecommender):
            cls.reads_features = True
        if issubclass(cls, KnowledgeRecommender):
            cls.reads_graph = True
        if issubclass(cls, SequentialRecommender):
            cls.sequential = True
            cls.reads_history = True
            cls.needs = tuple(dict.fromkeys([*cls.needs, "timestamp"]))

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit what gradient descent does not. Runs once before training, and not on loading.

        Keep the results in buffers, or in attributes listed in `other_parameter_name`: arrays,
        sparse matrices or JSON values.
        """

    def batches(
        self, dataset: PlaceDataset, rng: np.random.Generator
    ) -> Iterator[Interaction] | None:
        """Yield one epoch of training batches, or return None to get the usual ones."""
        return None

    def begin_stage(self, stage: str) -> None:
        """Switch to one of `stages`. Each but the last is trained for `pretrain_epochs`."""

    def after_step(self) -> None:
        """React to a step of the optimiser, for example by averaging the weights."""

    def take_over(self, earlier: Any, dataset: PlaceDataset, changes: Changes) -> None:
        """Take what an earlier model learned, for data that `update` has changed.

        It is called in place of `prepare` and of training, if `can_update` is set.
        """
        self.prepare(dataset)

    def remembering(self) -> AbstractContextManager[Any]:
        """Return a block in which `explain` follows scoring, and so may reuse its work."""
        return nullcontext()

    def finish_training(self) -> None:
        """Let go of what only training needed."""

    def score_shortlists(self, histories: Histories) -> Shortlists:
        """Score only some places for each history. It is called if `gives_shortlists` is set."""
        raise NotImplementedError

    def explain(self, histories: Histories, places: np.ndarray) -> list[list[list[str]]]:
        """Return, for `[cases, k]` recommended places, the reasons for each, as finished sentences.

        Place 0 is padding, and its reasons are not read. It is called without gradients, on the
        histories that were just scored. If `histories.visits` is `UndatedVisits`, no sentence may
        speak of a day, an hour or a time gap. A `Sentence` also gives its facts to the caller.
        """
        return [[[] for _ in row] for row in places]

    def restore(self: Any, weights: dict[str, torch.Tensor], others: dict[str, Any]) -> None:
        """Take the `state_dict` and the `other_parameter`s that a run folder holds."""
        if self.stages:
            self.begin_stage(self.stages[-1])
        self.load_state_dict(weights)
        self.load_other_parameter({name: others[name] for name in learned_attributes(self)})


def learned_attributes(model: Any) -> dict[str, Any]:
    """Return a model's `other_parameter`s, apart from caches and what `state_dict` has already."""
    return {
        name: value
        for name, value in model.other_parameter().items()
        if name not in CACHED_EMBEDDINGS and not isinstance(value, nn.Module)
    }


def place_tables(model: PlaceModel, n_places: int) -> list[nn.Embedding]:
    """Return a model's embedding tables of places. BERT4Rec's has one more row, for its mask."""
    tables = (getattr(model, name, None) for name in model.place_tables)
    embeddings = (table for table in tables if isinstance(table, nn.Embedding))
    return [table for table in embeddings if table.num_embeddings in (n_places, n_places + 1)]


@cache
def as_place_model(model_class: type) -> type[PlaceModel]:
    """Return any RecBole model class as a `PlaceModel`, mended and declared as its quirks say."""
    quirks = quirks_of(model_class)
    bases = [quirks.repair] if quirks.repair else []
    if issubclass(model_class, ContextRecommender):
        bases.append(JoinsFeatures)
    is_mended = bool(bases or quirks.declares)
    bases.append(model_class)
    if not issubclass(model_class, PlaceModel):
        bases.append(PlaceModel)
    elif not is_mended:
        return model_class
    declared = {
        name: value
        for name, value in quirks.declares.items()
        if getattr(model_class, name, None) in (None, getattr(PlaceModel, name))
    }
    return type(
        model_class.__name__, tuple(bases), {"__module__": model_class.__module__, **declared}
    )
