"""Reading each file of a source in its format, into a collector."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.formats.delimited import read_delimited
from recbole_poi.convert.formats.json_records import read_json
from recbole_poi.convert.formats.plain_lines import read_plain_lines
from recbole_poi.convert.formats.typed_tables import read_frame, read_parquet, read_workbook
from recbole_poi.convert.source_file import Batch, SourceFile
from recbole_poi.errors import DataError

FRAME = "frame"  # The suffix of a DataFrame that stands in for a file.
_BY_SUFFIX: dict[str, Callable[[SourceFile], Iterator[Batch]]] = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".geojson"], read_json),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    ".xlsx": read_workbook,
    FRAME: read_frame,
}


def collect(files: Iterable[SourceFile], collector: Collector) -> dict[str, list[Batch]]:
    """Collect check-ins and places. Return the batches of any other file, by its spec's name."""
    others = defaultdict(list)
    for file in files:
        read = read_plain_lines if file.spec.cells else _BY_SUFFIX.get(file.suffix, read_delimited)
        has_rows = False
        for batch in read(file):
            if batch.bad.all():
                continue
            has_rows = True
            if file.spec.adjust:
                batch = file.spec.adjust(batch)
            if file.spec.holds == "other":
                others[file.spec.name].append(batch)
            elif file.spec.holds == "places":
                collector.add_places(batch)
            else:
                collector.add_checkins(batch)
        if not has_rows:
            raise no_rows(file)
    return others


class NoRowsError(DataError):
    """A table has no row at all."""


def no_rows(file: SourceFile) -> DataError:
    """Return the error for a file that gave nothing."""
    if file.skipped:
        return DataError(f"Every {file.unit} of {file.label} is bad, from {file.first_problem}")
    if not file.spec.option:
        return DataError(f"{file.label} has no rows. Download or unpack it again.")
    problem = "has a header and no rows" if file.headings else "is empty"
    return NoRowsError(f"{file.label} {problem}. Check that it is the right file.")
