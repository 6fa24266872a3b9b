"""From what a user passed to the configuration of one run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from recbole_poi.config.yaml_files import gather_settings
from recbole_poi.dataset import Dataset
from recbole_poi.errors import DataError
from recbole_poi.evaluation.metrics import check_metrics
from recbole_poi.host.config import PlaceConfig
from recbole_poi.models.registry import configure

Model = str | type


def plan_run(given: Mapping[str, Any]) -> PlaceConfig:
    """Resolve and check every setting, before any data is read."""
    config = configure(gather_settings("train", given))
    check_metrics(config)
    return config


def as_settings(dataset: str | Dataset | None, **named: Any) -> dict[str, Any]:
    """Return the named arguments that were given, with a `Dataset` standing as its name."""
    if isinstance(dataset, pd.DataFrame):
        raise DataError("Make a data set of the DataFrame first, with Dataset.from_frames.")
    named["dataset"] = dataset.name if isinstance(dataset, Dataset) else dataset
    return {name: value for name, value in named.items() if value is not None}
