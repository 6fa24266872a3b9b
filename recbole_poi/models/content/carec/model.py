"""CARec (Liu et al., ICONIP 2019) as a RecBole model."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType
from torch.nn.functional import linear

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.changes import Changes, carried
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.visits import Histories
from recbole_poi.host.batches import in_batches, require_negatives
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import Query
from recbole_poi.host.traits import PlaceModel
from recbole_poi.models.content.carec.explain import (
    shared_topics,
    topic_sentences,
    topic_word_counts,
)
from recbole_poi.models.content.carec.folding import fold_in, fold_in_like, folding_matrix
from recbole_poi.models.content.carec.preference import OverallPreference, fit_modules
from recbole_poi.models.content.carec.ranking import abpr_loss, draw_ordered, draw_visits
from recbole_poi.models.content.carec.settings import CARecSettings
from recbole_poi.ops.embedding import ReusedGradientEmbedding

_TRIPLES = "place_triples"
_START_SCALE = 0.01


class CARec(PlaceModel, GeneralRecommender):
    """A matrix factorisation whose ranking of unvisited places is guided by three preferences.

    The score is P_u . Q_v alone. docs/models.md lists the departures from the paper.
    """

    settings_class = CARecSettings
    default_settings = read_properties("model/CARec")
    search_space = read_properties("search/CARec")
    samples_negatives = False
    reads_query_time = False
    input_type = InputType.PAIRWISE
    reads_text = True
    serves_new_users = True
    can_update = True
    other_parameter_name = ("user_topics", "place_topics", "topic_words", "word_counts")

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size = config.embedding_size
        self.user_embedding = ReusedGradientEmbedding(self.n_users, size)
        self.item_embedding = ReusedGradientEmbedding(self.n_items, size)
        for table in self.parameters():
            if config.initialization == "uniform":
                torch.nn.init.uniform_(table)
            else:
                torch.nn.init.normal_(table, std=_START_SCALE)
        self.loss_weights = {
            name: config[name]
            for name in ("chain_weight", "order_weight", "user_penalty", "place_penalty")
        }
        self.preference: OverallPreference | None = None
        self.shortlist: np.ndarray | None = None
        # Kept only to give reasons. They stay empty if the topic module does not run.
        self.user_topics = self.place_topics = self.topic_words = np.zeros((0, 0))
        self.word_counts = sp.csr_array((1, 1))
        self.n_visitors = dataset.training.visited.sum(axis=0)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit the check-in, sentiment and topic modules."""
        config, data = dataset.config, dataset.training
        modules = fit_modules(data, config)
        self.preference, self.notes = modules.preference, modules.notes
        if topics := modules.topics:
            self.user_topics, self.place_topics = topics.users, topics.places
            self.topic_words, self.word_counts = topics.words, topic_word_counts(data, topics.words)
        if self.preference and config.shortlist_size > 1:
            self.shortlist = self.preference.best_unvisited(data.visited, config.shortlist_size)

    def take_over(self, earlier: Any, dataset: PlaceDataset, changes: Changes) -> None:
        """Keep the vectors. Fold in users with new rows, and then places that had no visitor."""
        visited = dataset.training.visited
        users = carried(earlier.user_embedding.weight.detach().cpu().numpy(), changes.old_user)
        places = carried(earlier.item_embedding.weight.detach().cpu().numpy(), changes.old_place)
        active = np.flatnonzero(changes.has_new_rows)
        users[active] = fold_in_like(users, active, visited, places)
        opened = np.flatnonzero(carried(earlier.n_visitors, changes.old_place) == 0)
        places[opened] = fold_in_like(places, opened, sp.csr_array(visited.T), users)
        self.user_embedding.weight.data = torch.from_numpy(users)
        self.item_embedding.weight.data = torch.from_numpy(places)
        if earlier.topic_words.size:
            self._take_over_topics(earlier, visited, changes)

    def _take_over_topics(self, earlier: Any, visited: sp.csr_array, changes: Changes) -> None:
        self.topic_words = earlier.topic_words
        self.place_topics = carried(earlier.place_topics, changes.old_place)
        self.place_topics[(changes.lost_visitors > 0) & (self.n_visitors < MIN_PEOPLE)] = 0
        self.user_topics = carried(earlier.user_topics, changes.old_user)
        new = np.flatnonzero(changes.old_user == 0)
        self.user_topics[new] = self._topics_of(visited[new])
        # Which words a forgotten user wrote is not known, so they are taken to have written all.
        counts = carried(earlier.word_counts, changes.old_place)
        lost = changes.lost_visitors.repeat(np.diff(counts.indptr))
        counts.data = np.maximum(counts.data - lost, 0)
        counts.eliminate_zeros()
        self.word_counts = counts

    def _topics_of(self, visited: sp.csr_array) -> np.ndarray:
        """Return the mean topics of each row's places."""
        return visited @ self.place_topics / np.maximum(visited.sum(axis=1), 1)[:, None]

    def batches(self, dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
        """Draw an epoch of (u, i, j, k), as Algorithm 1 does."""
        config, visited = dataset.config, dataset.training.visited
        users, places = draw_visits(visited, rng, uniform_users=config.sampling == "users")
        better, worse = draw_ordered(
            visited, users, rng, preference=self.preference, shortlist=self.shortlist
        )
        usable = (better > 0) & (worse > 0)
        require_negatives(usable)
        triples = np.stack([places, better, worse], axis=1)
        fields = {self.USER_ID: users[usable], _TRIPLES: triples[usable]}
        return in_batches(fields, config.train_batch_size)

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the batch's summed loss, so that with SGD the rate is the paper's per sample."""
        user = self.user_embedding(interaction[self.USER_ID])
        return abpr_loss(user, self.item_embedding(interaction[_TRIPLES]), **self.loss_weights)

    def predict(self, interaction: Query) -> torch.Tensor:
        """Score one place for each case."""
        user = self._user_vectors(interaction)
        return (user * self.item_embedding(interaction[self.ITEM_ID])).sum(dim=1)

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        return linear(self._user_vectors(interaction), self.item_embedding.weight)

    def explain(self, histories: Histories, places: np.ndarray) -> list[list[list[str]]]:
        """Name the topic that a user and a place share. A new user has their places' topics."""
        if not self.topic_words.size:
            return super().explain(histories, places)
        users, new = self.user_topics[histories.user], np.flatnonzero(histories.user == 0)
        visited = histories.visited(self.n_items)
        if len(new):
            users[new] = self._topics_of(visited[new])
        topics = shared_topics(users, self.place_topics[places])
        # The user may be one of the people who were counted, and does not count towards the floor.
        min_people = MIN_PEOPLE + visited[np.arange(len(places))[:, None], places].toarray()
        topics[self.n_visitors[places] < min_people] = -1
        return topic_sentences(topics, places, self.topic_words, self.word_counts, min_people)

    def _user_vectors(self, interaction: Query) -> torch.Tensor:
        """Return P_u, which for a user that training never saw is folded in from the history."""
        users = interaction[self.USER_ID]
        vectors, new = self.user_embedding(users), users == 0
        if new.any():
            visited = interaction.histories.take(new.cpu().numpy()).visited(self.n_items)
            vectors[new] = torch.from_numpy(fold_in(visited, *self._folding)).to(vectors)
        return vectors

    @cached_property
    def _folding(self) -> tuple[np.ndarray, np.ndarray]:
        """Computed once: new users only come after training."""
        places = self.item_embedding.weight.detach().cpu().numpy()
        return places, folding_matrix(places)
