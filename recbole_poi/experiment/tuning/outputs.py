"""A sweep's table and plots."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from recbole_poi.experiment.exports import csv_table
from recbole_poi.experiment.pages import Chart, axis, chart_text, series, write_page
from recbole_poi.experiment.tuning.journal import COMPLETE, OUT_OF_TIME, PRUNED, Trial
from recbole_poi.experiment.tuning.space import Space
from recbole_poi.files import write_text


def trial_table(trials: list[Trial], metric: str) -> tuple[list[str], list[list[Any]]]:
    """Return the header and a row for each trial."""
    searched = list(trials[0].point)
    header = ["trial", "status", f"valid_{metric}", *searched]
    header += ["epochs_run", "seconds", "cached", "node", "error"]
    rows = [
        [
            *(t.number, t.status, t.score, *(t.point[name] for name in searched)),
            *(t.curve[-1][0] if t.curve else 0, round(t.seconds, 2), " ".join(t.cached)),
            *(t.node, t.error),
        ]
        for t in trials
    ]
    return header, rows


def write_trials(folder: Path, trials: list[Trial], metric: str) -> None:
    """Write `trials.csv`."""
    write_text(folder / "trials.csv", csv_table(*trial_table(trials, metric)))


def write_plots(
    folder: Path, title: str, trials: list[Trial], best: Trial, space: Space, metric: str
) -> None:
    """Write `report.html`: the score against each setting, and against the trial's number."""
    charts = []
    for name, dimension in space.dimensions.items():
        scale: dict[str, Any] = {"type": "log" if dimension.kind == "loguniform" else "linear"}
        if dimension.listed:
            scale = {"type": "category", "categoryarray": list(map(chart_text, dimension.values))}
        shown = chart_text if dimension.listed else float
        values = {trial.number: shown(trial.point[name]) for trial in trials}
        charts.append(_scatter(name, values.get, scale, trials, metric))
    charts.append(_scatter("trial", int, {"tickformat": "d"}, trials, metric))
    header, rows = trial_table(trials, metric)
    content = {"best": best, "metric": metric, "header": header, "rows": rows, "charts": charts}
    write_page(folder / "report.html", "sweep.html", title=title, **content)


def _scatter(
    name: str, of: Callable[[int], Any], scale: dict[str, Any], trials: list[Trial], metric: str
) -> Chart:
    traces = []
    for number, status in enumerate((COMPLETE, PRUNED, OUT_OF_TIME)):
        if own := [trial for trial in trials if trial.status == status]:
            x, y = [of(t.number) for t in own], [t.score for t in own]
            names = [f"trial {t.number}" for t in own]
            traces.append(series(status, number, x=x, y=y, text=names, mode="markers"))
    layout = {"xaxis": axis(name, **scale), "yaxis": axis(f"validation {metric}")}
    return Chart(name, traces, layout | {"showlegend": True})
