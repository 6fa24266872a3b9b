"""CAPE (Chang et al., IJCAI 2018): skip-gram plus a layer over each place's words."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch.nn.functional import embedding

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.cache import Arrays
from recbole_poi.data.training import TrainingData
from recbole_poi.embeddings.sampling_loss import sampling_loss
from recbole_poi.embeddings.skipgram import SkipGram, SkipGramSettings
from recbole_poi.errors import DataError
from recbole_poi.text.documents import documents
from recbole_poi.text.keywords import top_words

_PLACES_PER_STEP = 256


class CapeSettings(SkipGramSettings):
    cape_alpha: float = Field(ge=0, description="The weight of the text layer.")
    cape_words: int = Field(ge=2, le=200, description="Words kept for each place.")
    cape_min_places: int = Field(ge=1, description="Skip words of fewer places. The paper has 1.")
    cape_weighting: Literal["ratio", "log"] = Field(description="TF / DF, or TF x ln(n / DF).")
    cape_join: Literal["linear", "concat"] = Field(description="How place and word vectors join.")
    word_dropout: float = Field(ge=0, le=1, description="The share of pairs that hide their word.")
    word_window: int = Field(ge=0, description="Pair words this close in rank; 0 pairs all.")


class Cape(SkipGram):
    """Minimises the context loss plus `cape_alpha` times the text loss, a batch of each per step.

    The paper concatenates the place and word vectors (Eq. 5), so an output word vector is twice
    as long: `cape_join: concat`. The authors' code maps the concatenation back to one vector's
    length, `cape_join: linear`.

    One of a place's words often predicts the others unaided, which leaves the place's vector
    nothing to learn. `word_dropout` hides the word from a share of the pairs; the paper has 0.
    """

    settings_class = CapeSettings
    default_settings = read_properties("embedding/fitted") | read_properties("embedding/CAPE")
    search_space = read_properties("search/embedding/CAPE")
    reads_text = True

    def __init__(
        self, data: TrainingData, size: int, settings: Mapping[str, Any], seed: int
    ) -> None:
        super().__init__(data, size, settings, seed)
        self.alpha, self.word_window = settings["cape_alpha"], settings["word_window"]
        self.word_dropout = settings["word_dropout"]
        chosen = top_words(
            documents(data).places,
            count=settings["cape_words"],
            min_places=settings["cape_min_places"],
            weighting=settings["cape_weighting"],
        )
        self.described = np.flatnonzero(chosen[:, 1] >= 0)
        if not len(self.described):
            raise DataError(
                f"CAPE needs text, names or categories: no place has two words that "
                f"{settings['cape_min_places']} places use. Lower cape_min_places, or use SG."
            )
        # Renumbered over the words in use. The -1 of an empty slot, as at padding, becomes 0.
        vocabulary, numbers = np.unique(chosen, return_inverse=True)
        self.vocabulary = documents(data).words[vocabulary[1:]]
        self.words = numbers.reshape(chosen.shape)[:, : (chosen >= 0).sum(axis=1).max()]

        # Its own random stream, so that alpha = 0 is skip-gram exactly.
        self.text_rng = np.random.default_rng([seed, 1])
        self.word_inputs = self.table(len(vocabulary), self.text_rng)
        self.concatenate = settings["cape_join"] == "concat"
        n_halves = 2 if self.concatenate else 1
        halves = [self.table(len(vocabulary), self.text_rng) for _ in range(n_halves)]
        self.word_outputs = torch.nn.Parameter(torch.cat([*halves], dim=1).detach())
        self.join = torch.nn.Parameter(torch.eye(size).repeat(2, 1, 1))

    def word_vectors(self) -> Arrays:
        """Return the words, with vectors whose product with a place's predicts its words."""
        outputs = self.word_outputs[1:, : self.join.shape[1]]
        vectors = outputs if self.concatenate else outputs @ self.join[0].T
        return {"words": self.vocabulary, "word_vectors": vectors.detach().cpu().numpy()}

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        """Return Eq. 9, as a loss."""
        places = self.text_rng.permutation(self.described)[:_PLACES_PER_STEP]
        return super().loss(rows) + self.alpha * self.text_loss(places)

    def text_loss(self, places: np.ndarray) -> torch.Tensor:
        """Return Eq. 8 over every ordered pair of each place's words."""
        shape = len(places), self.negatives
        negatives = self.tensor(self.text_rng.integers(1, len(self.word_outputs), shape))
        words = self.tensor(self.words[places])
        kept = self.tensor(self.text_rng.random(words.shape) >= self.word_dropout)
        inputs = self.text_inputs(self.tensor(places), words, kept)
        return sampling_loss(inputs, self.word_outputs, words, negatives, self.word_pairs(words))

    def text_inputs(
        self, places: torch.Tensor, words: torch.Tensor, kept: torch.Tensor
    ) -> torch.Tensor:
        """Join each place's vector to each of its `[places, k]` words' vectors, or to zeros."""
        place = embedding(places, self.places)[:, None]
        word = embedding(words, self.word_inputs) * kept[:, :, None]
        if self.concatenate:
            return torch.cat([place.expand_as(word), word], dim=2)
        return place @ self.join[0] + word @ self.join[1]

    def word_pairs(self, words: torch.Tensor) -> torch.Tensor:
        """Return `[places, k, k]` ones at the pairs of different, real words within the window."""
        slots = torch.arange(words.shape[1], device=words.device)
        apart = (slots[:, None] - slots).abs()
        near = (apart > 0) & (apart <= (self.word_window or len(slots)))
        return (near & (words[:, :, None] > 0) & (words[:, None, :] > 0)).float()
