"""`recbole-poi train`: one model on one data set."""

from typing import TYPE_CHECKING

from recbole_poi.cli.flags import parse_flags
from recbole_poi.folders import PROPERTIES
from recbole_poi.settings import read_declarations
from recbole_poi.terminal import print_table

if TYPE_CHECKING:
    from recbole_poi.experiment.result import Result

_USAGE = """usage: recbole-poi train --model=NAME --dataset=NAME [--key=value ...]

Train and evaluate one model, and write its run folder. Flags override --config_files=FILE,
which override --preset=NAME. `train --model=NAME --help` adds that model's own settings."""


def main(arguments: list[str]) -> int:
    """Run the command."""
    flags = parse_flags(arguments)
    if flags.pop("help", None):
        _print_help(flags)
        return 0
    from recbole_poi.experiment.train import run

    print_result(run(**flags))
    return 0


def print_result(result: "Result") -> None:
    """Print a run's metrics, its notes and its folder."""
    data = result.dataset + " (synthetic: no evidence of accuracy)" * result.synthetic
    timing = f", query_time {result.protocol['query_time']}" * (result.task == "next")
    print(f"{result.model} on {data}, task {result.task}{timing}")
    parts = {"valid": result.valid, "test": result.test}
    rows = [
        [metric, *(f"{scores[metric]:.4f}" if scores else "" for scores in parts.values())]
        for metric in result.test
    ]
    rows.append(["cases", *(f"{result.cases[part]:,}" for part in parts)])
    if any(result.dropped_cases.values()):
        rows.append(["dropped, no history", *(f"{result.dropped_cases[p]:,}" for p in parts)])
    print_table(["metric", *parts], rows)
    for note in result.notes:
        print(note)
    print(f"Took {result.seconds['total']:.1f} s. Run folder: {result.output}")


def _print_help(flags: dict[str, str]) -> None:
    settings = read_declarations(PROPERTIES / "overall.yaml")
    settings |= read_declarations(PROPERTIES / "optimizer.yaml")
    if flags:
        from recbole_poi.experiment.plan import choose_model, gather_settings
        from recbole_poi.host.declared import declared_settings

        _, model_class, given = choose_model(gather_settings(flags))
        settings = declared_settings(model_class, given)
    print(_USAGE)
    rows = [[f"--{s.name}", s.default, s.range or "", s.meaning] for s in settings.values()]
    print_table(["setting", "default", "range", "meaning"], rows)
