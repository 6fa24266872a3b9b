"""Starting any sequential model's place tables from fitted vectors."""

from typing import Any

import numpy as np
import torch

from recbole_poi.embeddings.vectors import METHODS, place_vectors
from recbole_poi.errors import UserError
from recbole_poi.host.dataset import PlaceDataset, require_columns
from recbole_poi.host.declared import embedding_settings

# What RecBole's models call their tables of places. Others list theirs in `place_tables`.
_USUAL_TABLES = (
    "item_embedding",
    "item_embedding_for_prediction",
    "embedding_seq_item",
    "item_matrix",
    "IU_emb",
    "LI_emb",
    "IL_emb",
)


def start_from_vectors(model: Any, dataset: PlaceDataset) -> np.ndarray:
    """Copy the vectors of `poi_embedding` into a model that is already initialised; return them."""
    config, method = dataset.config, dataset.config["poi_embedding"]
    tables = _place_tables(model, dataset)
    if method in METHODS:
        require_columns(dataset.training, METHODS[method].needs, method)
    vectors = config["embedding_scale"] * place_vectors(
        method,
        dataset.training,
        {name: config[name] for name in embedding_settings(method)},
        size=tables[0].embedding_dim,
        seed=config["seed"],
        device=config["device"],
        show_progress=config["show_progress"],
    )
    for table in tables:
        table.weight.data[: len(vectors)] = torch.from_numpy(vectors)
        if config["freeze_poi_embedding"]:
            table.weight.requires_grad_(False)
    return vectors


def _place_tables(model: Any, dataset: PlaceDataset) -> list[torch.nn.Embedding]:
    found = (getattr(model, name, None) for name in getattr(model, "place_tables", _USUAL_TABLES))
    tables = [table for table in found if isinstance(table, torch.nn.Embedding)]
    # BERT4Rec has one more row, for its mask token.
    fitting = all(0 <= table.num_embeddings - dataset.item_num <= 1 for table in tables)
    if not fitting or len({table.embedding_dim for table in tables}) != 1:
        raise UserError(
            f"{dataset.config['model']} cannot take poi_embedding: it needs tables of one width "
            "with a row per place, called item_embedding or listed in its place_tables."
        )
    return tables
