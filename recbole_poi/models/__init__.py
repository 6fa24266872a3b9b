"""The models, by family, and what a model of your own is built from."""

from importlib import import_module
from typing import Any

from recbole_poi.config.schema import Settings
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import Histories
from recbole_poi.host.reasons import Sentence
from recbole_poi.host.traits import PlaceModel
from recbole_poi.models.causal import Causal
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.embedding import make_embedding

__all__ = [
    "Causal",
    "ClosedForm",
    "Histories",
    "PlaceModel",
    "Sentence",
    "Settings",
    "TrainingData",
    "make_embedding",
]

# The module of each of our models in this package. It is imported when the model is first used.
OUR_MODELS = {
    "ALS": "general.als",
    "BPR": "general.bpr",
    "BPRkNN": "general.bprknn",
    "CARec": "content.carec.model",
    "ChebyCF": "general.chebycf",
    "CoSoLoRec": "content.cosolorec",
    "DeepMove": "sequential.deepmove",
    "EASE": "general.ease",
    "Flashback": "sequential.flashback",
    "GETNext": "sequential.getnext",
    "GRU": "sequential.recurrent",
    "GRU4Rec": "sequential.gru4rec",
    "HPM": "content.hpm",
    "ItemKNN": "general.itemknn",
    "LSTM": "sequential.recurrent",
    "LightGBM": "context.trees",
    "LightGCN": "general.lightgcn",
    "Locus": "locus.model",
    "MostVisited": "general.most_visited",
    "PLSPL": "sequential.plspl",
    "PMF": "general.pmf",
    "PRME": "sequential.prme",
    "Pop": "general.pop",
    "ROTAN": "sequential.rotan",
    "RankGeoFM": "geographic.rankgeofm",
    "SASRec": "sequential.sasrec",
    "STAN": "sequential.stan",
    "STELLAR": "sequential.stellar",
    "STHGCN": "sequential.sthgcn",
    "STRNN": "sequential.strnn",
    "TimeKNN": "general.timeknn",
    "UCF": "general.ucf",
    "USG": "geographic.usg",
    "XGBoost": "context.trees",
}


def __getattr__(name: str) -> Any:
    if name not in OUR_MODELS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{OUR_MODELS[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *OUR_MODELS]
