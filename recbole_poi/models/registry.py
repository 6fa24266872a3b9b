"""Finding a model by its name or its class, and configuring a run of it."""

from collections.abc import Collection, Mapping
from importlib.metadata import entry_points
from typing import Any

from recbole.model.abstract_recommender import (
    ContextRecommender,
    GeneralRecommender,
    KnowledgeRecommender,
    SequentialRecommender,
)

from recbole_poi import models
from recbole_poi.config.yaml_files import infer_types, read_properties
from recbole_poi.errors import SettingsError, did_you_mean
from recbole_poi.host.compat.recbole_models import missing_packages, recbole_class, recbole_models
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import make_config
from recbole_poi.host.traits import PlaceModel, as_place_model
from recbole_poi.models import OUR_MODELS

ENTRY_POINT_GROUP = "recbole_poi.models"
_CAPE = "CAPE"  # The paper's name stands for its best pairing, GRU+CAPE.

_registered: dict[str, type] = {}


def register_model(model_class: type, name: str | None = None) -> type:
    """Make a model class available by name, by default its own. Also works as a decorator.

    A class that is passed to `run`, `fit`, `compare` or `tune` is registered by that call. A
    program that only loads a run folder must register the folder's model first.
    """
    name = name or getattr(model_class, "__name__", str(model_class))
    _require_recommender(model_class, name)
    taken = [*OUR_MODELS, *recbole_models(), _CAPE]
    if "+" in name or name.lower() in map(str.lower, taken):
        raise SettingsError(f"A model cannot be called {name}: it is taken, or has a +. Rename it.")
    _registered[name] = model_class
    return model_class


def model_names() -> list[str]:
    """Return every name: ours, registered models, installed plug-ins, and then RecBole's."""
    plugins = sorted(entry_points(group=ENTRY_POINT_GROUP).names)
    return list(dict.fromkeys([*OUR_MODELS, *_registered, *plugins, *recbole_models()]))


def is_plugin(name: str) -> bool:
    """Return whether a model's proper name is neither one of ours nor one of RecBole's."""
    return name not in OUR_MODELS and name not in recbole_models()


def name_of(model: str | type) -> str:
    """Return a name as it is, or the name of a class, which is registered if it is new."""
    if not isinstance(model, type):
        return str(model)
    name = model.__name__
    is_ours = name in OUR_MODELS and model is getattr(models, name)
    is_recboles = model.__module__ == recbole_models().get(name)
    if is_ours or is_recboles:
        return name
    known_as = [known for known, registered in _registered.items() if registered is model]
    return known_as[0] if known_as else register_model(model).__name__


def find_model(name: str) -> tuple[str, type[PlaceModel]]:
    """Return a model's proper name and its class. Letter case does not matter."""
    names = model_names()
    found = next((known for known in names if known.lower() == name.lower()), None)
    if found is None:
        hint = did_you_mean(name, names) or f" Ours are {', '.join(OUR_MODELS)}."
        raise SettingsError(f"There is no model called {name!r}.{hint}")
    for package, command in missing_packages(found).items():
        raise SettingsError(f"{found} needs the package {package}. Run: {command}")
    if found in OUR_MODELS:
        model_class = getattr(models, found)
    elif found in _registered:
        model_class = _registered[found]
    elif is_plugin(found):
        model_class = entry_points(group=ENTRY_POINT_GROUP)[found].load()
        _require_recommender(model_class, found)
    else:
        model_class = recbole_class(found)
    return found, as_place_model(model_class)


def choose_model(settings: Mapping[str, Any]) -> tuple[str, type[PlaceModel], dict[str, Any]]:
    """Return the name and the class of the settings' model, and them with `GRU+CAPE` spelt out."""
    asked = name_of(settings.get("model") or read_properties("overall")["model"])
    if asked.upper() == _CAPE:
        asked = "GRU+CAPE"
    name, _, embedding = asked.partition("+")
    name, model_class = find_model(name)
    spelt_out = {**settings, "model": name}
    if embedding:
        other = infer_types(spelt_out.get("poi_embedding"))
        if other is not None and str(other).lower() != embedding.lower():
            raise SettingsError(f"The model is {asked} but poi_embedding is {other}. Keep one.")
        spelt_out["poi_embedding"] = embedding
    return name, model_class, spelt_out


def configure(settings: Mapping[str, Any], from_files: Collection[str] = ()) -> PlaceConfig:
    """Return the configuration of the model that the settings name.

    `from_files` names those of them that a file gave, which may be meant for other models.
    """
    name, model_class, spelt_out = choose_model(settings)
    return make_config(
        name, model_class, spelt_out, is_plugin=is_plugin(name), from_files=from_files
    )


def _require_recommender(model_class: type, name: str) -> None:
    bases = GeneralRecommender, SequentialRecommender, ContextRecommender, KnowledgeRecommender
    if not (isinstance(model_class, type) and issubclass(model_class, bases)):
        raise SettingsError(f"{name} must extend one of: {', '.join(b.__name__ for b in bases)}.")
