"""Locus as a RecBole model."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, cast

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType
from torch.optim.swa_utils import AveragedModel

from recbole_poi.config.run_settings import DISCOVER, NEXT
from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.cache import Arrays
from recbole_poi.data.changes import Changes
from recbole_poi.data.visits import Histories
from recbole_poi.errors import DataError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import Query
from recbole_poi.models.full_sort import FullSortMixin
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.explain import kinds_of_reason, sentences
from recbole_poi.models.locus.extractor import (
    RETRIEVAL,
    CandidateBatch,
    FeatureExtractor,
    GroupTables,
    Retrieved,
    feature_names,
)
from recbole_poi.models.locus.features.category import CategorySimilarity
from recbole_poi.models.locus.features.diffusion import Diffusion
from recbole_poi.models.locus.features.neighbours import Neighbours
from recbole_poi.models.locus.features.own_ratings import OwnRatings
from recbole_poi.models.locus.features.registry import GROUPS, default_groups
from recbole_poi.models.locus.folds import fit_tables
from recbole_poi.models.locus.memo import Memo
from recbole_poi.models.locus.migration import from_version_1
from recbole_poi.models.locus.ranker import FirstLayer, Ranker
from recbole_poi.models.locus.training_data import (
    fit_retrieval,
    make_examples,
    sample_queries,
)
from recbole_poi.ops.parallel import parallel_map
from recbole_poi.ops.shortlists import Shortlists

_SAMPLE_FOR_SCALE = 2000
_MAX_AVERAGED_STEPS = 500
# Places off the shortlist follow it, in the order of their retrieval scores.
_MIN_CANDIDATE_SCORE = -60.0
_OTHERS_SCORE = -100.0
_FILTERED_SCORE = -1e4
_MAX_KEPT_BYTES = 1 << 30


class LocusSettings(Settings):
    signals: list[Literal[tuple(GROUPS)]] = Field(  # type: ignore[valid-type]
        description="The groups of features to use, where the data has their input."
    )
    shortlist_size: int = Field(ge=2, le=2000, description="Candidates that the network ranks.")
    training_cases: int = Field(ge=1, description="The most queries cut from the training rows.")
    hidden_size: int = Field(ge=1, description="The width of the network.")
    signal_dropout: float = Field(
        ge=0, lt=1, description="The share of features hidden in training."
    )


class _MovingAverage:
    """Averages weights over about `steps` steps, and over fewer at the start.

    A method of the model would make a reference cycle, and a server would never free that model.
    """

    steps = 1

    def __call__(self, mean: torch.Tensor, latest: torch.Tensor, count: Any) -> torch.Tensor:
        return mean.lerp(latest, max(1 / self.steps, 4 / (int(count) + 4)))


class Locus(FullSortMixin, GeneralRecommender):
    """A two-stage ranker whose network learns no vector for a user or a place.

    Retrieval gives every place a cheap score. A network then ranks the best of them by named
    features. Scoring uses an exponential moving average (EMA) of the network's weights.
    """

    settings_class = LocusSettings
    default_settings = read_properties("model/Locus") | {"signals": default_groups(DISCOVER)}
    task_settings: ClassVar = {
        NEXT: read_properties("model/Locus-next") | {"signals": default_groups(NEXT)}
    }
    search_space = read_properties("search/Locus")
    input_type = InputType.POINTWISE
    samples_negatives = False
    reads_history = True
    reads_text = True
    reads_query_time = True
    serves_new_users = True
    gives_shortlists = True
    can_update = True

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.config = config
        self.city = City(dataset.training, config.task)
        available = [name for name, group in GROUPS.items() if group(self.city).available()]
        groups = [name for name in available if name in config.signals]
        if Neighbours.name not in groups:  # Diffusion passes on its votes.
            groups = [name for name in groups if name != Diffusion.name]
        if not groups:
            raise DataError(f"This data has input only for these signals: {', '.join(available)}.")
        self.notes = (f"Signals: {', '.join(groups)}.",)
        self.tables: GroupTables = {}
        self.examples: Arrays = {}
        self._validation_features = Memo(0)
        self._being_explained = Memo(0)
        self._build(feature_names(groups))

    def _build(self, names: Sequence[str]) -> None:
        self.extractor = FeatureExtractor(self.city, names, self.config.shortlist_size)
        self._reasons = kinds_of_reason(self.extractor)
        self.reads_ratings = OwnRatings.name in self.extractor.groups
        categories = sp.csr_array((self.n_items, 0))
        if CategorySimilarity.name in self.extractor.groups:
            categories = self.city.data.places.category_matrix
        self.ranker = Ranker(len(names), categories, self.config.hidden_size)
        self._average = _MovingAverage()
        self.ema_ranker = AveragedModel(self.ranker, avg_fn=self._average).requires_grad_(False)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit the groups' tables, and compute the features of the training queries."""
        config = self.config
        groups, reading_rows = self.extractor.groups, self.extractor.reading_rows
        self.tables = fit_tables(self.city, [name for name in groups if name not in reading_rows])
        rng = np.random.default_rng(config.seed)
        queries = sample_queries(
            dataset.training,
            config.task,
            rng,
            most=config.training_cases,
            reveal_time=config.query_time == "target",
        )
        with dataset.training.timer.timed("features"):
            self.tables[RETRIEVAL] = fit_retrieval(queries, self.extractor, rng)
            self.examples = make_examples(queries, self.extractor, self.tables, rng)
        # These come last, so that they are never in memory beside a fold's.
        self.tables |= fit_tables(self.city, reading_rows)
        if empty := [name for name in groups if _is_blank(self.tables.get(name, {}))]:
            self.notes += (f"The data gave nothing usable for: {', '.join(empty)}.",)
        self._validation_features = Memo(_MAX_KEPT_BYTES)
        self._average.steps = min(self._steps_per_epoch, _MAX_AVERAGED_STEPS)
        sample = rng.permutation(len(self.examples["features"]))[:_SAMPLE_FOR_SCALE]
        self.ranker.standardize_for(torch.from_numpy(self.examples["features"][sample]))

    def batches(self, dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
        """Yield the training examples in a new order."""
        order = rng.permutation(len(self.examples["labels"]))
        for batch in np.array_split(order, self._steps_per_epoch):
            yield Interaction({k: torch.from_numpy(v[batch]) for k, v in self.examples.items()})

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the cross-entropy of each shortlist's softmax against its targets."""
        fields = {name: interaction[name] for name in CandidateBatch._fields}
        if rate := self.config.signal_dropout:  # A dropped feature is its mean for a whole list.
            dropped = torch.rand_like(fields["features"][:, :1].float()) < rate
            fields["features"] = torch.where(dropped, self.ranker.mean, fields["features"])
        scores = self.ranker(**fields).masked_fill(~interaction["is_allowed"], _FILTERED_SCORE)
        log_probabilities = scores.log_softmax(dim=1)
        labels = interaction["labels"].float()
        return -((log_probabilities * labels).sum(dim=1) / labels.sum(dim=1).sqrt()).mean()

    def after_step(self) -> None:
        """Update the moving average of the weights."""
        self.ema_ranker.update_parameters(self.ranker)

    def take_over(self, earlier: Any, dataset: PlaceDataset, changes: Changes) -> None:
        """Keep the network, and bring the groups' tables up to date."""
        self._build(earlier.extractor.names)
        self.tables = dict(earlier.tables)
        for name, group in self.extractor.groups.items():
            self.tables[name] = group.update(earlier.tables.get(name, {}), changes)
        weights = earlier.state_dict()
        if CategorySimilarity.name in self.extractor.groups:
            before = pd.Index(earlier.city.data.places.category_names)
            rows = torch.from_numpy(before.get_indexer(dataset.training.places.category_names))
            for key in [key for key in weights if key.endswith("categories.weight")]:
                weights[key] = weights[key].cpu()[rows] * (rows >= 0)[:, None]
        self.load_state_dict(weights)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Keep the features of what is scored in this block."""
        self._being_explained = Memo(_MAX_KEPT_BYTES)
        try:
            yield
        finally:
            self._being_explained = Memo(0)

    def finish_training(self) -> None:
        """Let go of the training examples and of the validation shortlists."""
        self.examples, self._validation_features = {}, Memo(0)

    def score_shortlists(self, histories: Histories) -> Shortlists:
        """Score the candidates by the network, and the rest of the pool by retrieval."""
        blocks = [histories.take(block) for block in self.extractor.blocks(len(histories))]
        places, scores = zip(*parallel_map(self._score, blocks), strict=True)
        return Shortlists(np.vstack(places), np.vstack(scores), self.n_items)

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place. Those outside the pool tie."""
        return torch.from_numpy(self.score_shortlists(interaction.histories).dense())

    def explain(self, histories: Histories, places: np.ndarray) -> list[list[list[str]]]:
        """Word the features that raised each place's score. A place off the shortlist has none."""
        explanations = super().explain(histories, places)
        kinds, is_lost = self._reasons
        for block in self.extractor.blocks(len(histories)):
            some = histories.take(block)
            [(candidates, _, layer)] = parallel_map(self._read, [some])
            shown = np.where(places[block] > 0, places[block], -1)
            matches = candidates.places[:, :, None] == shown[:, None]
            query, slot, position = matches.nonzero()
            cells = tuple(torch.from_numpy(index).to(self.device) for index in (query, slot))
            drops = self._trained.score_drops(layer, cells, is_lost.to(self.device))
            users = {
                case: UserContext(some.take(slice(case, case + 1)), self.city, self.tables)
                for case in set(query.tolist())
            }
            for case, at, own in zip(query.tolist(), position, drops.T.tolist(), strict=True):
                worded = sentences(users[case], shown[case, at], dict(zip(kinds, own, strict=True)))
                explanations[block.start + case][at] = worded
        return explanations

    def other_parameter(self) -> dict[str, Any]:
        """Return what a run folder keeps beside the network: feature names, and the tables."""
        tables = {
            f"{group}.{name}": array
            for group, arrays in self.tables.items()
            for name, array in arrays.items()
        }
        return {"feature_names": self.extractor.names, **tables}

    def load_other_parameter(self, others: dict[str, Any]) -> None:
        """Take the tables that `other_parameter` returned."""
        for key in others.keys() - {"feature_names"}:
            group, name = key.split(".")
            self.tables.setdefault(group, {})[name] = others[key]

    def restore(self, weights: dict[str, torch.Tensor], others: dict[str, Any]) -> None:
        """Rebuild the network for the features that it was trained on, and take its state."""
        if "feature_names" not in others:
            weights, others = from_version_1(weights, others, self.city, self.extractor.groups)
        self._build(others["feature_names"])
        self.load_state_dict(weights)
        self.load_other_parameter(others)

    @property
    def _steps_per_epoch(self) -> int:
        return math.ceil(len(self.examples["labels"]) / self.config.train_batch_size)

    @property
    def _trained(self) -> Ranker:
        return cast(Ranker, self.ema_ranker.module)

    @torch.no_grad()
    def _score(self, histories: Histories) -> tuple[np.ndarray, np.ndarray]:
        candidates, retrieved, layer = self._read(histories)
        penalties = self.extractor.penalties(torch.from_numpy(candidates.features))
        ranked = self._trained.scores(layer).cpu() - penalties
        ranked = ranked.masked_fill(~torch.from_numpy(retrieved.is_allowed), _FILTERED_SCORE)
        ranked = ranked.log_softmax(dim=1).clamp(min=_MIN_CANDIDATE_SCORE)
        behind = retrieved.scores - retrieved.scores.max(axis=1, keepdims=True)
        scores = behind.astype(np.float32) + np.float32(_OTHERS_SCORE)
        np.put_along_axis(scores, retrieved.slots, ranked.numpy(), axis=1)
        return retrieved.places, scores

    @torch.no_grad()
    def _read(self, histories: Histories) -> tuple[CandidateBatch, Retrieved, FirstLayer]:
        """Extract features and run the first layer, or reuse what has been kept of either."""

        def extract() -> tuple[CandidateBatch, Retrieved]:
            return self.extractor.extract(histories, self.tables)

        def read() -> tuple[CandidateBatch, Retrieved, FirstLayer]:
            candidates, retrieved = self._validation_features.get(histories, extract)
            fields = (torch.from_numpy(values).to(self.device) for values in candidates)
            return candidates, retrieved, self._trained.read(*fields)

        return self._being_explained.get(histories, read)


def _is_blank(arrays: Arrays) -> bool:
    """Return whether a group fitted real numbers, and all of them are zero."""
    numbers = [array for array in arrays.values() if array.dtype.kind == "f"]
    return bool(numbers) and not any(array.any() for array in numbers)
