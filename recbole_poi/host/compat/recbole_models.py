"""RecBole's own models: their names, their classes and their default settings."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import recbole

from recbole_poi.config.yaml_files import infer_types, read_yaml
from recbole_poi.host.compat.quirks import QUIRKS, Quirks

_ROOT = Path(recbole.__file__).parent
_FAMILIES = ("general", "sequential", "context_aware", "knowledge_aware", "exlib")
_SPELLINGS = {"lightgbm": "LightGBM", "xgboost": "XGBoost"}  # Their files are in lower case.


@cache
def recbole_models() -> dict[str, str]:
    """Return the module of each of RecBole's models, by name."""
    names = {"Pop", "Random", *(file.stem for file in _ROOT.glob("properties/model/*.yaml"))}
    return {
        _SPELLINGS.get(name, name): f"recbole.model.{family}_recommender.{name.lower()}"
        for name in sorted(names)
        for family in _FAMILIES
        if (_ROOT / "model" / f"{family}_recommender" / f"{name.lower()}.py").exists()
    }


def missing_packages(name: str) -> dict[str, str]:
    """Return the packages that a model lacks here, with the command that installs each."""
    needed = QUIRKS.get(name, Quirks()).packages
    return {package: command for package, command in needed.items() if not find_spec(package)}


def recbole_class(name: str) -> type:
    """Return one of RecBole's model classes, unchanged."""
    return getattr(import_module(recbole_models()[name]), name)


def recbole_ancestors(model_class: type) -> list[str]:
    """Return the names of RecBole's models that a class is or extends, nearest first."""
    imported = {
        recbole_class(name): name
        for name, module in recbole_models().items()
        if module in sys.modules
    }
    return [imported[base] for base in model_class.__mro__ if base in imported]


def quirks_of(model_class: type) -> Quirks:
    """Return the quirks of the RecBole model that a class is or extends."""
    return next((QUIRKS[n] for n in recbole_ancestors(model_class) if n in QUIRKS), Quirks())


@cache
def recbole_properties(name: str) -> dict[str, Any]:
    """Read one of RecBole's files of defaults, such as `model/BPR`. A few models have none."""
    file = _ROOT / "properties" / f"{name}.yaml"
    return infer_types(read_yaml(file)) if file.exists() else {}
