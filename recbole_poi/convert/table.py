"""People's own tables: CSV and its kin, JSON Lines and Parquet."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from recbole_poi.convert.cells import LISTS, read_text
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.delimited import read_delimited
from recbole_poi.convert.headers import CHECKIN_NAMES, CLOCK, PLACE_NAMES, Naming, find_header
from recbole_poi.convert.json_lines import parse_objects, parse_uniform, to_batch
from recbole_poi.convert.options import Options
from recbole_poi.convert.source_file import SEE_WHY, Batch, Role, SourceFile
from recbole_poi.convert.sources import Sources, check_unpacked
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, SettingsError

_JSON = (".jsonl", ".ndjson", ".json")
_PARQUET = (".parquet", ".pq")
_PATTERN = r"(?!readme|licen[cs]e).*\.(csv|tsv|txt|jsonl|ndjson|json|parquet|pq)"
_MEASURES = (col.RATING, col.SENTIMENT, col.LATITUDE, col.LONGITUDE)
_CHECKINS = Role("table", _PATTERN, checkins=True)
_PLACES = Role("places table", _PATTERN)
_EXPECTED = "CSV, TSV, JSON Lines or Parquet file"


@dataclass(frozen=True)
class _Rows:
    """A batch, and how its file names its columns and writes its numbers."""

    batch: Batch
    headings: Sequence[str]
    positions: Mapping[str, int]
    decimal_comma: bool = False


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read a table of check-ins and, if the options name one, a table of places."""
    places = collector.options.places
    place_files = sources.files(places, [_PLACES], _EXPECTED) if places else None
    _read_files(sources.files(source, [_CHECKINS], _EXPECTED), place_files, collector)


def read_frames(
    checkins: pd.DataFrame, places: pd.DataFrame | None, collector: Collector
) -> list[SourceFile]:
    """Read DataFrames in the same way, and return what stood for their files."""
    checkin_files = [_as_file(checkins, "checkins", _CHECKINS, collector.options)]
    if places is None:
        _read_files(checkin_files, None, collector)
        return checkin_files
    place_files = [_as_file(places, "places", _PLACES, collector.options)]
    _read_files(checkin_files, place_files, collector)
    return checkin_files + place_files


def _as_file(frame: pd.DataFrame, label: str, role: Role, options: Options) -> SourceFile:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"{label} must be a pandas DataFrame, not {type(frame).__name__}.")
    if any(name and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for _, cells in frame.items():
        try:
            columns.append(pa.array(cells))
        except (pa.ArrowException, OverflowError):  # Of mixed types.
            columns.append(pa.array(cells.astype("str")))
    stream = io.BytesIO()
    rows = pa.table(columns, names=list(map(str, frame.columns)))
    pq.write_table(rows, stream, compression="none", use_dictionary=False)
    return SourceFile(label, ".parquet", role, stream, options.skip_bad_lines, lambda: None)


def _read_files(
    checkin_files: Iterable[SourceFile],
    place_files: Iterable[SourceFile] | None,
    collector: Collector,
) -> None:
    options = collector.options
    if options.list_separator is not None:
        collector.list_separator = options.list_separator
    usual = dict(CHECKIN_NAMES)
    if place_files:
        usual[col.NAME] = usual[col.NAME][:1]  # A plain "name" is then more likely the user's.
        naming = Naming(PLACE_NAMES, options.place_columns, "place_columns")
        for file in place_files:
            for rows in _read_table(file, naming, collector):
                collector.add_places(rows.batch, decimal_comma=rows.decimal_comma)
    elif options.place_columns:
        raise SettingsError("--place_columns describes the file of --places, which is not given.")

    naming = Naming(usual, options.columns)
    for file in checkin_files:
        for rows in _read_table(file, naming, collector):
            batch, utc = rows.batch, False
            if col.TIME in batch.columns:
                utc = "utc" in rows.headings[rows.positions[col.TIME]].lower()
                if CLOCK in batch.columns:
                    halves = read_text(batch, col.TIME), read_text(batch, CLOCK)
                    batch.columns[col.TIME] = pc.binary_join_element_wise(*halves, " ")
            collector.add_checkins(batch, decimal_comma=rows.decimal_comma, utc=utc)


def lookalike_notes(tables: Tables) -> list[str]:
    """Point out ids that may be one id typed in two ways, such as `Ann` and `ann`, or 1 and 1.0."""
    notes = []
    for name in (col.USER, col.PLACE):
        ids = tables.checkins[name].cat.categories
        keys = pc.utf8_lower(pc.utf8_normalize(pa.array(ids), "NFKD"))
        keys = pc.replace_substring_regex(pc.utf8_trim_whitespace(keys), r"\.0$", "").to_pandas()
        if len(again := keys[keys.duplicated()]):
            one, other = ids[(keys == again.iloc[0]).to_numpy()][:2]
            notes.append(f"In {name}, ids that look alike are kept apart: {one!a} and {other!a}.")
    return notes


def _read_table(file: SourceFile, naming: Naming, collector: Collector) -> Iterator[_Rows]:
    """Yield a table's rows, then note what was made of its columns."""
    reader = _json if file.suffix in _JSON else _parquet if file.suffix in _PARQUET else _delimited
    rows, first = None, None
    for rows in reader(file, naming, collector.options):
        if len(rows.batch.lines):
            first = first or rows.batch
            yield rows
    if rows is None or first is None:
        if file.skipped:
            raise DataError(f"Every line of {file.label} is bad. {SEE_WHY}")
        problem = "has a header and no rows" if rows else "is empty"
        raise DataError(f"{file.label} {problem}. Check that it is the right file.")
    headings, used = rows.headings, set(rows.positions.values())
    renamed = [
        f"{headings[at]} as {name}" for name, at in rows.positions.items() if headings[at] != name
    ]
    unused = [heading for at, heading in enumerate(headings) if heading and at not in used]
    if renamed:
        collector.notes.append(f"In {file.label}, read {', '.join(renamed)}.")
    if unused:
        collector.notes.append(
            f"In {file.label}, columns not used: {', '.join(unused)}. See --{naming.option}."
        )
    for name in first.columns.keys() & LISTS if collector.options.list_separator is None else ():
        cells = read_text(first, name)
        joined, punctuated = (pc.match_substring_regex(cells, p) for p in (r'\||^\["', "[,;]"))
        if pc.any(punctuated).as_py() and not pc.any(joined).as_py():
            collector.notes.append(
                f"Each cell of {name} is one name, commas and semicolons included. "
                "To split the cells, pass --list_separator."
            )


def _delimited(file: SourceFile, naming: Naming, options: Options) -> Iterator[_Rows]:
    header = find_header(file, naming, encoding=options.encoding, quotes=options.quotes)
    positions = header.layout.positions
    for batch in read_delimited(file, header.body, header.layout):
        same = [
            pc.equal(batch.columns[name], header.headings[positions[name]]) for name in positions
        ]
        batch.reject(np.logical_and.reduce(same), col.PLACE, "repeats the header.")
        yield _Rows(batch, header.headings, positions, header.layout.separator == ";")


def _json(file: SourceFile, naming: Naming, options: Options) -> Iterator[_Rows]:
    seen: dict[str, object] = {}
    for block in file.blocks(options.encoding):
        if table := parse_uniform(block):
            headings = list(seen := seen | dict.fromkeys(table.column_names))
            positions = naming.positions(file, headings)
            if columns := _as_written(
                table, {name: headings[at] for name, at in positions.items()}
            ):
                numbers = block.first_line + np.arange(len(table))
                yield _Rows(Batch(file, numbers, columns), headings, positions)
                continue
        lines, objects = parse_objects(file, block)
        for item in objects:
            seen.update(item)
        if objects:
            headings = list(seen)
            positions = naming.positions(file, headings)
            keys = {name: headings[at] for name, at in positions.items()}
            yield _Rows(to_batch(file, lines, objects, keys), headings, positions)


def _as_written(table: pa.Table, keys: Mapping[str, str]) -> dict[str, pa.Array] | None:
    """Return columns as text, or None if one is absent or has lost its spelling, as 1.50 does."""
    columns = {}
    for name, key in keys.items():
        exact = (pa.string(), pa.int64(), *[pa.float64()] * (name in _MEASURES))
        if key not in table.column_names or table[key].type not in exact:
            return None
        columns[name] = table[key].chunk(0).cast(pa.string())
    return columns


def _parquet(file: SourceFile, naming: Naming, options: Options) -> Iterator[_Rows]:
    file.unit, start, unpacked = "row", 1, 0
    stream = file.stream if file.stream.seekable() else pa.BufferReader(file.stream.read())
    try:
        packed = stream.seek(0, 2)
        parquet = pq.ParquetFile(stream)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(file.label, sum(group.total_byte_size for group in groups), packed)
        headings = parquet.schema_arrow.names
        positions = naming.positions(file, headings)
        wanted = list({headings[at] for at in positions.values()})
        for rows in parquet.iter_batches(columns=wanted):
            unpacked += rows.nbytes
            check_unpacked(file.label, unpacked, packed)
            file.show_position()
            columns = {name: rows[headings[at]] for name, at in positions.items()}
            yield _Rows(Batch(file, start + np.arange(len(rows)), columns), headings, positions)
            start += len(rows)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"Cannot read {file.label} as Parquet: {error}") from None
