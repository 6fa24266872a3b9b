"""A paper's main table, with data sets across: `table.tex` and `table.md`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tabulate import tabulate

from recbole_poi.errors import SettingsError
from recbole_poi.evaluation.list_quality import LIST_METRICS
from recbole_poi.evaluation.metrics import higher_is_better, metric_names
from recbole_poi.evaluation.statistics import SIGNIFICANCE
from recbole_poi.experiment.comparison.outcome import Comparison
from recbole_poi.files import write_text
from recbole_poi.host.config import PlaceConfig
from recbole_poi.reports.tables import latex_text, markdown_text

_HEADINGS = {
    **{name.lower(): name for name in ("NDCG", "MRR", "MAP")},
    "category_accuracy": "Category accuracy",
    "distance_error_km": "Distance error (km)",
}


@dataclass(frozen=True)
class _Style:
    text: Callable[[str], str]
    best: str
    second: str
    star: str
    spread: str


_MARKDOWN = _Style(markdown_text, "**{}**", "<u>{}</u>", r"\*", " ± {}")
_LATEX = _Style(
    latex_text, r"\textbf{{{}}}", r"\underline{{{}}}", "$^*$", r"{{\scriptsize\,$\pm${}}}"
)


def check_columns(columns: list[str] | None, config: PlaceConfig) -> None:
    """Refuse, before any training, a column that will not be computed."""
    known = [*metric_names(config), *LIST_METRICS]
    for column in columns or ():
        if column.lower() not in known:
            raise SettingsError(f"columns cannot hold {column!r}. Choose from: {', '.join(known)}.")


def write_print_tables(
    outcomes: Mapping[str, Comparison], columns: list[str] | None, folder: Path
) -> None:
    """Write both files, unless no run has finished."""
    outcomes = {name: own for name, own in outcomes.items() if own.runs}
    if not outcomes:
        return
    first = next(iter(outcomes.values()))
    usual = [m for m in ("recall@10", first.metric) if m in next(iter(first.runs.values()))[0].test]
    metrics = list(dict.fromkeys(map(str.lower, columns or usual)))
    headings, caption = list(map(_heading, metrics)), _caption(outcomes)

    header = ["Model", *(markdown_text(f"{name} {own}") for name in outcomes for own in headings)]
    alignment = ["left"] + ["right"] * (len(header) - 1)
    table = tabulate(
        _rows(outcomes, metrics, _MARKDOWN),
        header,
        "pipe",
        disable_numparse=True,
        colalign=alignment,
    )
    write_text(folder / "table.md", f"{table}\n\n{markdown_text(caption)}\n")

    *rows, gains = (" & ".join(row) + r" \\" for row in _rows(outcomes, metrics, _LATEX))
    width = len(metrics)
    spans = [rf"\multicolumn{{{width}}}{{c}}{{{latex_text(name)}}}" for name in outcomes]
    rules = [rf"\cmidrule(lr){{{2 + n * width}-{1 + (n + 1) * width}}}" for n in range(len(spans))]
    lines = [
        r"% It needs \usepackage{booktabs}.",
        r"\begin{table*}[t]",
        r"\centering\small",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\begin{{tabular}}{{{'l' * (1 + width * len(spans))}}}",
        r"\toprule",
        " & ".join(["", *spans]) + r" \\",
        " ".join(rules),
        " & ".join(["Model", *map(latex_text, headings * len(spans))]) + r" \\",
        *(r"\midrule", *rows, r"\midrule", gains, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{table*}"),
    ]
    write_text(folder / "table.tex", "\n".join(lines) + "\n")


def _heading(metric: str) -> str:
    name, at, cut_off = metric.partition("@")
    return _HEADINGS.get(name, name.capitalize()) + at + cut_off


def _rows(outcomes: Mapping[str, Comparison], metrics: list[str], style: _Style) -> list[list[str]]:
    """Return a row for each model, in the order given, and then the improvement."""
    labels: dict[str, str] = {}
    for own in outcomes.values():
        for name in own.runs:
            labels[name] = max(labels.get(name, ""), own.label(name), key=len)
    columns = [_column(own, metric, style) for own in outcomes.values() for metric in metrics]
    rows = [
        [style.text(label), *(cells.get(name, "") for cells, _ in columns)]
        for name, label in labels.items()
    ]
    return [*rows, ["Improvement", *(style.text(gain) for _, gain in columns)]]


def _column(comparison: Comparison, metric: str, style: _Style) -> tuple[dict[str, str], str]:
    """Return each model's cell, and the best one's gain over the second."""
    assert comparison.measures
    by_seed = comparison.measures.by_seed.get(metric, {})
    means = {name: float(np.mean(values)) for name, values in by_seed.items()}
    digits = 4 if max(means.values(), default=0) < 1.5 else 2
    levels = sorted(
        {round(mean, digits) for mean in means.values()}, reverse=higher_is_better(metric)
    )
    p_value = comparison.measures.lead.get(metric)
    cells = {}
    for name, mean in means.items():
        position, cell = levels.index(round(mean, digits)), f"{mean:.{digits}f}"
        if position < 2:
            cell = (style.best, style.second)[position].format(cell)
        if position == 0 and p_value is not None and p_value < SIGNIFICANCE:
            cell += style.star
        if len(by_seed[name]) > 1:
            cell += style.spread.format(f"{np.std(by_seed[name], ddof=1):.{digits}f}")
        cells[name] = cell
    ordered = sorted(means.values(), reverse=higher_is_better(metric))
    has_gain = len(ordered) > 1 and ordered[1]
    return cells, f"{abs(ordered[0] / ordered[1] - 1):.1%}" if has_gain else ""


def _caption(outcomes: Mapping[str, Comparison]) -> str:
    results = [runs for own in outcomes.values() for runs in own.runs.values()]
    n_seeds = max(map(len, results))
    trials = sorted({tuning.trials for own in outcomes.values() for tuning in own.tuning.values()})
    sentences = [
        f"Test rows: mean and standard deviation over {n_seeds} seeds."
        if n_seeds > 1
        else "Test rows.",
        "The best is in bold and the second underlined. Improvement is the best's over the second.",
        "* marks a significant lead over every other model "
        f"(paired t-test over users, Holm-corrected, {SIGNIFICANCE:.0%} level).",
    ]
    if trials:
        count = trials[0] if len(trials) == 1 else f"{trials[0]} to {trials[-1]}"
        sentences.append(
            f"Settings were chosen on validation rows, in {count} trials for each tuned model."
        )
    elif not any(own.tuned_before for own in outcomes.values()):
        sentences.append("No model was tuned here.")
    if any(runs[0].synthetic for runs in results):
        sentences.append("Synthetic data is no evidence of accuracy.")
    return " ".join(
        dict.fromkeys([*sentences, *(c for own in outcomes.values() for c in own.caveats())])
    )
