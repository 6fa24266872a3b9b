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
PAGES = [ROOT / "docs/results.md", ROOT / "docs/papers.md"]
_MARKED = re.compile(r"(<!-- results: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_METRIC = "ndcg@10"
_SLICES = ("Rare places", "Light users")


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
        test, tuning = row["test"], row["tuning"]
        figures = [_figure(test[metric]) for metric in ("precision@5", "recall@10", "recall@50")]
        interval = f"{_number(test[_METRIC]['low'])} to {_number(test[_METRIC]['high'])}"
        budget = f"{tuning['trials']} in {tuning['seconds']:.0f} s" if tuning else "none"
        edges = ", ".join(f"`{edge}`" for edge in tuning["edges"]) if tuning else ""
        lines.append([model, *figures, _figure(test[_METRIC]), interval, budget, edges])
    heading = ["model", "precision@5", "recall@10", "recall@50", "NDCG@10", "its interval"]
    return _table([*heading, "trials", "won at the edge of its space"], lines)


def text_gains(*names: str) -> str:
    """Return, for pairs of comparisons on all places and on cold ones, the rows side by side."""
    lines = []
    for usual, cold in zip(names[::2], names[1::2], strict=True):
        warm_rows = _read(usual)
        for model, cold_row in _read(cold).items():
            figures = [""] * (1 + len(_SLICES))
            if row := warm_rows.get(model):
                estimates = [row["test"][_METRIC], *(row["slices"][part] for part in _SLICES)]
                figures = list(map(_figure, estimates))
            lines.append([model, *figures, _figure(cold_row["test"][_METRIC])])
    slices = [f"{part.lower()}: recall@10" for part in _SLICES]
    return _table(["model", "all: NDCG@10", *slices, "cold places: NDCG@10"], lines)


def _read(name: str) -> dict[str, Any]:
    return json.loads((ROOT / f"benchmarks/results/{name}.json").read_text("utf-8"))


def _ranked(name: str) -> list[tuple[str, Any]]:
    return sorted(_read(name).items(), key=lambda item: -item[1]["test"][_METRIC]["mean"])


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


_KINDS: dict[str, Any] = {"leaderboard": leaderboard, "text_gains": text_gains}

if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page), "utf-8")
