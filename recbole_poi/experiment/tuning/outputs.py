"""A sweep's table and plots."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_poi.experiment.tuning.space import Space
from recbole_poi.experiment.tuning.study import COMPLETE, OUT_OF_TIME, PRUNED, Trial
from recbole_poi.reports.pages import Chart, axis, chart_text, series, write_page


def trial_table(trials: list[Trial], metric: str) -> pd.DataFrame:
    """Return a row for each trial."""
    rows = [
        {
            "trial": trial.number,
            "status": trial.status,
            f"valid_{metric}": trial.score,
            **trial.point,
            "epochs_run": trial.curve[-1][0] if trial.curve else 0,
            "seconds": round(trial.seconds, 2),
            "cached": " ".join(trial.cached),
            "node": trial.node,
            "error": trial.error,
        }
        for trial in trials
    ]
    return pd.DataFrame(rows)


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
    table = trial_table(trials, metric)
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    content = {
        "best": best,
        "edges": space.edges(best.point),
        "metric": metric,
        "header": list(table),
        "rows": rows,
        "charts": charts,
    }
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
