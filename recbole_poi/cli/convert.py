"""`recbole-poi convert`: turn a download or a table into a data set."""

import argparse
import shlex
import sys
from itertools import pairwise
from typing import TYPE_CHECKING, NoReturn

from recbole_poi.convert.options import KINDS, OPTIONS, parse_flag, resolve_options
from recbole_poi.errors import UserError, did_you_mean

if TYPE_CHECKING:
    from recbole_poi.convert.summary import Summary

_REPEATABLE = ("city", "category", "columns", "place_columns")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `recbole-poi convert --help`.")


def _parser() -> _Parser:
    kinds = "\n".join(f"  {kind:<12}{about}" for kind, about in KINDS.items())
    parser = _Parser(
        prog="recbole-poi convert",
        usage="%(prog)s KIND SOURCE --dataset=NAME [--key=value ...]",
        description=f"Turn a download or a table into a data set. KIND is one of:\n\n{kinds}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("kind", metavar="KIND", help=argparse.SUPPRESS)
    parser.add_argument("source", metavar="SOURCE", help="a folder, a file, or a zip, tar or gzip")
    for name, option in OPTIONS.items():
        about = option.metadata
        scope = "" if len(about["kinds"]) == len(KINDS) else f" [{', '.join(about['kinds'])}]"
        flag = about["parse"] is parse_flag
        parser.add_argument(
            f"--{name}",
            action="append" if name in _REPEATABLE else "store",
            nargs="?" if flag else None,
            metavar="BOOL" if flag else "X",
            help=about["meaning"].replace("%", "%%") + scope,
        )
    parser.add_argument("--config_files", nargs="+", metavar="X", help="YAML files of options")
    return parser


def _with_flag_values(arguments: list[str]) -> list[str]:
    """Spell out a bare flag, which would otherwise take the source after it for its value."""
    flags = {f"--{name}" for name in OPTIONS if OPTIONS[name].metadata["parse"] is parse_flag}
    return [
        f"{word}=True" if word in flags and following.lower() not in ("true", "false") else word
        for word, following in pairwise([*arguments, ""])
    ]


def main(arguments: list[str]) -> int:
    """Convert, and print what the data set holds."""
    parsed, unknown = _parser().parse_known_args(_with_flag_values(arguments))
    if unknown:
        hint = did_you_mean(unknown[0].partition("=")[0], [f"--{name}" for name in OPTIONS])
        raise UserError(
            f"convert does not take {unknown[0]}.{hint or ' See `recbole-poi convert --help`.'}"
        )
    options = vars(parsed)
    kind, source = options.pop("kind"), options.pop("source")
    resolve_options(kind, options)  # A mistake is reported before the slow imports.

    from recbole_poi.convert.pipeline import convert_data

    _print_summary(convert_data(kind, source, **options))
    return 0


def _print_summary(summary: "Summary") -> None:
    from recbole_poi.terminal import print_table, printable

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
    steps = [(step.reason, f"{step.dropped:,}", f"{step.kept:,}") for step in summary.steps]
    print_table(["step", "rows dropped", "rows left"], steps)
    for note in summary.notes:
        print(printable(note))
    command = ["recbole-poi", "train", "--model=Locus", f"--dataset={summary.folder.name}"]
    if summary.folder.parent != OPTIONS["data_path"].default:
        command.append(f"--data_path={summary.folder.parent}")
    print(f"Written to {summary.folder}. Next:\n\n  {shlex.join(command)}")
