"""Write the manual's tables of results from the files in `benchmarks/results/`.

A page marks a table's place with `<!-- results: KIND NAME... -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from recbole_poi.evaluation.statistics import SIGNIFICANCE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/papers.md"]
_MARKED = re.compile(r"(<!-- results: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_TEXT_METRIC = "ndcg@10"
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


def current(page: Path) -> str:
    """Return a page with its marked tables written afresh."""

    def rewritten(marked: re.Match[str]) -> str:
        kind, *names = marked[2].split()
        return marked[1] + _KINDS[kind](*names) + marked[3]

    return _MARKED.sub(rewritten, page.read_text("utf-8"))


def leaderboard(name: str) -> str:
    """Return every model of one comparison, the best first."""
    lines = []
    for model, row in _ranked(name):
        main = row["test"][_METRICS[name][-1]]
        line = {"model": model}
        line |= {_heading(metric): _figure(row["test"][metric]) for metric in _METRICS[name]}
        line["its interval"] = f"{_number(main['low'])} to {_number(main['high'])}"
        if "mrr" in _METRICS[name]:
            line |= {title: _figure(row["slices"][part]) for part, title in _NEXT_SLICES.items()}
        line["trials"] = str(row["tuning"]["trials"]) if row["tuning"] else "none"
        edges = row["tuning"]["edges"] if row["tuning"] else []
        line["won at an edge of its space"] = ", ".join(f"`{edge}`" for edge in edges)
        lines.append(line)
    shown = [heading for heading in lines[0] if any(line[heading] for line in lines)]
    return _table(shown, ([line[heading] for heading in shown] for line in lines))


def headlines(*names: str) -> str:
    """Return Locus beside the best other model of each comparison."""
    lines = []
    for name in names:
        rows, metric = dict(_ranked(name)), _METRICS[name][-1]
        ours = rows.pop("Locus")["test"][metric]
        rival, row = next(iter(rows.items()))
        theirs = row["test"][metric]
        lead = f"{ours['mean'] / theirs['mean'] - 1:+.0%}"
        lines.append([name, _heading(metric), _figure(ours), f"{rival} {_figure(theirs)}", lead])
    return _table(["data", "metric", "Locus", "the best baseline", "lead"], lines)


def text_gains(*names: str) -> str:
    """Return, for pairs of comparisons on all places and on cold ones, the rows side by side."""
    lines = []
    for usual, cold in zip(names[::2], names[1::2], strict=True):
        warm_rows = _read(usual)
        for model, cold_row in _read(cold).items():
            figures = [""] * (2 + len(_TEXT_SLICES))
            if row := warm_rows.get(model):
                estimates = [row["test"][_TEXT_METRIC], row["test"]["recall@10"]]
                estimates += [row["slices"][part] for part in _TEXT_SLICES]
                figures = list(map(_figure, estimates))
            lines.append([model, *figures, _figure(cold_row["test"][_TEXT_METRIC])])
    slices = [f"{part.lower()}: recall@10" for part in _TEXT_SLICES]
    heading = ["model", "all: NDCG@10", "all: recall@10", *slices, "cold places: NDCG@10"]
    return _table(heading, lines)


def _read(name: str) -> dict[str, Any]:
    return json.loads((ROOT / f"benchmarks/results/{name}.json").read_text("utf-8"))


def _ranked(name: str) -> list[tuple[str, Any]]:
    metric = _METRICS[name][-1]
    return sorted(_read(name).items(), key=lambda item: -item[1]["test"][metric]["mean"])


def _heading(metric: str) -> str:
    return metric.upper() if metric.startswith(("ndcg", "mrr")) else metric


def _number(value: float) -> str:
    return f"{value:.4f}".removeprefix("0")


def _figure(estimate: dict[str, Any]) -> str:
    """Mark with † a value that was tested against another and does not differ significantly."""
    is_close = estimate["against"] and estimate["p_value"] >= SIGNIFICANCE
    return _number(estimate["mean"]) + "†" * bool(is_close)


def _table(heading: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = "|---|" + "---:|" * (len(heading) - 1) + "\n"
    first, *others = (f"| {' | '.join(cells)} |\n" for cells in (heading, *lines))
    return first + rule + "".join(others)


_KINDS: dict[str, Any] = {
    "leaderboard": leaderboard,
    "headlines": headlines,
    "text_gains": text_gains,
}

if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page), "utf-8")
