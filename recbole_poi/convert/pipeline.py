"""From a source to a data set: read, select, describe and write."""

import io
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from recbole_poi.convert import carec, foursquare, instagram, table, yelp
from recbole_poi.convert.collector import HAS_TEXT, Collector
from recbole_poi.convert.options import OPTIONS, Options, resolve_options
from recbole_poi.convert.selection import Selection, select
from recbole_poi.convert.source_file import SEE_WHY, SourceFile
from recbole_poi.convert.sources import Sources
from recbole_poi.convert.summary import Step, Summary, summarise
from recbole_poi.data import columns as col
from recbole_poi.data.storage.manifest import check_replaceable
from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError
from recbole_poi.files import writing
from recbole_poi.terminal import progress_bar

_READERS = {
    "table": table.read,
    "yelp": yelp.read,
    "foursquare": foursquare.read,
    "instagram": instagram.read,
    "carec": carec.read,
}
# They say where things are on one machine, or how they are shown.
_UNRECORDED = ("dataset", "data_path", "places", "show_progress")


def convert_data(kind: str, source: str | Path, **options: Any) -> Summary:
    """Convert a download or a table into a data set, replacing any earlier one of that name.

    Args:
        kind: `table`, `yelp`, `foursquare`, `instagram` or `carec`.
        source: The folder, the file, or the zip, tar or gzip as downloaded.
        **options: `dataset`, which is required, and the other options of `recbole-poi convert`.

    Raises:
        UserError: The source or an option is wrong. An earlier data set is then left as it was.
    """
    chosen, source = resolve_options(kind, options), Path(source).expanduser()
    folder = chosen.data_path / chosen.dataset
    check_replaceable(folder)
    for path in filter(None, (source, chosen.places)):
        if path.resolve().is_relative_to(folder.resolve()):
            raise DataError(f"Writing {folder} would replace its source. Choose another --dataset.")
    with (
        writing(folder),  # The readers report their own files, so an error is the spool's.
        _spool(folder) as spool,
        progress_bar(show=chosen.show_progress) as progress,
        closing(Sources(chosen, progress)) as sources,
        ThreadPoolExecutor(1) as pool,
    ):
        collector = Collector(chosen, spool)
        _READERS[kind](source, sources, collector)
        progress.add_task(f"Writing {chosen.dataset}", total=None)
        selection, notes = _finish(kind, str(source), collector, sources.opened)
        summary = pool.submit(summarise, folder, selection.tables, selection.steps, notes)
        manifest = _manifest(kind, chosen, selection) | {"sources": sources.describe()}
        write_dataset(folder, selection.tables, manifest, text=_text(collector, selection))
        return summary.result()


def convert_frames(
    checkins: pd.DataFrame, places: pd.DataFrame | None, options: Options
) -> tuple[Tables, Summary]:
    """Read DataFrames as `convert table` reads files, and write nothing."""
    collector = Collector(options, io.BytesIO())
    files = table.read_frames(checkins, places, collector)
    selection, notes = _finish("table", "The frame of check-ins", collector, files)
    summary = summarise(None, selection.tables, selection.steps, notes)
    rows = selection.tables.checkins.drop(columns=HAS_TEXT, errors="ignore")
    if text := _text(collector, selection):
        rows[col.TEXT] = pa.chunked_array(text).to_pandas()
    return Tables(rows, selection.tables.places, _manifest("table", options, selection)), summary


def _finish(
    kind: str, source: str, collector: Collector, files: list[SourceFile]
) -> tuple[Selection, list[str]]:
    """Join what a reader collected, and select from it. Return that with notes for the user."""
    tables = collector.finish()
    if tables is None:
        if any(file.skipped for file in files):
            raise DataError(f"Every check-in of {source} is bad. {SEE_WHY}")
        raise DataError(f"{source} has no check-in. Check that it is the right file.")
    notes = collector.notes + _notes(files, tables, collector.options)
    if kind == "table":
        notes += table.lookalike_notes(tables)
    selection = select(tables, collector.options)
    steps = _reading_steps(files, len(tables.checkins)) + selection.steps
    return replace(selection, steps=steps), notes


def _text(collector: Collector, selection: Selection) -> Iterator[pa.Array] | None:
    checkins = selection.tables.checkins
    has_text = HAS_TEXT in checkins and checkins[HAS_TEXT].any()
    return collector.text(selection.rows) if has_text else None


def _spool(folder: Path) -> IO[bytes]:
    """Return a nameless file on the data set's disk: the temporary folder may be memory."""
    disk = next(parent for parent in folder.resolve().parents if parent.exists())
    return tempfile.TemporaryFile(dir=disk)


def _reading_steps(files: list[SourceFile], rows: int) -> list[Step]:
    skipped = sum((file.skipped for file in files if file.role.checkins), Counter())
    steps = [Step("read", 0, rows + skipped.total())]
    for reason, count in sorted(skipped.items()):
        steps.append(Step(reason, count, steps[-1].kept - count))
    return steps


def _notes(files: list[SourceFile], tables: Tables, options: Options) -> list[str]:
    notes = [
        f"Skipped in {file.label} ({reason}): {count:,}."
        for file in files
        if not file.role.checkins
        for reason, count in file.skipped.items()
    ]
    checkins = tables.checkins
    if col.TIME in checkins and not options.timezone and not checkins[col.UTC_OFFSET].any():
        notes.append("No time zone is known, so the times stand for local time. See --timezone.")
    needs = {"timezone": col.TIME, "time_format": col.TIME, "list_separator": col.CATEGORIES}
    present = {*checkins, *tables.places, *([col.CATEGORIES] if col.TAGS in tables.places else [])}
    for option, column in needs.items():
        if getattr(options, option) is not None and column not in present:
            notes.append(f"--{option} had no effect: the source has no {column}.")
    if col.SPLIT in checkins and options.split:
        notes.append("The source's own split is replaced.")
    return notes


def _manifest(kind: str, options: Options, selection: Selection) -> dict[str, Any]:
    changed = {
        name: getattr(options, name)
        for name, default in OPTIONS.defaults.items()
        if name not in _UNRECORDED and getattr(options, name) != default
    }
    recorded = json.loads(json.dumps(changed, default=str))
    return {"kind": kind, "options": recorded, "steps": list(map(asdict, selection.steps))}
