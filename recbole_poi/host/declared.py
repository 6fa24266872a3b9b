"""Which settings a model has, and their values for one run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from recbole.utils import InputType

from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.host.builtin import RECBOLE_PROPERTIES
from recbole_poi.host.traits import recbole_ancestors, traits
from recbole_poi.properties_folder import PROPERTIES
from recbole_poi.settings import Setting, merged, read_declarations

_read = cache(read_declarations)
# RecBole's models read settings that its files leave out, or default to columns of MovieLens.
_CATEGORY_FIELD = {"selected_features": ["categories"]}
_RECBOLE_DEFAULTS: dict[str, dict[str, Any]] = {
    "FDSA": _CATEGORY_FIELD,
    "GRU4RecF": _CATEGORY_FIELD,
    "LightGCN": {"require_pow": False},
    "NCEPLRec": {"epochs": 1},  # It is solved when it is built.
    "SASRecF": _CATEGORY_FIELD,
    "SimpleX": {"require_pow": False},
}
# RecBole's files declare these, and its models never read them.
_WITHOUT_EFFECT = {
    "DMF": Setting(
        "embedding_size", 10, "int", "[10, 10]", "Use user_embedding_size and item_embedding_size."
    ),
    "RepeatNet": Setting("loss_type", "CE", "str", "{CE}", "RepeatNet has one loss."),
}
_REMEDIES = {
    "checkpoint_dir": "Use output.",
    "load_col": "Every known column is loaded.",
    "repeatable": "Use task: next allows revisits and discover does not.",
    "rm_dup_inter": "General models are given each user and place once already.",
    "train_neg_sample_args": "This model's loss does not use it.",
    "poi_embedding": "Only sequential models have a table of places to start from vectors.",
}


@cache
def recbole_defaults() -> dict[str, Any]:
    """Return the values of RecBole's own overall and data settings."""
    files = RECBOLE_PROPERTIES / "overall.yaml", RECBOLE_PROPERTIES / "dataset" / "sample.yaml"
    return {name: setting.default for file in files for name, setting in _read(file).items()}


def declared_settings(model_class: type, given: Mapping[str, Any]) -> dict[str, Setting]:
    """Return the settings that a model has under the given task, embedding and loss."""
    kind = traits(model_class)
    known = dict(_read(PROPERTIES / "overall.yaml"))

    def chosen(name: str) -> Any:
        return known[name].parse(given[name]) if name in given else known[name].default

    _add(known, {"task": "next" if kind.sequential else "discover"})
    if not kind.closed_form:
        known |= _read(PROPERTIES / "optimizer.yaml")
        _add(known, {"stopping_batches": 0} if "stopping_step" in given else {})
    if kind.sequential:
        known |= _read(PROPERTIES / "sequential.yaml")
    _add_model(known, model_class)
    task = chosen("task")
    known |= _read(PROPERTIES / "task" / f"{task}.yaml")
    for base in reversed(model_class.__mro__):
        if base.__module__.startswith("recbole_poi."):
            _add_file(known, PROPERTIES / "model" / f"{base.__name__}-{task}.yaml")
    if "poi_embedding" in known and (embedding := chosen("poi_embedding")):
        _add_file(known, PROPERTIES / "embedding" / "common.yaml")
        known |= embedding_settings(embedding)
    loss = chosen("loss_type") if "loss_type" in known else None
    if input_type(model_class, loss) is not None:
        known = _read(PROPERTIES / "negatives.yaml") | known
    return known


def run_settings(task: str) -> set[str]:
    """Return the names of the settings that describe the run, and not the model."""
    return {*_read(PROPERTIES / "overall.yaml"), *_read(PROPERTIES / "task" / f"{task}.yaml")}


def embedding_settings(method: str) -> dict[str, Setting]:
    """Return the settings that decide the vectors that a method fits."""
    known: dict[str, Setting] = {}
    for name in ("fitted", method) if method != "Random" else ():
        _add_file(known, PROPERTIES / "embedding" / f"{name}.yaml")
    return known


def input_type(model_class: type, loss_type: str | None) -> InputType | None:
    """Return the form in which a model's loss takes sampled negatives, or None if it takes none."""
    kind = traits(model_class)
    if kind.closed_form or kind.own_batches or kind.batches_of_users:
        return None
    if kind.sequential and loss_type == "CE":
        return None
    return getattr(model_class, "input_type", InputType.PAIRWISE)


def resolve_settings(name: str, model_class: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the value of every setting of a model. An unknown key is an error."""
    known = declared_settings(model_class, given)
    for key in given:
        if key in known:
            continue
        if key in _REMEDIES or key in recbole_defaults():
            raise UserError(f"{name} does not take {key}. {_REMEDIES.get(key, 'Remove it.')}")
        hint = did_you_mean(key, known) or f" See `recbole-poi train --model={name} --help`."
        raise UserError(f"{name} has no setting {key!r}.{hint}")
    defaults = {key: setting.default for key, setting in known.items()}
    return merged(defaults, {key: known[key].parse(value) for key, value in given.items()})


def _add_model(known: dict[str, Setting], model_class: type) -> None:
    for ancestor in reversed(recbole_ancestors(model_class)):
        _add_file(known, RECBOLE_PROPERTIES / "model" / f"{ancestor}.yaml", bound=True)
        _add(known, _RECBOLE_DEFAULTS.get(ancestor, {}))
        if fixed := _WITHOUT_EFFECT.get(ancestor):
            known[fixed.name] = fixed
    for base in reversed(model_class.__mro__):
        if base.__module__.startswith("recbole_poi."):
            _add_file(known, PROPERTIES / "model" / f"{base.__name__}.yaml")
        _add(known, vars(base).get("default_settings", {}))


def _add(known: dict[str, Setting], defaults: Mapping[str, Any]) -> None:
    for name, default in defaults.items():
        new = Setting.like(name, default)
        known[name] = replace(known.get(name, new), default=default)


def _add_file(known: dict[str, Setting], file: Path, *, bound: bool = False) -> None:
    """Add a file's settings. One that is declared already only changes its default."""
    for name, setting in (_read(file) if file.exists() else {}).items():
        if name in known and setting.range is None:
            setting = replace(known[name], default=setting.default)
        elif bound and setting.kind in ("int", "float") and (setting.default or 0) > 0:
            # RecBole states no ranges, and fails deep inside torch on an impossible size.
            setting = replace(setting, range="[1, inf)" if name.endswith("_size") else "[0, inf)")
        known[name] = setting
