"""POI2Vec (Feng et al., AAAI 2017): a bag of nearby check-ins, and a geographic softmax tree."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch.nn.functional import embedding, embedding_bag, logsigmoid

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import HOUR
from recbole_poi.embeddings.geo_tree import build_tree
from recbole_poi.embeddings.objective import Objective, ObjectiveSettings
from recbole_poi.embeddings.sentences import neighbours


class Poi2VecSettings(ObjectiveSettings):
    poi2vec_hours: float = Field(gt=0, description="Context is within this many hours.")
    poi2vec_degrees: float = Field(ge=1e-4, le=90, description="The side of a place's square.")


class Poi2Vec(Objective):
    """Predicts a check-in from its user, and from the user's check-ins close to it in time.

    One of a place's paths is drawn by its weight at each step. In expectation that is the weighted
    sum of the paths' log-probabilities, a lower bound on the paper's log of the weighted sum.
    """

    settings_class = Poi2VecSettings
    default_settings = read_properties("embedding/fitted") | read_properties("embedding/POI2Vec")
    search_space = read_properties("search/embedding/POI2Vec")
    needs = ("timestamp", "coordinates")

    def __init__(
        self, data: TrainingData, size: int, settings: Mapping[str, Any], seed: int
    ) -> None:
        super().__init__(data, size, settings, seed)
        self.visits, self.window = data.visits, settings["context_window"]
        self.span = settings["poi2vec_hours"] * HOUR
        frequencies = data.counts.sum(axis=0)
        self.tree = build_tree(data.places.coordinates, frequencies, settings["poi2vec_degrees"])
        self.nodes, self.users = self.table(self.tree.nodes.max() + 1), self.table(data.shape[0])

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        """Return minus the log of P(place | context) x P(place | user)."""
        visits, (times, _) = self.visits, self.visits.clocks()
        around, inside = neighbours(visits.user, rows, self.window)
        inside &= np.abs(times[around] - times[rows, None]) <= self.span
        bags = self.tensor(visits.place[around] * inside)
        context = embedding_bag(bags, self.places, mode="sum", padding_idx=0)
        inputs = torch.stack([context, embedding(self.tensor(visits.user[rows]), self.users)], 2)

        places = visits.place[rows]
        edges = self.tree.weights[places].cumsum(axis=1)
        path = (edges < self.rng.random((len(rows), 1)) * edges[:, -1:]).sum(axis=1)
        nodes, signs = (self.tensor(v[places, path]) for v in (self.tree.nodes, self.tree.signs))
        logits = signs[:, :, None] * (embedding(nodes, self.nodes) @ inputs)
        return -(logsigmoid(logits) * signs.abs()[:, :, None]).sum() / len(rows)
