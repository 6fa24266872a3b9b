"""`recbole-poi convert`: turn a download or a table into a data set."""

import shlex
import sys
from typing import TYPE_CHECKING

from recbole_poi.cli.flags import parse_arguments, print_help
from recbole_poi.convert.options import KINDS, OPTIONS, resolve_options
from recbole_poi.errors import SettingsError
from recbole_poi.terminal import print_table, printable

if TYPE_CHECKING:
    from recbole_poi.convert.summary import Summary

_KINDS = "\n".join(f"  {kind:<12}{about}" for kind, about in KINDS.items())
_USAGE = f"""usage: recbole-poi convert KIND SOURCE --dataset=NAME [--key=value ...]

Turn a download or a table into a data set. SOURCE is a folder, a file, or a zip, tar or gzip.
Options can also come from --config_files=FILE. KIND is one of:

{_KINDS}"""
_REPEATABLE = ("city", "category", "columns", "place_columns", "keep", "config_files")


def main(arguments: list[str]) -> int:
    """Convert, and print what the data set holds."""
    positional, options = parse_arguments(arguments, OPTIONS, repeatable=_REPEATABLE)
    if options.pop("help", None):
        print_help(_USAGE, OPTIONS)
        return 0
    if "config_files" in options:  # As in `--config_files a.yaml b.yaml`.
        options["config_files"] += positional[2:]
        del positional[2:]
    if len(positional) != 2:
        raise SettingsError("convert takes a KIND and a SOURCE. See `recbole-poi convert --help`.")
    kind, source = positional
    resolve_options(kind, options)  # A mistake is reported before the slow imports.

    from recbole_poi.convert.pipeline import convert_data

    _print_summary(convert_data(kind, source, **options))
    return 0


def _print_summary(summary: Summary) -> None:
    assert summary.folder
    distances = {
        "mean km between a user's places": summary.user_km,
        "mean km between them within a day": summary.day_km,
        "mean km between any two places": summary.any_km,
    }
    rows = [
        ("users", f"{summary.users:,}"),
        ("places", f"{summary.places:,}"),
        ("check-ins", f"{summary.checkins:,}"),
        *((f"  {part}", f"{count:,}") for part, count in summary.parts.items()),
        ("user-place pairs", f"{summary.pairs:,}"),
        ("with text", f"{summary.text_share:.1%}"),
        ("revisits", f"{summary.revisit_share:.1%}"),
        ("time span", f"{summary.first_day} to {summary.last_day}" if summary.first_day else "-"),
        *((name, "-" if km is None else f"{km:,.2f}") for name, km in distances.items()),
    ]
    if hasattr(sys.stdout, "reconfigure"):  # The data set is written: a name must not fail it.
        sys.stdout.reconfigure(errors="backslashreplace")
    print_table(["data set", summary.folder.name], rows)
    print_table(["file", "column", "read as"], summary.columns)
    steps = [(step.reason, f"{step.dropped:,}", f"{step.kept:,}") for step in summary.steps]
    print_table(["step", "rows dropped", "rows left"], steps)
    for note in summary.notes:
        print(printable(note))
    command = ["recbole-poi", "train", "--model=Locus", f"--dataset={summary.folder.name}"]
    if summary.folder.parent != OPTIONS.defaults["data_path"]:
        command.append(f"--data_path={summary.folder.parent}")
    print(f"Written to {summary.folder}. Next:\n\n  {shlex.join(command)}")
