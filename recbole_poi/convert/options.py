"""The options of a conversion: each one's type, default and meaning, in one place."""

import codecs
import io
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field

from recbole_poi.config.schema import Schema, Settings, Verbatim
from recbole_poi.config.yaml_files import read_files, read_preset
from recbole_poi.errors import SettingsError, did_you_mean

KINDS = {
    "table": "your own CSV, TSV, JSON, Parquet or .xlsx file, or a folder of train and test files",
    "yelp": "the Yelp Open Dataset, or Kaggle's CSV copy",
    "foursquare": "TSMC2014, UbiComp2013, TIST2015 or WWW2019",
    "gowalla": "SNAP's Gowalla or Brightkite",
    "google": "Google Local's reviews and places",
    "getnext": "the split files of GETNext, STHGCN and LLM4POI",
    "steps": "a city of Massive-STEPS",
    "libcity": "LibCity's .dyna and .geo files",
    "capri": "the split files of CAPRI, and of Liu et al. (VLDB 2017)",
    "lightgcn": "the split files of LightGCN",
    "instagram": "the release of the CAPE paper",
    "carec": "the release of the CARec paper",
}


def _path(value: Any) -> Path:
    return Path(str(value)).expanduser()


def _dataset_name(value: Any) -> str:
    name = str(value)
    if name.lower() == "demo":
        raise ValueError("demo is the built-in city, so choose another name")
    if not name or name.startswith(".") or not name.isprintable() or set(name) & set("/\\"):
        raise ValueError("give a plain name such as chicago, and its location in --data_path")
    return name


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)


def _names(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, ",".join(_texts(value)).split(","))))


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
    except KeyError, OSError, ValueError:
        hint = did_you_mean(str(value), sorted(available_timezones()))
        raise ValueError(f"name a zone such as America/New_York.{hint}".rstrip(".")) from None


def _encoding(value: Any) -> str:
    try:
        name = codecs.lookup(io.TextIOWrapper(io.BytesIO(), str(value)).encoding).name
        return "utf-8-sig" if name == "utf-8" else name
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


def _option(default: Any, description: str, *kinds: str, **limits: Any) -> Any:
    """Declare an option, which applies to the given kinds of source or else to all."""
    scope = f" [{', '.join(kinds)}]" if kinds else ""
    extra: dict[str, Any] = {"kinds": kinds or tuple(KINDS)}
    return Field(default, description=description + scope, json_schema_extra=extra, **limits)


class Options(Settings):
    """What to read, what to keep and where to write it."""

    dataset: Annotated[str, Verbatim(_dataset_name)] = _option("", "The name to write. Required.")
    data_path: Annotated[Path, Verbatim(_path)] = _option(Path("dataset"), "Where data sets are.")
    preset: str | None = _option(None, "A paper's filters and split: cape, carec or carec-yelp.")
    only: Annotated[str, Verbatim(str)] = _option("", "Read only files with this in their name.")
    skip_bad_lines: bool = _option(False, "Skip and count bad lines, and do not stop.")
    show_progress: bool = _option(True, "Draw a progress bar on a terminal.")

    places: Annotated[Path | None, Verbatim(_path)] = _option(None, "A table of places.", "table")
    columns: Annotated[dict[str, str], Verbatim(_mapping)] = _option(
        {}, "Your headings, as in user_id=member,item_id=shop.", "table"
    )
    place_columns: Annotated[dict[str, str], Verbatim(_mapping)] = _option(
        {}, "The same for the table of places.", "table"
    )
    header: bool = _option(True, "False if there is none. Columns are then 1, 2, 3...", "table")
    keep: Annotated[tuple[str, ...], Verbatim(_names)] = _option(
        (), "Further columns to store, as in weather,price,open_*."
    )
    time_format: str | None = _option(
        None, "A pattern such as %d/%m/%Y, or seconds, milliseconds or excel."
    )
    list_separator: Annotated[str | None, Verbatim(str)] = _option(
        None, "What separates categories, and tags. Default: |.", "table"
    )
    quotes: bool | None = _option(None, "Whether quote marks enclose cells, or are plain text.")
    encoding: Annotated[str | None, Verbatim(_encoding)] = _option(
        None, "The files' encoding, such as cp1252."
    )
    timezone: Annotated[str | None, Verbatim(_timezone)] = _option(
        None, "The local zone, such as America/New_York."
    )
    tips: bool = _option(False, "Add tips to the reviews.", "yelp")

    city: Annotated[tuple[str, ...], Verbatim(_texts)] = _option((), "Keep places in these cities.")
    bbox: Annotated[tuple[float, ...], Verbatim(_box)] = _option((), "Keep south,west,north,east.")
    category: Annotated[tuple[str, ...], Verbatim(_texts)] = _option((), "Keep these categories.")
    since: Annotated[date | None, Verbatim(_day)] = _option(None, "The first local date to keep.")
    until: Annotated[date | None, Verbatim(_day)] = _option(None, "The last local date to keep.")
    min_user_checkins: int = _option(0, "Drop users with fewer check-ins.", ge=0)
    min_place_checkins: int = _option(0, "Drop places with fewer. Both repeat until stable.", ge=0)
    split: Literal["time", "random"] | None = _option(None, "Write a 70/10/20 split per user.")


OPTIONS = Schema(Options)


def resolve_options(kind: str, given: Mapping[str, Any]) -> Options:
    """Check the options. Given values outrank `config_files`, which outrank the preset."""
    if kind not in KINDS:
        hint = did_you_mean(kind, KINDS) or f" Choose from: {', '.join(KINDS)}."
        raise SettingsError(f"convert has no kind of source called {kind!r}.{hint}")
    values = {name: value for name, value in given.items() if value is not None}
    values = read_files(values.pop("config_files", None)) | values
    preset = read_preset("convert", values.get("preset"))
    if kind not in ("carec", "instagram"):  # These papers' own releases come filtered and split.
        values = preset | values
    OPTIONS.require_known(values, "convert")
    for name in values:
        about: Any = OPTIONS.fields[name].json_schema_extra
        if kind not in about["kinds"]:
            kinds = " or ".join(about["kinds"])
            raise SettingsError(f"--{name} is for convert {kinds}, not {kind}. Leave it out.")
    if "dataset" not in values:
        raise SettingsError("Name the data set to write, as in --dataset=chicago.")
    return Options.model_construct(**{k: OPTIONS.parse(k, value) for k, value in values.items()})
