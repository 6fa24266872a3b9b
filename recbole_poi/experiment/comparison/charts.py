"""The plots of a comparison's report."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from recbole_poi.evaluation.statistics import Estimate
from recbole_poi.experiment.comparison.entries import Entry
from recbole_poi.experiment.comparison.measures import Estimates
from recbole_poi.experiment.comparison.outcome import Comparison
from recbole_poi.reports.pages import Chart, axis, chart_text, series

_SHORTEST_SECONDS = 0.01  # A log axis cannot show zero.


def against_cut_off(comparison: Comparison, estimates: Estimates) -> Iterator[Chart]:
    """Plot each metric against the length of the list."""
    names = comparison.ranking()
    cut = [metric.split("@") for metric in estimates[names[0]] if "@" in metric]
    for family, group in itertools.groupby(cut, key=lambda parts: parts[0]):
        lengths = sorted(int(parts[1]) for parts in group)
        traces = [
            series(
                name, number, x=lengths, y=[estimates[name][f"{family}@{n}"].mean for n in lengths]
            )
            for number, name in enumerate(names)
        ]
        layout = {"xaxis": axis("N", tickvals=lengths), "yaxis": axis(f"{family}@N")}
        yield Chart(f"{family} against N", traces, layout)


def learning(comparison: Comparison, estimates: Estimates) -> Iterator[Chart]:
    """Plot the learning curves of the first seed, and accuracy against training time."""
    metric, curves, costs = comparison.metric, [], []
    for number, name in enumerate(comparison.ranking()):
        curve = comparison.runs[name][0].curve
        x, y = [point.epoch for point in curve], [point.valid for point in curve]
        curves.append(series(name, number, x=x, y=y, mode="lines" if len(x) > 1 else "markers"))
        if name in comparison.imported:
            continue
        seconds = [max(comparison.training_seconds(name), _SHORTEST_SECONDS)]
        costs.append(
            series(name, number, x=seconds, mode="markers", **_bars([estimates[name][metric]]))
        )
    layout = {"xaxis": axis("epoch"), "yaxis": axis(f"validation {metric}")}
    yield Chart("Learning curves, first seed", curves, layout)
    layout = {"xaxis": axis("seconds", type="log", dtick=1), "yaxis": axis(f"test {metric}")}
    yield Chart("Accuracy against training time", costs, layout)


def against_settings(
    entries: Sequence[Entry], estimates: Estimates, metric: str
) -> Iterator[Chart]:
    """Plot the metric against each setting that was varied."""
    lines: dict[str, dict[str, dict[str, Estimate]]] = {}
    for entry in entries:
        if entry.varied and entry.name in estimates:
            model, setting, value = entry.varied
            line = lines.setdefault(setting, {}).setdefault(model, {})
            line[chart_text(value)] = estimates[entry.name][metric]
    for setting, models in lines.items():
        traces = [
            series(model, number, x=list(line), **_bars(list(line.values())))
            for number, (model, line) in enumerate(models.items())
        ]
        layout = {"xaxis": axis(setting, type="category"), "yaxis": axis(f"test {metric}")}
        yield Chart(setting, traces, layout)


def _bars(values: list[Estimate]) -> dict[str, Any]:
    above = [0 if own.high is None else own.high - own.mean for own in values]
    below = [0 if own.low is None else own.mean - own.low for own in values]
    bars = {"array": above, "arrayminus": below, "symmetric": False, "thickness": 1}
    return {"y": [own.mean for own in values], "error_y": bars}
