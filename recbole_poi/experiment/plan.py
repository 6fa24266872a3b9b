"""From what a user passed to the configuration of one run."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from recbole_poi.config.yaml_files import gather_settings
from recbole_poi.dataset import Dataset
from recbole_poi.errors import DataError
from recbole_poi.evaluation.metrics import check_metrics
from recbole_poi.host.compat.recbole_settings import sort_settings
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import model_schema
from recbole_poi.models.registry import choose_model, configure

logger = logging.getLogger(__name__)
Model = str | type


def plan_run(given: Mapping[str, Any]) -> PlaceConfig:
    """Resolve and check every setting, before any data is read."""
    settings = gather_settings("train", given)
    config = configure(settings, from_files=settings.keys() - given.keys())
    check_metrics(config)
    return config


def without_unused(settings: Mapping[str, Any], from_files: Collection[str]) -> dict[str, Any]:
    """Return the settings that their model has, after a warning of RecBole's that it does not."""
    name, model_class, spelt_out = choose_model(settings)
    kept, unused = sort_settings(name, spelt_out, model_schema(model_class, spelt_out), from_files)
    if unused:
        logger.warning("These settings have no effect on %s: %s.", name, ", ".join(unused))
    return kept


def as_settings(dataset: str | Dataset | None, **named: Any) -> dict[str, Any]:
    """Return the named arguments that were given, with a `Dataset` standing as its name."""
    if isinstance(dataset, pd.DataFrame):
        raise DataError("Make a data set of the DataFrame first, with Dataset.from_frames.")
    named["dataset"] = dataset.name if isinstance(dataset, Dataset) else dataset
    return {name: value for name, value in named.items() if value is not None}
