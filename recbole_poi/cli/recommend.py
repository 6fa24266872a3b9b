"""`recbole-poi recommend`: places from a run folder."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_poi.cli.flags import parse_arguments, print_help
from recbole_poi.config.request_options import RecommendOptions
from recbole_poi.config.schema import Schema
from recbole_poi.errors import SettingsError
from recbole_poi.files import replace_file
from recbole_poi.terminal import print_table

if TYPE_CHECKING:
    import pandas as pd

    from recbole_poi.serving.recommender import Recommender

_USAGE = """usage: recbole-poi recommend DIR [--user=ID] [--visited=ID,ID] [--key=value ...]

Recommend places from the run folder DIR. With no user and no visit, list popular places.
A PLACE is an id or a name. A TIME is local, as in 2024-05-01T19:30, unless it has a zone."""
_OPTIONS = Schema(RecommendOptions)
_REFUSED_WITH = {
    "all_users": ("user", "visited", "similar", "map"),
    "similar": ("user", "visited", "at", "new_only"),
}
_MAX_TABLE_ROWS = 10_000


def main(arguments: list[str]) -> int:
    """Run the command."""
    positional, flags = parse_arguments(arguments, _OPTIONS)
    if flags.pop("help", None):
        print_help(_USAGE, _OPTIONS)
        return 0
    if len(positional) != 1:
        raise SettingsError("Name one run folder: recbole-poi recommend DIR --user=ID.")
    options = _options(flags)
    layout = _OPTIONS.parse(
        "format", options.pop("format", "csv" if "all_users" in options else "table")
    )

    from recbole_poi.serving.recommender import load

    recommender = load(positional[0])
    if options.pop("all_users", None):
        _for_all_users(recommender, Path(positional[0]).expanduser(), options, layout)
        return 0
    if "similar" in options:
        table = recommender.similar(options.pop("similar"), **options)
    else:
        table = recommender.recommend(**options)
    _print([table], layout)
    if "map_file" in options:
        print(f"Map: {options['map_file']}", file=sys.stderr)
    return 0


def _for_all_users(
    recommender: Recommender, folder: Path, options: dict[str, Any], layout: str
) -> None:
    from recbole_poi.experiment.batch import in_parts, in_parts_on_ray
    from recbole_poi.serving import formats

    output, address = options.pop("output", None), options.pop("address", None)
    parts = (
        in_parts_on_ray(recommender, folder, address, options)
        if address
        else in_parts(recommender, options)
    )
    if output is None:
        _print(parts, layout)
        return
    with replace_file(Path(output).expanduser()) as draft:
        if output.lower().endswith(".parquet"):
            formats.write_parquet(parts, draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as stream:
                formats.write_csv(parts, stream)
    print(f"Wrote {output}", file=sys.stderr)


def _options(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags without the switches that are off, having checked that they go together."""
    _OPTIONS.require_known(flags, "recommend")
    options = {
        name: value
        for name, value in flags.items()
        if _OPTIONS.kind(name) != "boolean" or _OPTIONS.parse(name, value)
    }
    for mode, others in _REFUSED_WITH.items():
        for other in others:
            if mode in options and other in options:
                raise SettingsError(f"--{mode} and --{other} do not go together. Keep one.")
    if "output" in options and (
        "format" in options or not options["output"].lower().endswith((".csv", ".parquet"))
    ):
        raise SettingsError("--output ends in .csv or .parquet, which takes the place of --format.")
    if "all_users" not in options:
        for name in options.keys() & {"output", "address"}:
            raise SettingsError(f"--{name} goes with --all_users.")
        options.pop("reasons", None)  # A single answer has them anyway.
    if "map" in options:
        options["map_file"] = options.pop("map")
    return options


def _print(parts: Iterable[pd.DataFrame], layout: str) -> None:
    import pandas as pd

    from recbole_poi.serving import formats

    if hasattr(sys.stdout, "reconfigure"):
        if layout == "table":
            sys.stdout.reconfigure(errors="backslashreplace")
        else:
            sys.stdout.reconfigure(encoding="utf-8", newline="")
    parts = iter(parts)
    first = next(parts)  # A mistake then ends the command before anything is printed.
    if first.empty:
        print("No place qualifies.", file=sys.stderr)
    if layout != "table":
        write = formats.write_json if layout == "json" else formats.write_csv
        write(chain([first], parts), sys.stdout)
        return
    table = first
    for part in chain([first[:0]], parts):
        table = pd.concat([table, part])
        if len(table) > _MAX_TABLE_ROWS:
            raise SettingsError(
                f"A table holds at most {_MAX_TABLE_ROWS:,} rows. Use --format=csv."
            )
    if len(table):
        columns = formats.readable_columns(table)
        print_table(list(columns), zip(*columns.values(), strict=True))
