"""What becomes of RecBole's settings that a model here does not have."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from recbole.evaluator import metric_types
from recbole.utils import EvaluatorType

from recbole_poi.config.run_settings import NEXT
from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import infer_types, read_container
from recbole_poi.errors import SettingsError
from recbole_poi.host.compat.recbole_models import recbole_models, recbole_properties
from recbole_poi.host.config import recbole_defaults

# Logging, caching, the names of tensors, and what RecBole itself overrides when it ranks.
_NO_EFFECT = {
    *("state", "worker", "wandb_project", "loss_decimal_place"),
    *("save_dataset", "dataset_save_path", "save_dataloaders", "dataloaders_save_path"),
    *("NEG_PREFIX", "LIST_SUFFIX", "ITEM_LIST_LENGTH_FIELD", "POSITION_FIELD", "LABEL_FIELD"),
    *("neg_sampling", "valid_metric_bigger", "threshold", "normalize_all", "normalize_field"),
}
# RecBole has these for every model, and only some read them.
_OF_SOME_MODELS = {
    *("train_batch_size", "learner", "learning_rate", "weight_decay", "clip_grad_norm"),
    *("train_neg_sample_args", "MAX_ITEM_LIST_LENGTH", "kg_reverse_r", "require_pow"),
}
_REMEDIES = {
    "repeatable": "use task: next allows revisits, and discover does not",
    "unload_col": "list the other fields in load_col",
    "unused_col": "leave them out of load_col",
    "numerical_features": "every number that is loaded is read, by its decile",
    "preload_weight": "give poi_embedding a file of vectors",
    "train_neg_sample_args": "this model's loss does not use it",
    "poi_embedding": "only sequential models have a table of places to start from vectors",
}


def sort_settings(
    owner: str, given: Mapping[str, Any], schema: Schema, from_files: Collection[str]
) -> tuple[dict[str, Any], list[str]]:
    """Return the settings for a model's schema, and the names of those that have no effect.

    A file is often shared between models, so a setting of another model is let pass there.

    Raises:
        SettingsError: Some cannot be honoured. The message lists them all.
    """
    kept, unused, refused = {}, [], _refused_values(given)
    for name, written in given.items():
        value = infer_types(read_container(written))
        if name == "train_neg_sample_args" and value is None:
            unused += [name] if name in schema else []
        elif name in schema:
            kept[name] = written
        elif _is_what_we_do(name, value, given, schema):
            continue
        elif name in _NO_EFFECT or (name in from_files and name in _settings_of_models()):
            unused.append(name)
        elif name in _REMEDIES or name in recbole_defaults():
            refused.append(f"{name} ({_REMEDIES.get(name, 'remove it')})")
        else:
            kept[name] = written  # The schema refuses it, and suggests a spelling.
    if refused:
        raise SettingsError(f"{owner} does not take {'; '.join(refused)}.")
    return kept, unused


def _is_what_we_do(name: str, value: Any, given: Mapping[str, Any], schema: Schema) -> bool:
    if name == "repeatable":
        return value == (given.get("task", schema.defaults["task"]) == NEXT)
    if name in _OF_SOME_MODELS:
        return value is None
    if name in recbole_defaults():
        return value is None or value == recbole_defaults()[name]
    return name in _NO_EFFECT and value is None


def _refused_values(given: Mapping[str, Any]) -> list[str]:
    """Return what the settings ask of click prediction, which needs labels that check-ins lack."""
    refused = []
    eval_args = read_container(given.get("eval_args"))
    if isinstance(eval_args, Mapping) and "labeled" in str(eval_args.get("mode")):
        refused.append("the mode labeled (use full, uni100 or pop100)")
    metrics = read_container(given.get("metrics"))
    for metric in metrics if isinstance(metrics, list) else []:
        if metric_types.get(str(metric).lower()) == EvaluatorType.VALUE:
            refused.append(f"the metric {metric} (use Recall, NDCG or another top-k metric)")
    return refused


@cache
def _settings_of_models() -> set[str]:
    return _OF_SOME_MODELS.union(*(recbole_properties(f"model/{n}") for n in recbole_models()))
