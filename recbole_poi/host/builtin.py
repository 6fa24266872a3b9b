"""RecBole's own models: which there are, and why some cannot run here."""

from functools import cache
from importlib import import_module
from pathlib import Path

import recbole

from recbole_poi.errors import UserError
from recbole_poi.host.repairs import repaired

_ROOT = Path(recbole.__file__).parent
RECBOLE_PROPERTIES = _ROOT / "properties"

_CLICKS = "it predicts click labels, which check-ins do not have"
_GRAPH = "it needs a knowledge graph"
_STAGES = "it needs several staged runs"
_FAMILIES = {
    "general_recommender": None,
    "sequential_recommender": None,
    "context_aware_recommender": _CLICKS,
    "knowledge_aware_recommender": _GRAPH,
    "exlib_recommender": _CLICKS,
}
_EXCEPTIONS = {
    "DIEN": _CLICKS,
    "DIN": _CLICKS,
    "FEARec": "its sampler never ends when two histories are equal, as revisits make them",
    "GRU4RecKG": _GRAPH,
    "KSR": _GRAPH,
    "LDiffRec": "it needs the kmeans_pytorch package and item vectors from an earlier run",
    "NCL": "it needs the faiss package",
    "RaCT": _STAGES,
    "S3Rec": _STAGES,
}


@cache
def builtin_models() -> dict[str, str | None]:
    """Return each of RecBole's models with the reason it is refused, or None if it runs."""
    names = {"Pop", "Random", *(file.stem for file in RECBOLE_PROPERTIES.glob("model/*.yaml"))}
    families = {name: _family(name) for name in sorted(names)}
    return {n: _EXCEPTIONS.get(n, _FAMILIES[family]) for n, family in families.items() if family}


def builtin_model(name: str) -> type:
    """Return one of RecBole's model classes, or raise UserError with the reason it is refused."""
    if reason := builtin_models()[name]:
        raise UserError(f"RecBole's {name} cannot run here: {reason}. Choose another model.")
    return repaired(getattr(import_module(f"recbole.model.{_family(name)}.{name.lower()}"), name))


def _family(name: str) -> str | None:
    homes = (f for f in _FAMILIES if (_ROOT / "model" / f / f"{name.lower()}.py").exists())
    return next(homes, None)
