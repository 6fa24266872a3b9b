"""RecBole's Config, filled from settings that are already parsed."""

from collections.abc import Mapping
from typing import Any

import torch
from recbole.config import Config
from recbole.evaluator import metric_types, smaller_metrics
from recbole.utils import EvaluatorType

from recbole_poi.data.cases import Protocol
from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.host.declared import (
    declared_settings,
    input_type,
    recbole_defaults,
    resolve_settings,
)

UNCUT_MRR = "mrr"
_TOP_K_METRICS = [name for name, kind in metric_types.items() if kind == EvaluatorType.RANKING]
_TOP_K_METRICS.remove("gauc")
_NO_NEGATIVES = {"distribution": "none", "sample_num": "none"}
# Our tables always use RecBole's default names; these settings only say what the files call them.
_FILE_FIELDS = ("USER_ID_FIELD", "ITEM_ID_FIELD", "RATING_FIELD", "TIME_FIELD")


class PlaceConfig(Config):
    """A Config that reads no `sys.argv`, evaluates no text and changes no global state.

    Attributes:
        settings: The run's own settings, without what RecBole adds to them.
        protocol: Those that decide the evaluation cases.
        is_plugin: Whether the model is a user's own. Held-out rows are then put out of its reach.
        defaults: What each setting would be if it were not given.
        keys_read: The settings that anything has looked up so far.
    """

    def __init__(
        self, name: str, model_class: Any, given: Mapping[str, Any], *, is_plugin: bool
    ) -> None:
        settings = resolve_settings(name, model_class, given)
        self.model, self.model_class, self.settings = name, model_class, settings
        self.is_plugin = is_plugin
        self.defaults = {k: v.default for k, v in declared_settings(model_class, given).items()}
        self.keys_read: set[str] = set()
        self.protocol = Protocol(**{key: settings[key] for key in Protocol.__annotations__})
        self._init_parameters_category()
        valid_metric = _checked_metric(settings)
        _check_clipping(settings.get("clip_grad_norm"))
        if (
            settings.get("transform") == "mask_itemseq"
            and settings["mask_ratio"] * settings["MAX_ITEM_LIST_LENGTH"] < 1
        ):
            raise UserError("mask_ratio x MAX_ITEM_LIST_LENGTH must be at least 1. Raise either.")
        self.final_config_dict = {
            **recbole_defaults(),
            **{key: value for key, value in settings.items() if key not in _FILE_FIELDS},
            "model": name,
            "MODEL_TYPE": model_class.type,
            "MODEL_INPUT_TYPE": input_type(model_class, settings.get("loss_type")),
            "train_neg_sample_args": _checked_negatives(settings.get("train_neg_sample_args")),
            "eval_args": {"mode": {"valid": "full", "test": "full"}},
            "eval_type": EvaluatorType.RANKING,
            "valid_metric": valid_metric,
            "valid_metric_bigger": valid_metric.split("@")[0] not in smaller_metrics,
            "device": _device(settings),
            "single_spec": True,
            "local_rank": 0,
        }

    def __getitem__(self, key: str) -> Any:
        self.keys_read.add(key)
        return super().__getitem__(key)


def _device(settings: Mapping[str, Any]) -> torch.device:
    if not (settings["use_gpu"] and torch.cuda.is_available()):
        return torch.device("cpu")
    if settings["gpu_id"] >= torch.cuda.device_count():
        raise UserError(f"gpu_id must be below {torch.cuda.device_count()}, the GPUs visible.")
    return torch.device("cuda", settings["gpu_id"])


def _checked_metric(settings: Mapping[str, Any]) -> str:
    metrics = [metric.lower() for metric in settings["metrics"]]
    for metric in metrics:
        if metric not in _TOP_K_METRICS:
            raise UserError(f"metrics cannot hold {metric!r}. Use: {', '.join(_TOP_K_METRICS)}.")
    if not (metrics and settings["topk"]):
        raise UserError("metrics and topk each need at least one value.")
    computed = [f"{metric}@{cut_off}" for metric in metrics for cut_off in settings["topk"]]
    computed += [UNCUT_MRR] * (settings["task"] == "next")
    chosen = settings["valid_metric"].lower()
    if chosen not in computed:
        raise UserError(
            f"valid_metric is {chosen}, which metrics and topk do not give. "
            f"Change them, or set valid_metric to one of: {', '.join(computed)}."
        )
    return chosen


def _checked_negatives(given: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if given is None:
        return _NO_NEGATIVES
    for key, value in given.items():
        if key not in ("distribution", "sample_num", "alpha") and value:
            hint = did_you_mean(key, ("distribution", "sample_num", "alpha"))
            raise UserError(f"train_neg_sample_args does not take {key}.{hint or ' Remove it.'}")
    number, alpha = given["sample_num"], given["alpha"]
    if given["distribution"] not in ("uniform", "popularity"):
        raise UserError("The distribution of train_neg_sample_args is uniform or popularity.")
    if not (isinstance(number, int) and number > 0 and isinstance(alpha, int | float)):
        raise UserError(
            "train_neg_sample_args needs a sample_num of 1 or more and a numeric alpha."
        )
    if alpha != 1 and given["distribution"] == "uniform":
        raise UserError("The alpha of train_neg_sample_args needs distribution: popularity.")
    return given


def _check_clipping(given: Mapping[str, Any] | None) -> None:
    if given is None:
        return
    numeric = all(isinstance(value, int | float) for value in given.values())
    if not (numeric and "max_norm" in given and set(given) <= {"max_norm", "norm_type"}):
        raise UserError("clip_grad_norm takes a numeric max_norm, and optionally norm_type.")
