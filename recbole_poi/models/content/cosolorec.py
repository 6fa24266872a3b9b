"""CoSoLoRec-T (Guo et al., KSEM 2016): the similarity of a user's topics to a place's."""

import math
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import Histories
from recbole_poi.errors import DataError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.text.topics import TopicSettings, topics

_SHARES_PER_BLOCK = 1 << 18


def jensen_shannon(users: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return `[users, places]` divergences in bits, between rows of positive shares."""
    first, second = torch.from_numpy(users), torch.from_numpy(places)
    divergence = (_entropy(first)[:, None] + _entropy(second)) / -2
    size = max(1, _SHARES_PER_BLOCK // places.size)
    for own, block in zip(divergence.split(size), first.split(size), strict=True):
        own += _entropy((block[:, None] + second) / 2)
    return divergence.numpy()


def _entropy(shares: torch.Tensor) -> torch.Tensor:
    return (shares * shares.log()).sum(dim=-1) / -math.log(2)


class CoSoLoRecSettings(TopicSettings):
    topic_similarity: Literal["js", "cosine", "dot"] = Field(description="js is Jensen-Shannon.")


class CoSoLoRec(ClosedForm):
    """The topic part of CoSoLoRec, on CARec's LDA, with no reweighting by visitors."""

    settings_class = CoSoLoRecSettings
    default_settings = read_properties("model/CoSoLoRec")
    search_space = read_properties("search/CoSoLoRec")
    serves_new_users = False
    reads_query_time = False
    reads_text = True
    needs = ("text",)
    other_parameter_name = ("user_topics", "place_topics")

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.similarity = config.topic_similarity
        self.user_topics = self.place_topics = np.zeros((0, 0), dtype=np.float32)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit the topics, or read them from the cache."""
        config = dataset.config
        found = topics(dataset.training, n_topics=config.n_topics, passes=config.topic_passes)
        if found is None:
            raise DataError("CoSoLoRec needs words that several users share. Choose another model.")
        self.user_topics, self.place_topics = found.users, found.places

    def score(self, histories: Histories) -> np.ndarray:
        """Return the similarity of each user's topics to each place's."""
        users, places = self.user_topics[histories.user], self.place_topics
        if self.similarity == "js":
            return 1 - jensen_shannon(users, places)
        if self.similarity == "cosine":
            users, places = (t / np.linalg.norm(t, axis=1, keepdims=True) for t in (users, places))
        return users @ places.T
