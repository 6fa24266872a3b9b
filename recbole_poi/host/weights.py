"""A model's learned state as plain arrays, which load without running any code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

# Embeddings that RecBole's graph models and DMF keep from their last call, outside state_dict.
_CACHES = ("restore_user_e", "restore_item_e", "i_embedding")
_CSR_PARTS = ("indices", "indptr", "shape")


def clear_caches(model: Any) -> None:
    """Make a model recompute what it derived from weights that have since changed."""
    for name in _CACHES:
        if name in getattr(model, "other_parameter_name", ()):
            setattr(model, name, None)


def other_state(model: Any) -> dict[str, Any]:
    """Return the `other_parameter`s that are learned state: not caches, and not in state_dict."""
    values = model.other_parameter().items()
    return {k: v for k, v in values if k not in _CACHES and not isinstance(v, torch.nn.Module)}


def save_weights(model: Any, file: Path) -> None:
    """Write a model's state as an `.npz` whose keys are `kind/name`."""
    arrays = {f"state/{name}": value.cpu().numpy() for name, value in model.state_dict().items()}
    for name, value in other_state(model).items():
        if isinstance(value, torch.Tensor):
            arrays[f"tensor/{name}"] = value.detach().cpu().numpy()
        elif isinstance(value, np.ndarray):
            arrays[f"array/{name}"] = value
        elif sp.issparse(value):
            kind, matrix = "csr" if isinstance(value, sp.sparray) else "csr_matrix", value.tocsr()
            arrays[f"{kind}/{name}"] = matrix.data
            arrays |= {f"{part}/{name}": getattr(matrix, part) for part in _CSR_PARTS}
        else:
            arrays[f"json/{name}"] = np.array(json.dumps(value))
    np.savez(file, allow_pickle=False, **arrays)


def load_weights(model: Any, file: Path) -> None:
    """Read what `save_weights` wrote into a model built with the same settings.

    An `other_parameter` that the file is too old to hold keeps the value that it was built with.
    """
    state: dict[str, torch.Tensor] = {}
    other: dict[str, Any] = {}
    with file.open("rb") as stream:
        arrays = dict(np.load(stream))
    for key, value in arrays.items():
        kind, name = key.split("/", 1)
        match kind:
            case "state":
                state[name] = torch.from_numpy(value)
            case "tensor":
                other[name] = torch.from_numpy(value).to(model.device)
            case "array":
                other[name] = value
            case "json":
                other[name] = json.loads(value.item())
            case "csr" | "csr_matrix":
                indices, ends, shape = (arrays[f"{part}/{name}"] for part in _CSR_PARTS)
                make = sp.csr_array if kind == "csr" else sp.csr_matrix
                other[name] = make((value, indices, ends), shape=tuple(shape))
    model.load_state_dict(state)
    model.load_other_parameter({name: other[name] for name in other_state(model) if name in other})
    clear_caches(model)
