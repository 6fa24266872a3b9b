"""From a source to a data set: read, select, describe and write."""

import io
import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from recbole_poi.convert.account import column_uses, reading_notes, reading_steps, require_kept
from recbole_poi.convert.collector import HAS_TEXT, Collector
from recbole_poi.convert.kinds.table import read_frames
from recbole_poi.convert.options import OPTIONS, Options, resolve_options
from recbole_poi.convert.reading import no_rows
from recbole_poi.convert.selection import Selection, select
from recbole_poi.convert.source_file import SourceFile
from recbole_poi.convert.sources import Sources
from recbole_poi.convert.summary import Account, Step, Summary, summarise
from recbole_poi.data import columns as col
from recbole_poi.data.storage.manifest import check_replaceable
from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError
from recbole_poi.files import checksum, writing
from recbole_poi.terminal import progress_bar

# They say where things are on one machine, or how they are shown.
_UNRECORDED = ("dataset", "data_path", "places", "show_progress")


def convert_data(kind: str, source: str | Path, **options: Any) -> Summary:
    """Convert a download or a table into a data set, replacing any earlier one of that name.

    Args:
        kind: `table`, or a published layout such as `yelp`. `convert --help` lists them.
        source: The folder, the file, or the zip, tar or gzip as downloaded.
        **options: `dataset`, which is required, and the other options of `recbole-poi convert`.

    Raises:
        UserError: The source or an option is wrong. An earlier data set is then left as it was.
    """
    chosen = resolve_options(kind, options)
    source = Path(source).expanduser()
    folder = chosen.data_path / chosen.dataset
    check_replaceable(folder)
    for path in filter(None, (source, chosen.places)):
        if path.resolve().is_relative_to(folder.resolve()):
            raise DataError(f"Writing {folder} would replace its source. Choose another --dataset.")
    with (
        writing(folder),  # The readers report their own files, so an error is the spool's.
        _spool(folder) as spool,
        progress_bar(show=chosen.show_progress) as progress,
        ThreadPoolExecutor(2) as pool,
    ):
        sources = Sources(chosen, progress)
        collector = Collector(chosen, spool)
        import_module(f"recbole_poi.convert.kinds.{kind}").read(source, sources, collector)
        collector.notes += [f"No `{name}` file was found." for name in sources.missing]
        progress.add_task(f"Writing {chosen.dataset}", total=None)
        described = pool.map(_describe_file, sources.paths)
        selection, account = _finish(collector, sources.opened)
        summary = pool.submit(summarise, folder, selection.tables, account)
        manifest = _manifest(kind, collector, account.steps) | {"sources": list(described)}
        tables = Tables(_without_text(selection), selection.tables.places)
        write_dataset(folder, tables, manifest, text=_text(collector, selection))
        return summary.result()


def convert_frames(
    checkins: pd.DataFrame, places: pd.DataFrame | None, options: Options
) -> tuple[Tables, Summary]:
    """Read DataFrames as `convert table` reads files, and write nothing."""
    collector = Collector(options, io.BytesIO())
    selection, account = _finish(collector, read_frames(checkins, places, collector))
    rows = _without_text(selection)
    if text := _text(collector, selection):
        rows[col.TEXT] = pa.chunked_array(text).to_pandas()
    tables = Tables(rows, selection.tables.places, _manifest("table", collector, account.steps))
    return tables, summarise(None, selection.tables, account)


def _finish(collector: Collector, files: list[SourceFile]) -> tuple[Selection, Account]:
    """Join what a reader collected, and select from it. Return that with its account."""
    options = collector.options
    require_kept(files, options)
    tables = collector.finish()
    if tables is None:
        raise no_rows(next(file for file in files if file.spec.holds != "places"))
    notes = collector.notes + reading_notes(files, tables, options)
    selection = select(tables, options)
    steps = reading_steps(files, len(tables.checkins)) + selection.steps
    return selection, Account(steps, notes, column_uses(files, tables))


def _without_text(selection: Selection) -> pd.DataFrame:
    return selection.tables.checkins.drop(columns=HAS_TEXT, errors="ignore")


def _text(collector: Collector, selection: Selection) -> Iterator[pa.Array] | None:
    checkins = selection.tables.checkins
    has_text = HAS_TEXT in checkins and checkins[HAS_TEXT].any()
    return collector.text(selection.rows) if has_text else None


def _spool(folder: Path) -> IO[bytes]:
    """Return a nameless file on the data set's disk: the temporary folder may be memory."""
    disk = next(parent for parent in folder.resolve().parents if parent.exists())
    return tempfile.TemporaryFile(dir=disk)


def _describe_file(path: Path) -> dict[str, Any]:
    return {"file": path.name, "bytes": path.stat().st_size, "sha256": checksum(path)}


def _manifest(kind: str, collector: Collector, steps: list[Step]) -> dict[str, Any]:
    changed = {
        name: getattr(collector.options, name)
        for name, default in OPTIONS.defaults.items()
        if name not in _UNRECORDED and getattr(collector.options, name) != default
    }
    return {
        "kind": kind,
        "options": json.loads(json.dumps(changed, default=str)),
        "timezone": collector.options.timezone or collector.timezone,
        "steps": list(map(asdict, steps)),
    }
