"""Where every reader puts its rows, to be checked and become the two tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert import cells
from recbole_poi.convert.options import Options
from recbole_poi.convert.source_file import Batch
from recbole_poi.convert.times import has_clock, read_times
from recbole_poi.convert.user_columns import columns_of_the_user
from recbole_poi.convert.zones import UNKNOWN_OFFSET, fill_offsets
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError

# Stands in for the text, which stays on disk.
HAS_TEXT = "has_text"
_PLACE_TEXTS = (col.NAME, col.CATEGORIES, col.TAGS, cells.CITY)
_SPOOLED = pa.schema({col.TEXT: pa.string()})


@dataclass(frozen=True)
class _Piece:
    """Some check-ins, and where in the spool their text is."""

    order: int
    table: pa.Table
    text_start: int
    text_bytes: int


class Collector:
    """Gathers check-ins and places. Text waits in a file, so memory grows with rows alone.

    Attributes:
        notes: What the user should know about how the source was read.
        list_separator: What joins categories, and tags, in one cell. Empty if a cell holds one.
        keep_unvisited: Whether a listed place without a check-in is in the catalogue.
    """

    def __init__(self, options: Options, spool: IO[bytes]) -> None:
        self.options = options
        self.notes: list[str] = []
        self.list_separator = "|"
        self.keep_unvisited = True
        self._spool = spool
        self._pieces: list[_Piece] = []
        self._listed: list[pa.Table] = []
        self._inline: list[tuple[int, pa.Table]] = []

    def add_checkins(
        self,
        batch: Batch,
        *,
        order: int = 0,
        decimal_comma: bool = False,
        utc: bool = False,
        zone_from_position: bool = False,
    ) -> None:
        """Add check-ins, and whatever their rows say of their places.

        Args:
            batch: The rows.
            order: Lower orders come first, whichever file an archive holds first.
            decimal_comma: Whether numbers may be written 4,5.
            utc: Whether a clock time without a zone is UTC.
            zone_from_position: Whether such a time takes its local offset from the place.
        """
        if not len(batch.lines):
            return
        rows: dict[str, Any] = {name: cells.read_ids(batch, name) for name in (col.USER, col.PLACE)}
        if col.TIME in batch.columns:
            rows |= read_times(batch, self.options, decimal_comma=decimal_comma, utc=utc)
            if zone_from_position and not self.options.timezone:
                rows[col.UTC_OFFSET] = np.where(has_clock(batch), UNKNOWN_OFFSET, 0).astype(
                    np.int16
                )
        if col.RATING in batch.columns:
            rows[col.RATING] = cells.read_numbers(batch, col.RATING, decimal_comma=decimal_comma)
        if col.SENTIMENT in batch.columns:
            rows[col.SENTIMENT] = cells.read_levels(batch, decimal_comma=decimal_comma)
        if col.SPLIT in batch.columns:
            rows[col.SPLIT] = cells.read_parts(batch)
        if col.TEXT in batch.columns:
            rows[col.TEXT] = cells.read_text(batch, col.TEXT)
        if details := _place_details(batch, decimal_comma=decimal_comma):
            ids = {name: rows[name] for name in (col.USER, col.PLACE)}
            self._inline.append((order, _good(batch, ids | details)))
        self.add_checked(_good(batch, rows), order=order)

    def add_checked(self, table: pa.Table, *, order: int = 0) -> None:
        """Add check-ins whose cells have their final types."""
        start = self._spool.tell()
        if col.TEXT in table.column_names and len(table):
            text = table[col.TEXT].chunk(0).cast(pa.string())
            self._spool.write(pa.record_batch([text], schema=_SPOOLED).serialize())
            table = table.drop_columns(col.TEXT).append_column(HAS_TEXT, pc.not_equal(text, ""))
        if len(table):
            self._pieces.append(_Piece(order, table, start, self._spool.tell() - start))

    def add_places(self, batch: Batch, *, decimal_comma: bool = False) -> None:
        """Add rows of a file of places."""
        if len(batch.lines):
            ids = cells.read_ids(batch, col.PLACE)
            details = _place_details(batch, decimal_comma=decimal_comma)
            self._listed.append(_good(batch, {col.PLACE: ids, **details}))

    def listed_places(self) -> pd.DataFrame:
        """Return the rows given to `add_places` so far."""
        return _join(self._listed).to_pandas()

    def set_listed_places(self, places: pd.DataFrame) -> None:
        """Replace those rows."""
        self._listed = [pa.Table.from_pandas(places, preserve_index=False)]

    def finish(self) -> Tables | None:
        """Return the tables, or None without check-ins. Ids and the split are categories."""
        if not self._pieces:
            return None
        self._pieces.sort(key=lambda piece: piece.order)
        table = _join([piece.table for piece in self._pieces])
        self._pieces = [
            _Piece(piece.order, piece.table.select([]), piece.text_start, piece.text_bytes)
            for piece in self._pieces
        ]
        checkins = pd.DataFrame({name: _column(table, name) for name in table.column_names})
        for name in checkins.columns.intersection([col.RATING, col.SENTIMENT]):
            if checkins[name].isna().all():
                del checkins[name]
        tables = Tables(checkins, self._places(checkins[col.PLACE].cat.categories))
        if col.TIME in checkins:
            checkins[col.UTC_OFFSET] = fill_offsets(tables, self.notes)
        return tables

    def text(self, keep: np.ndarray) -> Iterator[pa.Array]:
        """Yield the text of the finished table's rows that `keep` marks."""
        start = 0
        for piece in self._pieces:
            wanted = keep[start : start + len(piece.table)]
            start += len(wanted)
            if not piece.text_bytes:
                yield pa.repeat("", int(wanted.sum()))
            elif wanted.any():
                self._spool.seek(piece.text_start)
                data = pa.py_buffer(self._spool.read(piece.text_bytes))
                text = pa.ipc.read_record_batch(data, _SPOOLED)[0]
                yield text if wanted.all() else text.filter(wanted)

    def _places(self, visited: pd.Index) -> pd.DataFrame:
        places = pd.DataFrame(index=visited[:0])
        if self._listed:
            places = self._one_row_each(visited)
        if self._inline:
            inline = self._inline_places()
            unlisted = visited[places.index.get_indexer(visited) < 0]
            places = places.combine_first(inline).reindex(places.index.append(unlisted))
            if col.PRIVATE in inline:
                places[col.PRIVATE] = np.fmax(
                    places[col.PRIVATE], inline[col.PRIVATE].reindex(places.index)
                )
        places = places.reindex(places.index.append(visited[places.index.get_indexer(visited) < 0]))
        places = places.dropna(axis="columns", how="all")
        for name in places.columns.intersection(_PLACE_TEXTS):
            places[name] = places[name].fillna("")
        for name in places.columns.intersection(cells.LISTS):
            codes, distinct = pd.factorize(places[name])
            lists = [cells.split_list(cell, self.list_separator) for cell in distinct.tolist()]
            places[name] = pd.Series(lists, dtype=object).to_numpy()[codes]
        return places.rename_axis(col.PLACE).reset_index()

    def _inline_places(self) -> pd.DataFrame:
        """Return what the check-ins' own rows say of each place."""
        self._inline.sort(key=lambda entry: entry[0])
        rows = _join([table for _, table in self._inline]).to_pandas()
        if of_the_user := columns_of_the_user(rows):
            self.notes.append(
                f"Not used, since they follow the user and not the place: {', '.join(of_the_user)}."
            )
        rows = rows.drop(columns=[col.USER, *of_the_user])
        # A phone's position differs a little at each check-in, and sometimes a lot.
        rules = {col.LATITUDE: "median", col.LONGITUDE: "median", col.PRIVATE: "max"}
        rules = {name: rules.get(name, "first") for name in rows if name != col.PLACE}
        return rows.groupby(col.PLACE).agg(rules) if rules else pd.DataFrame()

    def _one_row_each(self, visited: pd.Index) -> pd.DataFrame:
        places = self.listed_places()
        if places[col.PLACE].duplicated().any():
            if col.PRIVATE in places:
                places[col.PRIVATE] = places.groupby(col.PLACE)[col.PRIVATE].transform("max")
            distinct = places.drop_duplicates()
            places = distinct.drop_duplicates(col.PLACE)
            if conflicts := len(distinct) - len(places):
                self.notes.append(
                    f"Rows that list a place again with other details: {conflicts:,}. "
                    "The first row of each place is used."
                )
        places = places.set_index(col.PLACE)
        rows = places.index.get_indexer(visited)
        if len(places) and (rows < 0).all():
            raise DataError(
                f"The file of places lists none of the visited places: it has ids such as "
                f"{places.index[0]!r}, and the check-ins such as {visited[0]!r}. Check that the "
                "two files belong together and write their ids alike."
            )
        if unlisted := int((rows < 0).sum()):
            self.notes.append(f"Visited places that the file of places lacks: {unlisted:,}.")
        return places if self.keep_unvisited else places.iloc[np.sort(rows[rows >= 0])]


def _place_details(batch: Batch, *, decimal_comma: bool) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for name in _PLACE_TEXTS:
        if name in batch.columns:
            text = cells.read_text(batch, name)
            details[name] = pc.if_else(pc.equal(text, ""), None, text)
    if col.PRIVATE in batch.columns:
        details[col.PRIVATE] = cells.read_yes_or_no(batch, col.PRIVATE)
    if col.LATITUDE in batch.columns:
        details |= cells.read_coordinates(batch, decimal_comma=decimal_comma)
    return details


def _good(batch: Batch, columns: Mapping[str, Any]) -> pa.Table:
    table = pa.table(dict(columns))
    return table.filter(~batch.bad) if batch.bad.any() else table


def _join(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="default")


def _column(table: pa.Table, name: str) -> np.ndarray | pd.Categorical:
    column = table[name]
    if name in (col.USER, col.PLACE):
        encoded = column.dictionary_encode()
        codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
        return pd.Categorical.from_codes(codes, encoded.chunks[-1].dictionary.to_pandas())
    if name in (col.TIME, col.SPLIT) and column.null_count:
        raise DataError(f"Only some check-ins have a {name}. Give one to all of them, or to none.")
    if name == col.SPLIT:
        return pd.Categorical.from_codes(column.to_numpy(), col.PARTS)
    return (column.fill_null(False) if name == HAS_TEXT else column).to_numpy()
