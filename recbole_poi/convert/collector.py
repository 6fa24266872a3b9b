"""Where every reader puts its rows, to be checked and become the two tables."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert import cells
from recbole_poi.convert.options import Options
from recbole_poi.convert.own_columns import with_typed_columns
from recbole_poi.convert.places import make_catalogue, take_place_columns
from recbole_poi.convert.source_file import Batch, FileSpec, SourceFile
from recbole_poi.convert.times import read_times
from recbole_poi.convert.zones import fill_offsets
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError

# Stands in for the text, which stays on disk.
HAS_TEXT = "has_text"
_SPOOLED = pa.schema({col.TEXT: pa.string()})


@dataclass
class _Piece:
    """Some check-ins, and where in the spool their text is."""

    file: SourceFile
    table: pa.Table
    text_start: int
    text_bytes: int


class Collector:
    """Gathers check-ins and places. Text waits in a file, so memory grows with rows alone.

    Attributes:
        notes: What the user should know about how the source was read.
        listed: The rows of the files of places.
        keep_unvisited: Whether a listed place without a check-in is in the catalogue.
        as_text: Columns of the user's own that stay text, whatever their cells look like.
        timezone: The one zone that the places' positions gave, if they did.
    """

    def __init__(self, options: Options, spool: IO[bytes]) -> None:
        self.options = options
        self.notes: list[str] = []
        self.listed: list[pa.Table] = []
        self.keep_unvisited = True
        self.as_text: Collection[str] = ()
        self.timezone: str | None = None
        self._spool = spool
        self._pieces: list[_Piece] = []

    def add_checkins(self, batch: Batch) -> None:
        """Add check-ins, and whatever their rows say of their places."""
        rows: dict[str, Any] = {name: cells.read_ids(batch, name) for name in (col.USER, col.PLACE)}
        if col.TIME in batch.columns:
            rows |= read_times(batch)
        rows |= cells.read_columns(batch)
        if part := batch.file.spec.part:
            rows[col.SPLIT] = np.full(len(batch.lines), col.PARTS.index(part), dtype=np.int8)
        table = _good(batch, rows)
        if not len(table):
            return
        start = self._spool.tell()
        if col.TEXT in rows:
            text = table[col.TEXT].chunk(0)
            self._spool.write(pa.record_batch([text], schema=_SPOOLED).serialize())
            table = table.drop_columns(col.TEXT).append_column(HAS_TEXT, pc.not_equal(text, ""))
        self._pieces.append(_Piece(batch.file, table, start, self._spool.tell() - start))

    def add_places(self, batch: Batch) -> None:
        """Add rows of a file of places."""
        ids = cells.read_ids(batch, col.PLACE)
        self.listed.append(_good(batch, {col.PLACE: ids, **cells.read_columns(batch)}))

    def finish(self, positions: pd.DataFrame | None = None) -> Tables | None:
        """Return the tables, or None without check-ins. The check-ins' ids are categories.

        Time zones follow from `positions`, a table of places, if that is given.
        """
        if not self._pieces:
            return None
        # An archive may hold its files in any order.
        self._pieces.sort(key=lambda piece: _order(piece.file.spec))
        rows = joined([piece.table for piece in self._pieces])
        for piece in self._pieces:
            piece.table = piece.table.select([])
        checkins = pd.DataFrame(
            {name: _column(rows, name) for name in rows.column_names}, copy=False
        )
        specs = {piece.file.spec for piece in self._pieces}
        if len(specs) == 1 and self._pieces[0].file.spec.part:  # One part alone is no split.
            del checkins[col.SPLIT]
        for name in checkins.columns.intersection([col.RATING, col.SENTIMENT]):
            if checkins[name].isna().all():
                del checkins[name]

        is_users_own = any(spec.option for spec in specs)
        inline = take_place_columns(checkins, self.notes, check_owner=is_users_own)
        listed = joined(self.listed).to_pandas() if self.listed else None
        visited = checkins[col.PLACE].cat.categories
        places = make_catalogue(listed, inline, visited, self.notes, self.keep_unvisited)
        tables = Tables(
            with_typed_columns(checkins, self.as_text), with_typed_columns(places, self.as_text)
        )
        if col.TIME in checkins:
            self.timezone = fill_offsets(
                Tables(tables.checkins, tables.places if positions is None else positions),
                self.notes,
            )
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


def joined(tables: list[pa.Table]) -> pa.Table:
    """Return tables one under another. A column that one lacks is missing there."""
    return pa.concat_tables(tables, promote_options="default")


def _order(spec: FileSpec) -> tuple[int, str]:
    return ("", *col.PARTS).index(spec.part), spec.name


def _good(batch: Batch, columns: dict[str, Any]) -> pa.Table:
    table = pa.table(columns)
    return table.filter(~batch.bad) if batch.bad.any() else table


def _column(table: pa.Table, name: str) -> np.ndarray | pd.Categorical:
    column = table[name]
    if name in (col.TIME, col.SPLIT) and column.null_count:
        raise DataError(f"Only some check-ins have a {name}. Give one to all of them, or to none.")
    if name == col.SPLIT:
        return pd.Categorical.from_codes(column.to_numpy(), col.PARTS)
    if pa.types.is_string(column.type):
        encoded = column.dictionary_encode()
        codes = np.concatenate([chunk.indices.fill_null(-1) for chunk in encoded.chunks])
        return pd.Categorical.from_codes(codes, encoded.chunks[-1].dictionary.to_pandas())
    return (column.fill_null(False) if name == HAS_TEXT else column).to_numpy()
