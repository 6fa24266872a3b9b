"""`recbole-poi train`: one model on one data set."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from recbole_poi.cli.flags import parse_flags, print_help
from recbole_poi.config.run_settings import (
    DISCOVER,
    NEXT,
    OptimizerSettings,
    RunSettings,
    TrainOptions,
)
from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import gather_settings, merged, read_properties
from recbole_poi.terminal import print_table

if TYPE_CHECKING:
    from recbole_poi.artifacts.result import Result

_USAGE = """usage: recbole-poi train --model=NAME --dataset=NAME [--key=value ...]

Train and evaluate one model, and write its run folder. Flags override --config_files=FILE,
which override --preset=NAME. `train --model=NAME --help` adds that model's own settings."""


def main(arguments: list[str]) -> int:
    """Run the command."""
    flags = parse_flags(arguments)
    if flags.pop("help", None):
        print_help(_USAGE, _schema(flags))
        return 0
    from recbole_poi.experiment.train import run

    print_result(run(**flags))
    return 0


def print_result(result: Result) -> None:
    """Print a run's metrics, its notes and its folder."""
    print(f"{result.model} on {describe_data(result)}")
    print(f"Split: {result.split}")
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


def describe_data(result: Result) -> str:
    """Return the data set and the task that a run's figures are for."""
    from recbole_poi.data.cases import Protocol

    data = result.dataset
    if result.synthetic:
        data += " (synthetic: no evidence of accuracy)"
    shown = {"task": result.task, **result.protocol}
    usual = asdict(Protocol()) | {
        "task": None,
        "query_time": None if result.task == NEXT else "last",
    }
    return ", ".join([data, *(f"{name} {v}" for name, v in shown.items() if v != usual[name])])


class _CommonSettings(TrainOptions, OptimizerSettings, RunSettings):
    """What the help lists when no model is named."""


def _schema(flags: dict[str, str]) -> Schema:
    if not flags:
        files = ("overall", "optimizer", f"task/{DISCOVER}")
        return Schema(_CommonSettings, merged(*map(read_properties, files)))
    from recbole_poi.host.resolve import model_schema
    from recbole_poi.models.registry import choose_model

    _, model_class, given = choose_model(gather_settings("train", flags))
    return model_schema(model_class, given)
