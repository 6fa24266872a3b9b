"""Tables whose cells have types: Parquet, Excel workbooks and DataFrames."""

import io
import shlex
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from recbole_poi.convert.formats.delimited import read_delimited
from recbole_poi.convert.headers import choose_columns, find_columns, required_columns
from recbole_poi.convert.source_file import Batch, SourceFile
from recbole_poi.convert.sources import check_unpacked
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError

_ROWS_PER_BATCH = 1 << 16
_HEADER_ROWS = 100


def read_parquet(file: SourceFile) -> Iterator[Batch]:
    """Yield the rows of a Parquet file."""
    file.unit = "row"
    stream = _seekable(file)
    n_rows = unpacked = 0
    try:
        packed = stream.seek(0, io.SEEK_END)
        parquet = pq.ParquetFile(stream)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(file.label, sum(group.total_byte_size for group in groups), packed)
        choose_columns(file, parquet.schema_arrow.names)
        for rows in parquet.iter_batches(_ROWS_PER_BATCH, columns=list({*file.read_as.values()})):
            unpacked += rows.nbytes
            check_unpacked(file.label, unpacked, packed)
            columns = {name: rows[heading] for name, heading in file.read_as.items()}
            yield Batch(file, n_rows + 1 + np.arange(len(rows)), columns)
            n_rows += len(rows)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"Cannot read {file.label} as Parquet: {error}") from None


def read_frame(file: SourceFile) -> Iterator[Batch]:
    """Yield the rows of the DataFrame that stands in for a file's stream."""
    frame = file.stream
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"{file.label} must be a pandas DataFrame, not {type(frame).__name__}.")
    if any(name and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    file.unit = "row"
    positions = choose_columns(file, list(map(str, frame.columns)))
    for start in range(0, len(frame), _ROWS_PER_BATCH):
        rows = slice(start, start + _ROWS_PER_BATCH)
        columns = {name: _to_arrow(frame.iloc[rows, at]) for name, at in positions.items()}
        yield Batch(file, 1 + np.arange(len(frame))[rows], columns)


def read_workbook(file: SourceFile) -> Iterator[Batch]:
    """Yield the rows of the one sheet of an .xlsx file that has the required columns."""
    from python_calamine import CalamineError

    stream = _seekable(file)
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        check_unpacked(file.label, unpacked, stream.seek(0, io.SEEK_END))
        stream.seek(0)
        sheets = pd.read_excel(
            stream, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (zipfile.BadZipFile, CalamineError) as error:
        raise DataError(
            f"Cannot read {file.label} as a workbook: {error}. Save it again."
        ) from None
    name = _choose_sheet(
        file, {name: rows.values[:_HEADER_ROWS] for name, rows in sheets.items() if len(rows)}
    )
    if len(sheets) > 1:
        file.notes.append(f"In {file.label}, only the sheet {name!r} is read.")
    file.unit = "row"
    file.stream = io.BytesIO(
        sheets[name].to_csv(header=False, index=False).encode() if name else b""
    )
    file.options = file.options.model_copy(update={"quotes": True, "encoding": None})
    yield from read_delimited(file)


def _choose_sheet(file: SourceFile, sheets: dict[str, np.ndarray]) -> str:
    as_checkins = replace(file, spec=replace(file.spec, holds="checkins", columns={}))

    def has_header(candidate: SourceFile, name: str) -> bool:
        found = (find_columns(candidate, list(map(str, row))) for row in sheets[name])
        return any(columns.keys() >= {*required_columns(candidate)} for columns in found)

    names = [name for name in sheets if has_header(file, name)]
    if col.USER not in required_columns(file):
        names = [name for name in names if not has_header(as_checkins, name)] or names
    names = [name for name in names if name.lower() == file.options.only.lower()] or names
    if len(names) > 1:
        raise DataError(
            f"{file.label} has several sheets that could be read: {', '.join(names)}. Join them in "
            f"one sheet, or choose one with --only={shlex.quote(names[0])}."
        )
    return next(iter(names or sheets), "")


def _to_arrow(cells: pd.Series) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError):  # Its types may be mixed.
        return pa.chunked_array(pa.array(cells)).combine_chunks()
    return _to_arrow(cells.astype("str"))


def _seekable(file: SourceFile) -> Any:
    return file.stream if file.stream.seekable() else io.BytesIO(file.stream.read())
