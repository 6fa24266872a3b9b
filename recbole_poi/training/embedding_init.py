"""Starting any sequential model's place tables from fitted vectors."""

import numpy as np
import torch

from recbole_poi.embeddings.vectors import METHODS, place_vectors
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
    settings = {}
    if method := METHODS.get(config.poi_embedding):
        dataset.training.require(method.needs, config.poi_embedding)
        settings = {name: config[name] for name in method.settings_class.model_fields}
    vectors = config.embedding_scale * place_vectors(
        config.poi_embedding,
        dataset.training,
        settings,
        size=tables[0].embedding_dim,
        seed=config.seed,
        device=config.device,
        show_progress=config.show_progress,
    )
    for table in tables:
        table.weight.data[: len(vectors)] = torch.from_numpy(vectors)
        if config.freeze_poi_embedding:
            table.weight.requires_grad_(False)
    return vectors
