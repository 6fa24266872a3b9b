"""`recbole-poi export`: a split and its cases, for a model that runs elsewhere."""

from recbole_poi.cli.flags import parse_flags, print_help
from recbole_poi.config.run_settings import DISCOVER, DataSettings, EvaluationSettings
from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import read_properties

_USAGE = """usage: recbole-poi export --dataset=NAME --output=DIR [--key=value ...]

Write the training rows, the places, and the validation and test cases, under the data's own ids.
`compare --predictions=NAME=FILE`, with the same settings, takes rankings of the test cases back."""


class _Settings(EvaluationSettings, DataSettings):
    """What the help lists."""


def main(arguments: list[str]) -> int:
    """Run the command."""
    flags = parse_flags(arguments)
    if flags.pop("help", None):
        defaults = read_properties("overall") | read_properties(f"task/{DISCOVER}")
        print_help(_USAGE, Schema(_Settings, defaults))
        return 0
    from recbole_poi.experiment.exporting import export

    print(f"Wrote {export(**flags)}")
    return 0
