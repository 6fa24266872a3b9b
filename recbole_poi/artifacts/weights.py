"""A model's learned state as plain arrays and JSON, which load without running any code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from recbole_poi.artifacts.layout import MODEL, TABLES, WEIGHTS
from recbole_poi.data.cache import Arrays, read_arrays
from recbole_poi.host.compat.quirks import clear_cached_embeddings
from recbole_poi.host.traits import learned_attributes

_CSR_PARTS = ("indices", "indptr", "shape")


def save_weights(model: Any, folder: Path) -> None:
    """Write a model's network, the tables that it fitted on this data, and its JSON values.

    In both `.npz` files a key is `kind/name`.
    """
    weights = {f"state/{name}": value.cpu().numpy() for name, value in model.state_dict().items()}
    tables: Arrays = {}
    values = {}
    for name, value in learned_attributes(model).items():
        if isinstance(value, torch.Tensor):
            tables[f"tensor/{name}"] = value.detach().cpu().numpy()
        elif isinstance(value, np.ndarray):
            tables[f"array/{name}"] = value
        elif sp.issparse(value):
            kind = "csr" if isinstance(value, sp.sparray) else "csr_matrix"
            matrix = value.tocsr()
            tables[f"{kind}/{name}"] = matrix.data
            tables |= {f"{part}/{name}": getattr(matrix, part) for part in _CSR_PARTS}
        else:
            values[name] = value
    np.savez(folder / WEIGHTS, allow_pickle=False, **weights)
    np.savez(folder / TABLES, allow_pickle=False, **tables)
    (folder / MODEL).write_bytes(json.dumps(values, indent=1).encode())


def load_weights(model: Any, folder: Path) -> None:
    """Give a model what `save_weights` wrote. Format version 1 has it all in one file."""
    arrays = read_arrays(folder / WEIGHTS)
    weights: dict[str, torch.Tensor] = {}
    others: dict[str, Any] = {}
    if (folder / TABLES).exists():
        arrays |= read_arrays(folder / TABLES)
        others = json.loads((folder / MODEL).read_bytes())
    for key, value in arrays.items():
        kind, name = key.split("/", 1)
        match kind:
            case "state":
                weights[name] = torch.from_numpy(value)
            case "tensor":
                others[name] = torch.from_numpy(value).to(model.device)
            case "array":
                others[name] = value
            case "json":
                others[name] = json.loads(value.item())
            case "csr" | "csr_matrix":
                indices, indptr, shape = (arrays[f"{part}/{name}"] for part in _CSR_PARTS)
                make = sp.csr_array if kind == "csr" else sp.csr_matrix
                others[name] = make((value, indices, indptr), shape=tuple(shape))
    model.restore(weights, others)
    clear_cached_embeddings(model)
