"""`recbole-poi train`: one model on one data set."""

from typing import TYPE_CHECKING

from recbole_poi.cli.flags import parse_flags
from recbole_poi.cli.options import declared_in, print_help
from recbole_poi.settings import Setting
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
        print_help(_USAGE, _settings(flags))
        return 0
    from recbole_poi.experiment.train import run

    print_result(run(**flags))
    return 0


def print_result(result: "Result") -> None:
    """Print a run's metrics, its notes and its folder."""
    print(f"{result.model} on {describe_data(result)}")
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


def describe_data(result: "Result") -> str:
    """Return the data set and the task that a run's figures are for."""
    data = result.dataset + " (synthetic: no evidence of accuracy)" * result.synthetic
    timing = f", query_time {result.protocol['query_time']}" * (result.task == "next")
    return f"{data}, task {result.task}{timing}"


def _settings(flags: dict[str, str]) -> dict[str, Setting]:
    if not flags:
        return declared_in("overall.yaml", "optimizer.yaml")
    from recbole_poi.experiment.plan import choose_model, gather_settings
    from recbole_poi.host.declared import declared_settings

    _, model_class, given = choose_model(gather_settings(flags))
    return declared_settings(model_class, given)
