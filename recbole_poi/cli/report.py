"""`recbole-poi report`: a page on one run."""

from pathlib import Path

from recbole_poi.cli.flags import parse_arguments
from recbole_poi.errors import SettingsError

_USAGE = """usage: recbole-poi report DIR --output=FILE.html

Write a page on the run folder DIR: its metrics and learning curve, CARec's topics, and the nearest
words and places of an embedding such as CAPE, with a plot."""


def main(arguments: list[str]) -> int:
    """Run the command."""
    positional, flags = parse_arguments(arguments)
    if flags.pop("help", None):
        print(_USAGE)
        return 0
    if len(positional) != 1 or list(flags) != ["output"] or not flags["output"].endswith(".html"):
        raise SettingsError(
            "Name a run folder and a page: recbole-poi report DIR --output=FILE.html."
        )
    if Path(flags["output"]).expanduser().exists():
        raise SettingsError(f"{flags['output']} exists. Remove it, or choose another name.")
    from recbole_poi.reports.run_report import RunReport

    RunReport(positional[0]).write(flags["output"])
    print(f"Report: {flags['output']}")
    return 0
