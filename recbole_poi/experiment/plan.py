"""From what a user typed to the configuration of one run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from recbole_poi.errors import UserError
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.traits import traits
from recbole_poi.models.registry import find_model, is_plugin
from recbole_poi.properties_folder import PROPERTIES, preset_file
from recbole_poi.settings import merged, read_yaml

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def gather_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the given settings over their `config_files`, and those over their `preset`."""
    given = dict(given)
    preset, files = given.pop("preset", None), given.pop("config_files", None)
    paths = ([preset_file("train", preset)] if preset else []) + _paths(files or [])
    return merged(*map(read_yaml, paths), given)


def choose_model(settings: Mapping[str, Any]) -> tuple[str, type, dict[str, Any]]:
    """Return the model's name and class, and the settings with `GRU+CAPE` spelt out."""
    asked = str(settings.get("model") or read_yaml(PROPERTIES / "overall.yaml")["model"])
    name, _, embedding = ("GRU+CAPE" if asked.lower() == "cape" else asked).partition("+")
    name, model_class = find_model(name)
    spelt = {**settings, "model": name}
    if embedding:
        other = spelt.get("poi_embedding")
        if other not in (None, "null", "~") and str(other).lower() != embedding.lower():
            raise UserError(f"The model is {asked} but poi_embedding is {other}. Keep one.")
        spelt["poi_embedding"] = embedding
    return name, model_class, spelt


def plan_run(given: Mapping[str, Any]) -> PlaceConfig:
    """Resolve and check every setting, before any data is read."""
    name, model_class, settings = choose_model(gather_settings(given))
    return PlaceConfig(name, model_class, settings, is_plugin=is_plugin(name))


def label(config: PlaceConfig) -> str:
    """Return the model's name as results show it, such as `GRU+CAPE`."""
    return "+".join(filter(None, [config["model"], config["poi_embedding"]]))


def reads_text(config: PlaceConfig) -> bool:
    """Return whether a run needs the texts loaded."""
    return traits(config.model_class).reads_text or config["poi_embedding"] == "CAPE"


def _paths(files: Files) -> list[Path]:
    if isinstance(files, str):  # RecBole separates files with spaces.
        files = [files] if Path(files).exists() else files.replace(",", " ").split()
    return [Path(files)] if isinstance(files, os.PathLike) else [Path(file) for file in files]
