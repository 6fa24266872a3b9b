"""`recbole-poi recommend`: places from a run folder."""

import sys
from typing import TYPE_CHECKING, Any

from recbole_poi.cli.flags import parse_flags
from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.settings import Setting
from recbole_poi.terminal import print_table

if TYPE_CHECKING:
    import pandas as pd

_USAGE = """usage: recbole-poi recommend DIR [--user=ID] [--visited=ID,ID] [--key=value ...]

Recommend places from the run folder DIR. With no user and no visit, list popular places.
A PLACE is an id or a name. A TIME is local, as in 2024-05-01T19:30, unless it has a zone."""
# Each flag's value and meaning.
_FLAGS = {
    "user": ("ID", "A known user."),
    "visited": ("PLACE,PLACE", "A new user's visits, or newer ones of --user. Or PLACE@TIME,..."),
    "all_users": ("", "Every known user."),
    "similar": ("PLACE", "List places like this one instead."),
    "top": ("N", "The most places to list. Default: 10."),
    "near": ("LAT,LON", "Where distances are measured from. A PLACE works too."),
    "radius_km": ("KM", "Keep places this close to --near."),
    "category": ("NAME,NAME", "Keep places with any of these categories."),
    "at": ("TIME", "When the visit will be. It needs a model trained with --query_time=target."),
    "new_only": ("", "Leave out visited places. The discover task always does."),
    "reasons": ("", "Give reasons with --all_users too."),
    "format": ("table|json|csv", "Default: table, or csv with --all_users."),
    "map": ("FILE.html", "Also write a map of the history and the recommendations."),
}
_REFUSED_WITH = {
    "all_users": ("user", "visited", "similar", "map"),
    "similar": ("user", "visited", "at", "new_only"),
}
_FORMAT = Setting("format", "table", "str", "{table, json, csv}")
_MOST_TABLE_ROWS = 10_000


def main(arguments: list[str]) -> int:
    """Run the command."""
    if {"--help", "-h"} & set(arguments):
        print(_USAGE)
        rows = [[f"--{k}={v}".removesuffix("="), about] for k, (v, about) in _FLAGS.items()]
        print_table(["flag", "meaning"], rows)
        return 0
    if not arguments or arguments[0].startswith("--"):
        raise UserError("Name the run folder first: recbole-poi recommend DIR --user=ID.")
    options = _options(arguments[1:])
    layout = _FORMAT.parse(options.pop("format", "csv" if "all_users" in options else "table"))

    from recbole_poi.serving.recommender import load

    recommender = load(arguments[0])
    if options.pop("all_users", None):
        table = recommender.recommend_many(**options)
    elif "similar" in options:
        table = recommender.similar(options.pop("similar"), **options)
    else:
        table = recommender.recommend(**options)
    _print(table, layout)
    if "map_file" in options:
        print(f"Map: {options['map_file']}", file=sys.stderr)
    return 0


def _options(arguments: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = parse_flags(arguments)
    for key, value in list(options.items()):
        if key not in _FLAGS:
            hint = did_you_mean(f"--{key}", [f"--{name}" for name in _FLAGS])
            raise UserError(f"recommend does not take --{key}.{hint or ' See its --help.'}")
        if not _FLAGS[key][0] and not Setting(key, False, "bool").parse(value):
            del options[key]
    for mode, others in _REFUSED_WITH.items():
        for other in others:
            if mode in options and other in options:
                raise UserError(f"--{mode} and --{other} do not go together. Keep one.")
    if "all_users" not in options:
        options.pop("reasons", None)  # A single answer has them anyway.
    if "map" in options:
        options["map_file"] = options.pop("map")
    return options


def _print(table: "pd.DataFrame", layout: str) -> None:
    from recbole_poi.serving import formats

    if hasattr(sys.stdout, "reconfigure"):
        if layout == "table":
            sys.stdout.reconfigure(errors="backslashreplace")
        else:
            sys.stdout.reconfigure(encoding="utf-8", newline="")
    if table.empty:
        print("No place qualifies.", file=sys.stderr)
    if layout == "json":
        formats.write_json(table, sys.stdout)
    elif layout == "csv":
        formats.write_csv(table, sys.stdout)
    elif len(table) > _MOST_TABLE_ROWS:
        raise UserError(f"A table holds at most {_MOST_TABLE_ROWS:,} rows. Use --format=csv.")
    elif len(table):
        columns = formats.readable_columns(table)
        print_table(list(columns), zip(*columns.values(), strict=True))
