"""Reading further check-ins and places in the way that a data set's own were read."""

import io
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_poi.convert.collector import HAS_TEXT, Collector, joined
from recbole_poi.convert.kinds.table import read_one
from recbole_poi.convert.options import resolve_options
from recbole_poi.convert.own_columns import with_typed_columns
from recbole_poi.convert.places import make_catalogue
from recbole_poi.convert.reading import NoRowsError
from recbole_poi.convert.selection import select
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, SettingsError, did_you_mean

_OF_HEADINGS = ("columns", "place_columns", "header")
_OF_TABLES = (
    *_OF_HEADINGS,
    "time_format",
    "list_separator",
    "encoding",
    "quotes",
)
_OF_ANY_SOURCE = ("timezone", "keep", "skip_bad_lines")


class AdditionReader:
    """Reads with the options of the first conversion or, failing that, with our own headings.

    Attributes:
        selected_places: Whether that conversion kept only some places.
    """

    def __init__(
        self, manifest: Mapping[str, Any], given: Mapping[str, Any], as_text: Collection[str]
    ) -> None:
        for name in given.keys() - {*_OF_TABLES, *_OF_ANY_SOURCE}:
            hint = did_you_mean(
                name, [*_OF_TABLES, *_OF_ANY_SOURCE, "checkins", "places", "close", "forget"]
            )
            raise SettingsError(f"update has no setting {name!r}.{hint}")
        first = manifest.get("options", {})
        self._plain = {name: first.get(name) for name in _OF_ANY_SOURCE} | {"dataset": "new"}
        self._plain["timezone"] = manifest.get("timezone") or first.get("timezone")
        was_table = manifest.get("kind") == "table"
        self._as_before = {name: first[name] for name in _OF_TABLES if name in first and was_table}
        self._but_for_headings = {
            name: value for name, value in self._as_before.items() if name not in _OF_HEADINGS
        }
        self._given, self._as_text = dict(given), as_text
        self.selected_places = bool(first.keys() & {"city", "bbox", "category"})

    def checkins(self, source: Any, positions: pd.DataFrame | None) -> Tables | None:
        """Return check-ins and what they say of their places. `positions` give time zones."""
        collector = self._collected(source, holds_places=False)
        tables = collector.finish(positions) if collector else None
        if not (collector and tables):
            return None
        tables = select(tables, collector.options).tables
        return Tables(tables.checkins.drop(columns=HAS_TEXT, errors="ignore"), tables.places)

    def places(self, source: Any) -> pd.DataFrame | None:
        """Return a table of places."""
        collector = self._collected(source, holds_places=True)
        if not (collector and sum(map(len, collector.listed))):
            return None
        listed = joined(collector.listed).to_pandas()
        ids = pd.Index(listed[col.PLACE].unique())
        places = make_catalogue(listed, pd.DataFrame(index=ids), ids, [], True)
        return with_typed_columns(places, self._as_text)

    def _collected(self, source: Any, *, holds_places: bool) -> Collector | None:
        if source is None:
            return None
        if isinstance(source, str | os.PathLike):
            source = Path(source).expanduser()
        elif not isinstance(source, pd.DataFrame):
            raise DataError(f"Give a DataFrame or a file's name, not a {type(source).__name__}.")

        def read(options: dict[str, Any]) -> Collector | None:
            collector = Collector(resolve_options("table", options | self._given), io.BytesIO())
            collector.as_text = self._as_text
            try:
                read_one(source, collector, holds_places=holds_places)
            except NoRowsError:  # A quiet day is no mistake.
                return None
            return collector

        try:
            return read(self._plain | self._as_before)
        except DataError:
            for options in (self._plain | self._but_for_headings, self._plain):
                with suppress(DataError):
                    return read(options)
            raise
