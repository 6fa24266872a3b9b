"""Starting any sequential model's place tables from fitted vectors."""

from pathlib import Path

import numpy as np
import torch

from recbole_poi.embeddings.from_file import vectors_from_file
from recbole_poi.embeddings.vectors import METHODS, RANDOM, fitted_embedding, standardized
from recbole_poi.errors import SettingsError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.traits import PlaceModel, place_tables


def start_from_vectors(model: PlaceModel, dataset: PlaceDataset) -> np.ndarray:
    """Copy the vectors of `poi_embedding` into a model's tables of places, and return them."""
    config = dataset.config
    tables = place_tables(model, dataset.item_num)
    if len({table.embedding_dim for table in tables}) != 1:
        raise SettingsError(
            f"{config.model} cannot take poi_embedding: it needs tables of one width with a row "
            "per place, called item_embedding or listed in its place_tables."
        )
    size = tables[0].embedding_dim
    if config.poi_embedding in (RANDOM, *METHODS):
        vectors = standardized(_fitted(model, dataset, size))
    else:
        file, ids = Path(config.poi_embedding).expanduser(), dataset.training.places.ids
        vectors, found = vectors_from_file(file, ids, size)
        coverage = f"{found:,} of {len(ids) - 1:,} places ({found / (len(ids) - 1):.0%})"
        model.notes = (*model.notes, f"{file.name} has vectors for {coverage}.")
    vectors = config.embedding_scale * vectors
    for table in tables:
        table.weight.data[: len(vectors)] = torch.from_numpy(vectors)
        if config.freeze_poi_embedding:
            table.weight.requires_grad_(False)
    return vectors


def _fitted(model: PlaceModel, dataset: PlaceDataset, size: int) -> np.ndarray:
    config = dataset.config
    if config.poi_embedding == RANDOM:
        rng = np.random.default_rng(config.seed)
        return rng.standard_normal((dataset.item_num, size), np.float32)
    method = METHODS[config.poi_embedding]
    dataset.training.require(method.needs, config.poi_embedding)
    fitted = fitted_embedding(
        config.poi_embedding,
        dataset.training,
        {name: config[name] for name in method.settings_class.model_fields},
        size=size,
        seed=config.seed,
        device=config.device,
        show_progress=config.show_progress,
    )
    if "words" in fitted:
        model.word_vectors = fitted["words"].tolist(), fitted["word_vectors"]
    return fitted["vectors"]
