"""Place vectors by method name, and the word2vec file they are saved in."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import torch

from recbole_poi.data.cache import Arrays
from recbole_poi.data.training import TrainingData
from recbole_poi.embeddings.cape import Cape
from recbole_poi.embeddings.geo_teaser import GeoTeaser
from recbole_poi.embeddings.objective import Objective, fit
from recbole_poi.embeddings.poi2vec import Poi2Vec
from recbole_poi.embeddings.skipgram import SkipGram

METHODS: dict[str, type[Objective]] = {
    "SG": SkipGram,
    "POI2Vec": Poi2Vec,
    "GeoTeaser": GeoTeaser,
    "CAPE": Cape,
}
RANDOM = "Random"  # The control, which is fitted on nothing.
_UNSAFE_IN_KEY = re.compile(r"[\s%]")


def standardized(vectors: np.ndarray) -> np.ndarray:
    """Centre `[places, size]` vectors, scale them to a mean square of one, and zero the padding.

    Methods, `Random` included, then differ in what they learnt and not in scale.
    """
    vectors = vectors - vectors[1:].mean(axis=0)
    vectors[0] = 0
    return vectors / max(np.sqrt(np.mean(vectors[1:] ** 2)), np.finfo(np.float32).tiny)


def fitted_embedding(
    method: str,
    data: TrainingData,
    settings: Mapping[str, Any],
    *,
    size: int,
    seed: int,
    device: torch.device,
    show_progress: bool = False,
) -> Arrays:
    """Return a method's own `vectors` of places, and those of words if it has any. Cached."""

    def compute() -> Arrays:
        objective = METHODS[method](data, size, settings, seed).to(device)
        epochs, rate = settings["embedding_epochs"], settings["embedding_learning_rate"]
        rows = len(data.visits)
        fit(objective, rows, epochs=epochs, learning_rate=rate, show_progress=show_progress)
        return {"vectors": objective.places.detach().cpu().numpy(), **objective.word_vectors()}

    return data.cached("embedding", [method, size, seed, settings], compute)


def save_word2vec(file: Path, place_ids: list[str], vectors: np.ndarray) -> None:
    """Write word2vec's text format. White space and % in an id are percent-encoded."""
    line = "%s" + " %.7g" * vectors.shape[1] + "\n"
    with file.open("w", encoding="utf-8", newline="\n") as stream:
        stream.write(f"{len(place_ids)} {vectors.shape[1]}\n")
        for place, vector in zip(place_ids, vectors, strict=True):
            key = _UNSAFE_IN_KEY.sub(lambda unsafe: quote(unsafe[0]), place)
            stream.write(line % (key, *vector.tolist()))
