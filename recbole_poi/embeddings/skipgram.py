"""SG: skip-gram over check-in sequences (Liu, Liu and Li, IJCAI 2016); CAPE's context layer."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch.nn.functional import embedding

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.training import TrainingData
from recbole_poi.embeddings.objective import Objective, ObjectiveSettings
from recbole_poi.embeddings.sampling_loss import sampling_loss
from recbole_poi.embeddings.sentences import neighbours, sentence_numbers

# Pairs from shuffled rows share a draw of negatives in groups of this many.
_GROUP = 16


def grouped_loss(
    objective: Objective,
    inputs: torch.Tensor,
    outputs: torch.Tensor,
    positives: np.ndarray,
    negatives: np.ndarray,
) -> torch.Tensor:
    """Return the loss of one-to-one pairs, padded with `pad_to_groups`, whose padding is 0."""
    groups = objective.tensor(positives).view(-1, _GROUP)
    pairs = torch.diag_embed((groups > 0).float())
    inputs = inputs.view(len(groups), _GROUP, objective.size)
    return sampling_loss(inputs, outputs, groups, objective.tensor(negatives), pairs)


def pad_to_groups(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Pad with zeros to whole groups; return the values and the number of groups."""
    padded = np.pad(values, (0, -len(values) % _GROUP))
    return padded, len(padded) // _GROUP


class SkipGramSettings(ObjectiveSettings):
    sentence: Literal["day", "history"] = Field(
        description="A user's local day, or all their rows."
    )
    embedding_negatives: int = Field(ge=1, description="Negatives for each pair.")


class SkipGram(Objective):
    """Each place predicts the places within `context_window` of it in a sentence."""

    settings_class: type[Settings] = SkipGramSettings
    default_settings = read_properties("embedding/fitted") | read_properties("embedding/SG")
    search_space = read_properties("search/embedding/SG")

    def __init__(
        self, data: TrainingData, size: int, settings: Mapping[str, Any], seed: int
    ) -> None:
        super().__init__(data, size, settings, seed)
        self.place = data.visits.place
        self.sentences = sentence_numbers(data.visits, settings["sentence"])
        self.window, self.negatives = settings["context_window"], settings["embedding_negatives"]
        self.outputs = self.table(len(data.places))

    def context_pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Return each pair's centre row and context place, padded, and the number of groups."""
        around, inside = neighbours(self.sentences, rows, self.window)
        centres, groups = pad_to_groups(np.repeat(rows, inside.sum(axis=1)))
        return centres, pad_to_groups(self.place[around[inside]])[0], groups

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        """Return CAPE's Eq. 3, with uniform negatives."""
        centres, contexts, groups = self.context_pairs(rows)
        negatives = self.rng.integers(1, len(self.places), (groups, self.negatives))
        inputs = embedding(self.tensor(self.place[centres]), self.places)
        return grouped_loss(self, inputs, self.outputs, contexts, negatives)
