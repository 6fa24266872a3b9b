"""A comparison's tables: CSV, Markdown and LaTeX."""

from collections.abc import Callable

from recbole_poi.experiment.comparison.outcome import Comparison
from recbole_poi.experiment.comparison.statistics import MIN_USERS, SIGNIFICANCE, Estimate
from recbole_poi.experiment.exports import csv_table, latex_text, markdown_text
from recbole_poi.files import write_text

_STATISTICS = (
    *("model", "metric", "mean", "low", "high", "seed_std", "against"),
    *("difference", "difference_low", "difference_high", "p_value"),
)


def legend(comparison: Comparison) -> str:
    """Return the sentence that explains a table's marks."""
    assert comparison.measures
    measures = comparison.measures
    if measures.users < MIN_USERS:
        return f"With under {MIN_USERS} users, no difference is tested."
    rows = [*measures.estimates.values(), *(part.recall for part in measures.slices)]
    bases = {own.against for row in rows for own in row.values()} - {None}
    base = f"{bases.pop()}" if len(bases) == 1 else "the best"
    return (
        f"† marks no significant difference from {base} "
        f"(paired t-test over users, Holm-corrected, {SIGNIFICANCE:.0%} level)."
    )


def is_close(estimate: Estimate) -> bool:
    """Return whether a value was tested, and not found to differ."""
    return estimate.p_value is not None and not estimate.significant


def write_tables(comparison: Comparison) -> None:
    """Write `results.csv`, `statistics.csv`, `results.md` and `results.tex`."""
    folder, runs = comparison.output, comparison.runs
    metrics = list(next(iter(runs.values()))[0].test) if runs else []
    rows = [[name, r.seed, *map(r.test.get, metrics)] for name, own in runs.items() for r in own]
    write_text(folder / "results.csv", csv_table(["model", "seed", *metrics], rows))
    if not comparison.measures:
        return
    rows = [
        [
            *(name, metric, own.mean, own.low, own.high, comparison.seed_spread(name, metric)),
            *(own.against, *(own.difference or (None,) * 3), own.p_value),
        ]
        for name, row in comparison.measures.estimates.items()
        for metric, own in row.items()
    ]
    write_text(folder / "statistics.csv", csv_table(_STATISTICS, rows))
    note = f"Bold is the best. {legend(comparison)}"

    header, *body = _cells(comparison, metrics, markdown_text, "**{}**", "†")
    rule = ["---"] + ["---:"] * len(metrics)
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    write_text(folder / "results.md", "\n".join([*lines, "", markdown_text(note), ""]))

    cells = _cells(comparison, metrics, latex_text, r"\textbf{{{}}}", r"$^\dagger$")
    heading, *lines = (" & ".join(row) + r" \\" for row in cells)
    start = [f"% {latex_text(note)}", rf"\begin{{tabular}}{{l{'r' * len(metrics)}}}", r"\hline"]
    lines = [*start, heading, r"\hline", *lines, r"\hline", r"\end{tabular}", ""]
    write_text(folder / "results.tex", "\n".join(lines))


def _cells(
    comparison: Comparison, metrics: list[str], text: Callable[[str], str], bold: str, dagger: str
) -> list[list[str]]:
    assert comparison.measures
    best = {metric: comparison.ranking(metric)[0] for metric in metrics}
    rows = [[text(name) for name in ("model", *metrics)]]
    for name in comparison.ranking():
        rows.append([text(name)])
        for metric in metrics:
            own = comparison.measures.estimates[name][metric]
            value = f"{own.mean:.4f}"
            value = bold.format(value) if best[metric] == name else value
            rows[-1].append(value + dagger * is_close(own))
    return rows
