"""Reading a Locus from a run folder of format version 1, which did not name its features."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch

from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.features.rating import MeanRating

_FEATURES = Path(__file__).with_name("version_1_features.txt")
_MODULES = {
    "learner": "ranker",
    "network": "ema_ranker.module",
    "signals": "input",
    "situation": "context_mlp",
    "rivals": "list_attention",
    "direct": "linear",
}


def from_version_1(
    weights: dict[str, torch.Tensor], others: dict[str, Any], city: City, groups: Collection[str]
) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """Return the saved state as the present format has it."""
    renamed = {"ema_ranker.n_averaged": torch.tensor(0)}
    for key, value in weights.items():
        renamed[".".join(_MODULES.get(part, part) for part in key.split("."))] = value

    names = [name for name in _FEATURES.read_text("utf-8").split() if name.split(".")[0] in groups]
    tables = {key.replace("_table", ".vectors"): table for key, table in others.items()}
    # It does not say how many people wrote about a place, so reasons assume too few.
    if "text" in groups:
        tables["text.n_writers"] = np.full(city.n_places, int(city.data.text is not None))
    if "opinion" in groups:
        opinion = MeanRating(city).fit(np.ones(city.data.shape[0], dtype=bool))
        opinion["means"] = tables.pop("opinion.vectors")
        tables |= {f"opinion.{name}": array for name, array in opinion.items()}
    return renamed, {"feature_names": names, **tables}
