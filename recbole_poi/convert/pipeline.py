"""From a source to a data set: read, select, describe and write."""

import json
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from recbole_poi.convert import carec, foursquare, instagram, table, yelp
from recbole_poi.convert.collector import HAS_TEXT, Collector
from recbole_poi.convert.options import OPTIONS, Options, resolve_options
from recbole_poi.convert.selection import select
from recbole_poi.convert.source_file import SEE_WHY, SourceFile
from recbole_poi.convert.sources import Sources
from recbole_poi.convert.summary import Step, Summary, summarise
from recbole_poi.data import columns as col
from recbole_poi.data.manifest import check_replaceable
from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.errors import UserError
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
            raise UserError(f"Writing {folder} would replace its source. Choose another --dataset.")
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
        tables = collector.finish()
        if tables is None:
            if any(file.skipped for file in sources.opened):
                raise UserError(f"Every check-in of {source} is bad. {SEE_WHY}")
            raise UserError(f"{source} has no check-in. Check that it is the right file.")
        steps = _reading_steps(sources.opened, len(tables.checkins))
        notes = collector.notes + _notes(sources.opened, tables, chosen)
        if kind == "table":
            notes += table.lookalike_notes(tables)
        selection = select(tables, chosen)
        tables, steps = selection.tables, steps + selection.steps
        summary = pool.submit(summarise, folder, tables, steps, notes)
        manifest = {
            "kind": kind,
            "sources": sources.describe(),
            "options": _recorded(chosen),
            "steps": [asdict(step) for step in steps],
        }
        with_text = HAS_TEXT in tables.checkins and tables.checkins[HAS_TEXT].any()
        text = collector.text(selection.rows) if with_text else None
        write_dataset(folder, tables, manifest, text=text)
        return summary.result()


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


def _recorded(options: Options) -> dict[str, Any]:
    changed = {
        name: getattr(options, name)
        for name, option in OPTIONS.items()
        if name not in _UNRECORDED and getattr(options, name) != option.default
    }
    return json.loads(json.dumps(changed, default=str))
