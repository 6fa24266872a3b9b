"""Metrics from ranks, by RecBole's formulas."""

import inspect

import numpy as np
import torch
from recbole.evaluator import Collector, Evaluator, metric_types, smaller_metrics
from recbole.evaluator.base_metric import TopkMetric
from recbole.evaluator.register import metrics_dict
from recbole.utils import EvaluatorType

from recbole_poi.config.run_settings import NEXT
from recbole_poi.errors import SettingsError
from recbole_poi.evaluation.list_quality import DISTANCE_ERROR
from recbole_poi.evaluation.ranks import Ranks
from recbole_poi.host.compat.patches import restore_numpy_float
from recbole_poi.host.config import PlaceConfig

restore_numpy_float("recbole.evaluator.metrics")

UNCUT_MRR = "mrr"  # RecBole's own MRR stops at a cut-off. Under `next` this one is added.
_TOP_K_METRICS = [
    name for name, kind in metric_types.items() if kind == EvaluatorType.RANKING and name != "gauc"
]


def check_metrics(config: PlaceConfig) -> None:
    """Refuse metrics that RecBole lacks, and a `valid_metric` that would not be computed."""
    metrics = [metric.lower() for metric in config.metrics]
    for metric in metrics:
        if metric not in _TOP_K_METRICS:
            raise SettingsError(
                f"metrics cannot hold {metric!r}. Use: {', '.join(_TOP_K_METRICS)}."
            )
    computed = metric_names(config)
    if config.valid_metric not in computed:
        raise SettingsError(
            f"valid_metric is {config.valid_metric}, which metrics and topk do not give. "
            f"Change them, or set valid_metric to one of: {', '.join(computed)}."
        )


def metric_names(config: PlaceConfig) -> list[str]:
    """Return the metrics that a run computes, such as `ndcg@10`."""
    names = [f"{metric.lower()}@{cut_off}" for metric in config.metrics for cut_off in config.topk]
    return [*names, UNCUT_MRR] if config.task == NEXT else names


def higher_is_better(metric: str) -> bool:
    """Return whether a metric such as `ndcg@10` rises with quality."""
    return metric.split("@")[0] not in (*smaller_metrics, DISTANCE_ERROR)


def mean_values(ranks: Ranks, collector: Collector, config: PlaceConfig) -> dict[str, float]:
    """Return every metric of a run. `collector` is where RecBole gathers what they need."""
    collector.data_struct.set("rec.topk", torch.from_numpy(ranks.hits(max(config.topk))))
    collector.data_struct.set("rec.items", torch.from_numpy(ranks.top))
    metrics = Evaluator(config).evaluate(collector.data_struct)
    if config.task == NEXT:
        metrics[UNCUT_MRR] = round(ranks.reciprocal_ranks().mean(), config.metric_decimal_place)
    return {name: float(value) for name, value in metrics.items()}


def case_values(ranks: Ranks, config: PlaceConfig) -> dict[str, np.ndarray]:
    """Return each case's value of every metric that is a mean over cases, by RecBole's formulas."""
    hits = ranks.hits(max(config["topk"]))
    values: dict[str, np.ndarray] = {}
    for name in map(str.lower, config["metrics"]):
        if issubclass(metrics_dict[name], TopkMetric):
            formula = metrics_dict[name](config).metric_info
            inputs = hits[:, :-1].astype(bool), hits[:, -1]
            every = formula(*inputs[: len(inspect.signature(formula).parameters)])
            values |= {f"{name}@{cut_off}": every[:, cut_off - 1] for cut_off in config["topk"]}
    if config["task"] == NEXT:
        values[UNCUT_MRR] = ranks.reciprocal_ranks()
    return values
