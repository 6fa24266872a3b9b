"""Reading further check-ins and places in the way that a data set's own were read."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_poi.convert.collector import HAS_TEXT, Collector, joined
from recbole_poi.convert.kinds.table import read_one
from recbole_poi.convert.options import resolve_options
from recbole_poi.convert.own_columns import with_typed_columns
from recbole_poi.convert.places import make_catalogue
from recbole_poi.convert.selection import select
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError

_OF_TABLES = (
    "columns",
    "place_columns",
    "header",
    "time_format",
    "list_separator",
    "encoding",
    "quotes",
)


def read_new_checkins(
    given: Any, manifest: Mapping[str, Any], positions: pd.DataFrame | None
) -> Tables | None:
    """Return check-ins and what they say of their places. `positions` give unknown time zones."""
    collector = _collected(given, manifest, holds_places=False)
    tables = collector.finish(positions)
    if tables is None:
        return None
    tables = select(tables, collector.options).tables
    return Tables(tables.checkins.drop(columns=HAS_TEXT, errors="ignore"), tables.places)


def read_new_places(given: Any, manifest: Mapping[str, Any]) -> pd.DataFrame | None:
    """Return a table of places."""
    collector = _collected(given, manifest, holds_places=True)
    if not sum(map(len, collector.listed)):
        return None
    listed = joined(collector.listed).to_pandas()
    ids = pd.Index(listed[col.PLACE].unique())
    return with_typed_columns(make_catalogue(listed, pd.DataFrame(index=ids), ids, [], True))


def _collected(given: Any, manifest: Mapping[str, Any], *, holds_places: bool) -> Collector:
    """Read with the headings and formats of the first conversion or, failing that, with ours."""
    source = given if isinstance(given, pd.DataFrame) else Path(given).expanduser()
    first = manifest.get("options", {})
    plain = {
        "dataset": "new",
        "timezone": manifest.get("timezone") or first.get("timezone"),
        "keep": first.get("keep"),
    }
    as_before = {
        name: first[name]
        for name in _OF_TABLES
        if name in first and manifest.get("kind") == "table"
    }

    def read(options: dict[str, Any]) -> Collector:
        collector = Collector(resolve_options("table", options), io.BytesIO())
        read_one(source, collector, holds_places=holds_places)
        return collector

    try:
        return read(plain | as_before)
    except DataError:
        with suppress(DataError):
            return read(plain)
        raise
