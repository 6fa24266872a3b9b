"""The options of a conversion: each one's type, default and meaning, in one place."""

# `_option` returns a dataclass field, which the linter cannot see.
# ruff: noqa: RUF009

import io
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.properties_folder import preset_file
from recbole_poi.settings import read_yaml

KINDS = {
    "table": "your own CSV, TSV, JSON Lines or Parquet file",
    "yelp": "the Yelp Open Dataset, or Kaggle's CSV copy",
    "foursquare": "TSMC2014, UbiComp2013, TIST2015 or WWW2019",
    "instagram": "the release of the CAPE paper",
    "carec": "the release of the CARec paper",
}


def _path(value: Any) -> Path:
    return Path(value).expanduser()


def _dataset_name(value: Any) -> str:
    name = str(value)
    if name.lower() == "demo":
        raise ValueError("demo is the built-in city, so choose another name")
    if not name or name.startswith(".") or not name.isprintable() or set(name) & set("/\\"):
        raise ValueError("give a plain name such as chicago, and its location in --data_path")
    return name


def parse_flag(value: Any) -> bool:
    """Read a yes or a no."""
    if str(value).lower() not in ("true", "false"):
        raise ValueError("write True or False")
    return str(value).lower() == "true"


def _count(value: Any) -> int:
    if not str(value).isdecimal():
        raise ValueError("write a whole number, 0 or more")
    return int(value)


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)


def _mapping(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {str(name): str(heading or "") for name, heading in value.items()}
    pairs = [pair.partition("=") for pair in ",".join(_texts(value)).split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("write our name, then yours, as in user_id=member,item_id=shop")
    return {name.strip(): heading.strip() for name, _, heading in pairs}


def _timezone(value: Any) -> str:
    try:
        return ZoneInfo(str(value)).key
    except (KeyError, OSError, ValueError):
        hint = did_you_mean(str(value), sorted(available_timezones()))
        raise ValueError(f"name a zone such as America/New_York.{hint}".rstrip(".")) from None


def _encoding(value: Any) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), str(value)).encoding
    except LookupError:
        raise ValueError("name an encoding such as cp1252, utf-16 or shift_jis") from None


def _day(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write a date such as 2019-12-31") from None


def _box(value: Any) -> tuple[float, ...]:
    advice = "write south,west,north,east in degrees, as in 40.5,-74.3,40.9,-73.7"
    try:
        south, west, north, east = map(float, ",".join(_texts(value)).strip("[]()").split(","))
    except ValueError:
        raise ValueError(advice) from None
    if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise ValueError(advice)
    return south, west, north, east


def _split(value: Any) -> str:
    if value not in ("time", "random"):
        raise ValueError("choose time or random")
    return value


def _option(parse: Callable[[Any], Any], default: Any, meaning: str, *kinds: str) -> Any:
    metadata = {"parse": parse, "meaning": meaning, "kinds": kinds or tuple(KINDS)}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """What to read, what to keep and where to write it."""

    dataset: str = _option(_dataset_name, "", "the name of the data set to write (required)")
    data_path: Path = _option(_path, Path("dataset"), "the folder of data sets (default: dataset)")
    preset: str | None = _option(str, None, "a paper's filters and split: cape, carec, carec-yelp")
    only: str = _option(str, "", "in a folder or archive, read only files with this in their name")
    skip_bad_lines: bool = _option(parse_flag, False, "skip and count bad lines; do not stop")
    show_progress: bool = _option(parse_flag, True, "draw a progress bar on a terminal")

    places: Path | None = _option(_path, None, "a table of places", "table")
    columns: Mapping[str, str] | None = _option(
        _mapping, None, "your column names, as in user_id=member,item_id=shop", "table"
    )
    place_columns: Mapping[str, str] | None = _option(
        _mapping, None, "the same for the table of places", "table"
    )
    time_format: str | None = _option(
        str, None, "a pattern such as %d/%m/%Y, or seconds, milliseconds or excel", "table"
    )
    list_separator: str | None = _option(
        str, None, "what separates categories, and tags (default: |)", "table"
    )
    quotes: bool = _option(parse_flag, True, "False if quote marks are plain text", "table")
    encoding: str | None = _option(
        _encoding, None, "the files' encoding, such as cp1252", "table", "yelp", "foursquare"
    )
    timezone: str | None = _option(
        _timezone, None, "the local zone, such as America/New_York", "table", "yelp", "instagram"
    )
    tips: bool = _option(parse_flag, False, "add tips to the reviews", "yelp")

    city: tuple[str, ...] = _option(_texts, (), "keep places in these cities")
    bbox: tuple[float, ...] | None = _option(_box, None, "keep places in south,west,north,east")
    category: tuple[str, ...] = _option(_texts, (), "keep places with one of these categories")
    since: date | None = _option(_day, None, "keep check-ins from this local date on")
    until: date | None = _option(_day, None, "keep check-ins up to and including this local date")
    min_user_checkins: int = _option(_count, 0, "drop users with fewer check-ins")
    min_place_checkins: int = _option(_count, 0, "drop places with fewer; both repeat until stable")
    split: str | None = _option(_split, None, "write a 70/10/20 split per user: time or random")


OPTIONS: dict[str, Field[Any]] = {option.name: option for option in fields(Options)}


def resolve_options(kind: str, given: Mapping[str, Any]) -> Options:
    """Check the options. Given values outrank `config_files`, which outrank the preset."""
    if kind not in KINDS:
        hint = did_you_mean(kind, KINDS) or f" Choose from: {', '.join(KINDS)}."
        raise UserError(f"convert has no kind of source called {kind!r}.{hint}")
    given = {name: value for name, value in given.items() if value is not None}
    values: dict[str, Any] = {}
    files = given.pop("config_files", ())
    for path in [files] if isinstance(files, str | PathLike) else files:
        values |= read_yaml(Path(path))
    values |= given
    if "preset" in values:
        preset = read_yaml(preset_file("convert", str(values["preset"])))
        # The papers' own releases come filtered and split already.
        values = values if kind in ("carec", "instagram") else preset | values
    options = Options(**{name: _parse(kind, name, value) for name, value in values.items()})
    if not options.dataset:
        raise UserError("Name the data set to write, as in --dataset=chicago.")
    return options


def _parse(kind: str, name: str, value: Any) -> Any:
    if name not in OPTIONS:
        hint = did_you_mean(name, OPTIONS) or " See `recbole-poi convert --help`."
        raise UserError(f"convert has no option {name!r}.{hint}")
    about = OPTIONS[name].metadata
    if kind not in about["kinds"]:
        kinds = " or ".join(about["kinds"])
        raise UserError(f"--{name} is for convert {kinds}, not {kind}. Leave it out.")
    try:
        return about["parse"](value)
    except (TypeError, ValueError) as error:
        shown = ",".join(_texts(value))
        raise UserError(f"--{name}={shown} is not valid: {error}.".replace("?.", "?")) from None
