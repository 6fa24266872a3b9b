"""`recbole-poi compare`: several models on one split."""

import sys
from typing import TYPE_CHECKING

from recbole_poi.cli.flags import parse_flags, print_help
from recbole_poi.cli.train import describe_data
from recbole_poi.config.run_settings import CompareOptions
from recbole_poi.config.schema import Schema
from recbole_poi.terminal import print_table

if TYPE_CHECKING:
    from recbole_poi.experiment.comparison.outcome import Comparison

_USAGE = """usage: recbole-poi compare --models=A,B --dataset=X,Y [--trials=20] [--key=value ...]

Train and test several models on the same cases, and write report.html, tables fit to print, and
CSV files. With --trials each is tuned first. A model is written [NAME=]MODEL[:FILE], as in

  --models=CARec:sweep/best.yaml,BPR,GRU+CAPE,wide=GRU:wide.yaml

Any setting of `train` applies to the models that know it. --preset runs a paper's experiment:
carec, carec-ablation, cape or cape-settings. To continue a comparison, run its command again."""


def main(arguments: list[str]) -> int:
    """Run the command. The exit status is 1 if any model failed."""
    flags = parse_flags(arguments)
    if flags.pop("help", None):
        print_help(_USAGE, Schema(CompareOptions))
        return 0
    from recbole_poi.experiment.comparison.outcome import Comparisons
    from recbole_poi.experiment.comparison.runner import compare

    outcome = compare(**flags)
    for comparison in outcome.datasets.values() if isinstance(outcome, Comparisons) else [outcome]:
        if comparison.runs:
            _print_results(comparison)
        print(f"Report: {comparison.output / 'report.html'}")
    if (outcome.output / "table.tex").exists():
        print(f"Table: {outcome.output / 'table.tex'}")
    for failure in outcome.failures:
        print(f"error: {failure.model}, seed {failure.seed}: {failure.error}", file=sys.stderr)
    return 1 if outcome.failures else 0


def _print_results(comparison: Comparison) -> None:
    from recbole_poi.experiment.comparison.tables import is_close, legend

    assert comparison.measures
    first, metric = next(iter(comparison.runs.values()))[0], comparison.metric
    beside = [m for m in first.test if m != metric and m.endswith("@10")]
    rows = []
    for name in comparison.ranking():
        estimates = comparison.measures.estimates[name]
        own, seconds = estimates[metric], comparison.training_seconds(name)
        interval = "" if own.low is None else f"{own.low:.4f}-{own.high:.4f}"
        p_value = "" if own.p_value is None else f"{own.p_value:.3f}".replace("0.000", "<0.001")
        others = [f"{estimates[other].mean:.4f}" for other in beside]
        value = f"{own.mean:.4f}†" if is_close(own) else f"{own.mean:.4f}"
        spent = "" if name in comparison.imported else f"{seconds:.1f}"
        rows.append([comparison.label(name), value, interval, p_value, *others, spent])
    print(f"{describe_data(first)}: {first.cases['test']:,} test cases")
    print_table(["model", metric, "95% interval", "p", *beside, "training s"], rows)
    if len(rows) > 1:
        print(legend(comparison))
    for name, tuning in comparison.tuning.items():
        if tuning.edges:
            print(f"{name}'s winner is at the edge of its space in: {', '.join(tuning.edges)}.")
