"""People's own tables: one file, or a file for each part of a split."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.options import Options
from recbole_poi.convert.reading import FRAME, collect
from recbole_poi.convert.source_file import FileSpec, SourceFile
from recbole_poi.convert.sources import Sources
from recbole_poi.errors import DataError, SettingsError
from recbole_poi.terminal import progress_bar

_ENDING = r"\.(csv|tsv|txt|jsonl|ndjson|json|geojson|parquet|pq|xlsx|inter|item|dyna)"
_ANY_TABLE = rf"(?!readme|licen[cs]e).*{_ENDING}"
_EXPECTED = "CSV, TSV, JSON, Parquet or .xlsx file"
PART_WORDS = {
    "train": "train(ing)?",
    "valid": "(val|valid|validation|dev|tune)",
    "test": "test(ing)?",
}
# What the start of a file, or a message that names it, looks like in each published layout.
_SIGNS = {
    "gowalla": r"^\d+\t\d{4}-\S+Z\t\S+\t\S+\t\w+$|loc-(gowalla|brightkite)",
    "getnext": r"^user_id,POI_id,.*UTC_time",
    "steps": r"^trail_id,.*venue_id",
    "google": r'"gmap_id"|\b(meta|review)-\w+\.json',
    "libcity": r"^(dyna|geo)_id,",
    "yelp": r'"business_id"|yelp_academic',
    "foursquare": r"dataset_(TSMC|ubicomp|TIST|WWW)",
    "carec": r"(foursquare|yelp)_(checkins|reviews)_(train|test)",
    "capri": r"^\d+\t\d+\t\d+$|poiCoos",
    "lightgcn": r"^\d+( \d+)+ ?$",
}


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read a table of check-ins and, if the options name one, a table of places."""
    whole, places = _specs(collector.options)
    specs = [whole]
    if source.is_dir() or source.suffix.lower() == ".zip":
        specs = [*split_files(whole, rf"(.*[_. -])?{{}}([_. -].*)?{_ENDING}"), whole]
    try:
        if collector.options.places:
            collect(sources.files(collector.options.places, [places], _EXPECTED), collector)
        collect(sources.files(source, specs, _EXPECTED), collector)
    except DataError as error:
        advice = _other_kind(sources, str(error))
        raise DataError(f"{advice} As a table: {error}" if advice else str(error)) from None
    if advice := _other_kind(sources):
        collector.notes.append(advice)
    if len(specs) == 1 and re.search(r"(^|[_. -])train(ing)?[_. -]", source.name.lower()):
        collector.notes.append("To read the other parts of a split too, give their folder.")


def read_frames(
    checkins: pd.DataFrame, places: pd.DataFrame | None, collector: Collector
) -> list[SourceFile]:
    """Read DataFrames in the same way, and return what stood for their files."""
    options = collector.options.model_copy(update={"places": None if places is None else Path()})
    of_checkins, of_places = _specs(options)
    files = [SourceFile("checkins", FRAME, of_checkins, checkins, options)]
    if places is not None:
        files.append(SourceFile("places", FRAME, of_places, places, options))
    collect(files, collector)
    return files


def read_one(given: pd.DataFrame | Path, collector: Collector, *, holds_places: bool) -> None:
    """Read a table of check-ins or one of places, by itself."""
    options = collector.options.model_copy(update={"places": Path()})
    spec = _specs(options)[holds_places]
    if isinstance(given, pd.DataFrame):
        collect([SourceFile(spec.holds, FRAME, spec, given, options)], collector)
    else:
        collect(
            Sources(options, progress_bar(show=False)).files(given, [spec], _EXPECTED), collector
        )


def split_files(whole: FileSpec, pattern: str) -> list[FileSpec]:
    """Return a spec for each part of a split. Its name takes the place of `{}` in the pattern."""
    return [
        replace(
            whole,
            name=part,
            pattern=pattern.format(words),
            part=part,
            release="parts",
            any_name=False,
        )
        for part, words in PART_WORDS.items()
    ]


def _specs(options: Options) -> tuple[FileSpec, FileSpec]:
    if options.place_columns and not options.places:
        raise SettingsError("--place_columns describes the table of places, which is not given.")
    any_table = FileSpec("table", _ANY_TABLE, release="whole", any_name=True, list_separator="|")
    return (
        replace(any_table, columns=options.columns, option="columns"),
        replace(any_table, holds="places", columns=options.place_columns, option="place_columns"),
    )


def _other_kind(sources: Sources, message: str = "") -> str:
    """Return a sentence that names the published layout of the files, if they have one."""
    signs = [message, *(file.start.partition("\n")[0] for file in sources.opened)]
    for kind, pattern in _SIGNS.items():
        if any(re.search(pattern, sign) for sign in signs):
            return f"This looks like the layout that `convert {kind}` reads, with no flag."
    return ""
