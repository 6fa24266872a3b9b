"""A comparison's tables: CSV, Markdown and LaTeX."""

from collections.abc import Callable

import pandas as pd

from recbole_poi.evaluation.statistics import MIN_USERS, SIGNIFICANCE, Estimate
from recbole_poi.experiment.comparison.outcome import Comparison
from recbole_poi.files import write_text
from recbole_poi.reports.tables import latex_text, markdown_text, to_csv

_STATISTICS = (
    *("model", "metric", "mean", "low", "high", "seed_std", "against"),
    *("difference", "difference_low", "difference_high", "p_value"),
)


def legend(comparison: Comparison) -> str:
    """Return the sentence that explains a table's marks."""
    return " ".join([_test_legend(comparison), *comparison.caveats()])


def _test_legend(comparison: Comparison) -> str:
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
    folder = comparison.output
    results = comparison.to_frame()
    metrics = list(results.columns[2:])
    write_text(folder / "results.csv", to_csv(results))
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
    write_text(folder / "statistics.csv", to_csv(pd.DataFrame(rows, columns=_STATISTICS)))
    note = f"Bold is the best. {legend(comparison)}"

    markdown = _cells(comparison, metrics, markdown_text, "**{}**", "†")
    alignment = ["left"] + ["right"] * len(metrics)
    table = markdown.to_markdown(disable_numparse=True, colalign=alignment)
    write_text(folder / "results.md", f"{table}\n\n{markdown_text(note)}\n")

    latex = _cells(comparison, metrics, latex_text, r"\textbf{{{}}}", r"$^\dagger$")
    rules = [
        {"selector": rule, "props": ":hline;"} for rule in ("toprule", "midrule", "bottomrule")
    ]
    style = latex.reset_index().style.hide().set_table_styles(rules)
    table = style.to_latex(column_format="l" + "r" * len(metrics))
    write_text(folder / "results.tex", f"% {latex_text(note)}\n{table}")


def _cells(
    comparison: Comparison, metrics: list[str], text: Callable[[str], str], bold: str, dagger: str
) -> pd.DataFrame:
    """Return the means as text, with a row for each model, the best first."""
    assert comparison.measures
    cells = pd.DataFrame(index=pd.Index(comparison.ranking(), name="model"), columns=metrics)
    for metric in metrics:
        for position, name in enumerate(comparison.ranking(metric)):
            estimate = comparison.measures.estimates[name][metric]
            value = f"{estimate.mean:.4f}"
            value = value if position else bold.format(value)
            cells.loc[name, metric] = value + dagger if is_close(estimate) else value
    return cells.rename(index=lambda name: text(comparison.label(name)), columns=text)
