"""Write the manual's tables of results from the files in `benchmarks/results/`.

A page marks a table's place with `<!-- results: KIND ARGUMENT... -->` and `<!-- end -->`.
KIND is a function below, which returns the table's lines as mappings from heading to cell.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

from recbole_poi.evaluation.statistics import SIGNIFICANCE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/papers.md"]
_MARKED = re.compile(r"(<!-- results: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_TEXT_SLICES = ("Rare places", "Light users")
_NEXT_SLICES = {"Revisits": "revisits: recall@10", "New places": "first visits: recall@10"}
# Each comparison's metrics. The last one orders the rows.
_METRICS = {
    "chicago": ("precision@5", "recall@10", "ndcg@10"),
    "yelp-geo": ("precision@5", "recall@10", "ndcg@10"),
    "gowalla-lightgcn": ("recall@20", "ndcg@20"),
    "nyc": ("recall@1", "recall@10", "mrr"),
    "petaling-jaya": ("recall@1", "recall@10", "mrr"),
}

type Line = dict[str, str]


def current(page: Path) -> str:
    """Return a page with its marked tables written afresh."""

    def rewritten(marked: re.Match[str]) -> str:
        kind, *arguments = marked[2].split()
        return marked[1] + _table(list(_KINDS[kind](*arguments))) + marked[3]

    return _MARKED.sub(rewritten, page.read_text("utf-8"))


def leaderboard(name: str) -> Iterator[Line]:
    """Yield every model of one comparison, the best first, with what its tuning bought."""
    metrics = _METRICS[name]
    for model, row in _ranked(name, metrics[-1]):
        line = _scored_line(model, row, metrics)
        if "mrr" in metrics:
            line |= {title: _figure(row["slices"][part]) for part, title in _NEXT_SLICES.items()}
        line["trials"] = str(row["tuning"]["trials"]) if row["tuning"] else "none"
        edges = row["tuning"]["edges"] if row["tuning"] else []
        line["won at an edge of its space"] = ", ".join(f"`{edge}`" for edge in edges)
        yield line


def headlines(*names: str) -> Iterator[Line]:
    """Yield Locus beside the best other model of each comparison."""
    for name in names:
        metric = _METRICS[name][-1]
        estimates = {model: row["test"][metric] for model, row in _ranked(name, metric)}
        ours = estimates.pop("Locus")
        rival, theirs = next(iter(estimates.items()))
        yield {
            "data": name,
            "metric": _heading(metric),
            "Locus": _figure(ours),
            "the best baseline": f"{rival} {_figure(theirs)}",
            "lead": _signed(ours["mean"] / theirs["mean"] - 1, ".0%"),
        }


def scores(name: str, *metrics: str) -> Iterator[Line]:
    """Yield every model of one comparison, the best by the last metric first."""
    for model, row in _ranked(name, metrics[-1]):
        yield _scored_line(model, row, metrics)


def differences(name: str, metric: str) -> Iterator[Line]:
    """Yield every model of one comparison, with its difference from the one it was tested with."""
    for model, row in _read(name).items():
        estimate = row["test"][metric]
        line = {"model": model, _heading(metric): _figure(estimate)}
        if estimate["against"]:
            mean, low, high = (_signed(value, ".4f") for value in estimate["difference"])
            line[f"difference from {estimate['against']}"] = mean
            line["its interval"] = f"{low} to {high}"
        yield line


def text_gains(metric: str, *names: str) -> Iterator[Line]:
    """Yield, for pairs of comparisons on all places and on cold ones, the rows side by side."""
    for usual, cold in batched(names, 2, strict=True):
        usual_rows = _read(usual)
        for model, cold_row in _read(cold).items():
            line = {"model": model}
            if row := usual_rows.get(model):
                line[f"all: {_heading(metric)}"] = _figure(row["test"][metric])
                line["all: recall@10"] = _figure(row["test"]["recall@10"])
                for part in _TEXT_SLICES:
                    line[f"{part.lower()}: recall@10"] = _figure(row["slices"][part])
            line[f"cold places: {_heading(metric)}"] = _figure(cold_row["test"][metric])
            if cold_row["seeds"] > 1:
                lowest, *_, highest = sorted(cold_row["by_seed"])
                line["cold places: lowest to highest seed"] = (
                    f"{_number(lowest)} to {_number(highest)}"
                )
            yield line


def _read(name: str) -> dict[str, Any]:
    return json.loads((ROOT / f"benchmarks/results/{name}.json").read_text("utf-8"))


def _ranked(name: str, metric: str) -> list[tuple[str, Any]]:
    return sorted(_read(name).items(), key=lambda item: -item[1]["test"][metric]["mean"])


def _heading(metric: str) -> str:
    return metric.upper() if metric.startswith(("ndcg", "mrr")) else metric


def _number(value: float) -> str:
    return f"{value:.4f}".removeprefix("0")


def _figure(estimate: dict[str, Any]) -> str:
    """Mark with † a value that was tested against another and does not differ significantly."""
    is_close = estimate["against"] and estimate["p_value"] >= SIGNIFICANCE
    return _number(estimate["mean"]) + "†" * bool(is_close)


def _scored_line(model: str, row: dict[str, Any], metrics: Sequence[str]) -> Line:
    """Return a model's figures, with the interval of the last."""
    figures = {_heading(metric): _figure(row["test"][metric]) for metric in metrics}
    last = row["test"][metrics[-1]]
    interval = f"{_number(last['low'])} to {_number(last['high'])}"
    return {"model": model, **figures, "its interval": interval}


def _signed(value: float, form: str) -> str:
    return ("\N{MINUS SIGN}" if value < 0 else "+") + format(abs(value), form).replace("0.", ".")


def _table(lines: Sequence[Line]) -> str:
    """Return lines as Markdown, without the columns that are empty in all."""
    headings = dict.fromkeys(heading for line in lines for heading in line)
    shown = [heading for heading in headings if any(line.get(heading) for line in lines)]
    rows = [shown, *([line.get(heading, "") for heading in shown] for line in lines)]
    first, *others = (f"| {' | '.join(cells)} |\n" for cells in rows)
    rule = "|---|" + "---:|" * (len(shown) - 1) + "\n"
    return first + rule + "".join(others)


_KINDS: dict[str, Callable[..., Iterator[Line]]] = {
    kind.__name__: kind for kind in (leaderboard, headlines, scores, differences, text_gains)
}

if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page), "utf-8")
