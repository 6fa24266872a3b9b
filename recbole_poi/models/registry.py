"""Turning a model's name into its class: ours and registered ones, plugins, then RecBole's."""

from importlib import import_module
from importlib.metadata import entry_points

from recbole.model.abstract_recommender import GeneralRecommender, SequentialRecommender

from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.host.builtin import builtin_model, builtin_models
from recbole_poi.host.repairs import repaired

ENTRY_POINT_GROUP = "recbole_poi.models"

# Each model's module in this package.
OUR_MODELS = {
    "BPR": "bpr",
    "BPRkNN": "bprknn",
    "CARec": "carec.model",
    "CoSoLoRec": "cosolorec",
    "EASE": "ease",
    "Flashback": "flashback",
    "GRU": "recurrent",
    "GRU4Rec": "gru4rec",
    "HPM": "hpm",
    "ItemKNN": "itemknn",
    "LSTM": "recurrent",
    "LightGCN": "lightgcn",
    "Locus": "locus.model",
    "MostVisited": "most_visited",
    "PMF": "pmf",
    "Pop": "pop",
    "SASRec": "sasrec",
    "STELLAR": "stellar",
    "STRNN": "strnn",
    "UCF": "ucf",
    "USG": "usg",
}
_registered: dict[str, type] = {}


def register_model(model_class: type, name: str | None = None) -> type:
    """Make a model class available by name, by default its own. Also works as a decorator."""
    name = name or getattr(model_class, "__name__", str(model_class))
    checked = _check(model_class, name)
    if "+" in name or name.lower() in map(str.lower, [*OUR_MODELS, *builtin_models(), "CAPE"]):
        raise UserError(f"A model cannot be called {name}: it is taken, or has a +. Rename it.")
    _registered[name] = checked
    return model_class


def find_model(name: str) -> tuple[str, type]:
    """Return a model's proper name and its class. Letter case does not matter."""
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    names = [*OUR_MODELS, *_registered, *sorted(plugins.names), *builtin_models()]
    found = next((known for known in names if known.lower() == name.lower()), None)
    if found is None:
        hint = did_you_mean(name, names) or f" Ours are {', '.join(OUR_MODELS)}."
        raise UserError(f"There is no model called {name!r}.{hint}")
    if found in OUR_MODELS:
        return found, getattr(import_module(f"recbole_poi.models.{OUR_MODELS[found]}"), found)
    if found in _registered:
        return found, _registered[found]
    if found in plugins.names:
        return found, _check(plugins[found].load(), found)
    return found, builtin_model(found)


def is_plugin(name: str) -> bool:
    """Return whether a model's proper name is neither one of ours nor one of RecBole's."""
    return name not in OUR_MODELS and name not in builtin_models()


def _check(model_class: type, name: str) -> type:
    bases = GeneralRecommender, SequentialRecommender
    if not (isinstance(model_class, type) and issubclass(model_class, bases)):
        raise UserError(f"{name} must extend GeneralRecommender or SequentialRecommender.")
    return repaired(model_class)
