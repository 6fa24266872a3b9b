"""Accounting for a source: how each column was read, and what became of each row."""

import shlex
from collections import Counter
from pathlib import PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.cells import LISTS
from recbole_poi.convert.headers import OUR_COLUMNS, POSITION, field_name, matches_keep
from recbole_poi.convert.options import Options
from recbole_poi.convert.source_file import SourceFile
from recbole_poi.convert.summary import Step
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, did_you_mean

_NOT_USED = "not used"
_MAX_SUGGESTED = 20


def reading_steps(files: list[SourceFile], n_rows: int) -> list[Step]:
    """Return how many check-ins there were, and how many were skipped for each reason."""
    skipped = sum((file.skipped for file in files if file.spec.holds != "places"), Counter())
    steps = [Step("read", 0, n_rows + skipped.total())]
    for reason, count in sorted(skipped.items()):
        steps.append(Step(reason, count, steps[-1].kept - count))
    return steps


def column_uses(files: list[SourceFile], tables: Tables) -> list[tuple[str, str, str]]:
    """Return each file's name, each of its headings, and what that column was read as."""
    uses: dict[tuple[str, str, str], list[str]] = {}
    for file in files:
        for heading, use in _uses(file, tables).items():
            name = PurePath(file.label.partition(" in ")[0]).name
            uses.setdefault((file.spec.holds, heading, use), []).append(name)
    return [(", ".join(names), heading, use) for (_, heading, use), names in uses.items()]


def reading_notes(files: list[SourceFile], tables: Tables, options: Options) -> list[str]:
    """Return what the user should know about the files, the options and the ids."""
    notes = [note for file in files for note in file.notes]
    for file in files:
        for reason, count in file.skipped.items() if file.spec.holds == "places" else ():
            notes.append(f"Skipped in {file.label} ({reason}): {count:,}.")
    unused = {
        heading: None
        for file in files
        for heading, use in _uses(file, tables).items()
        if use == _NOT_USED and not file.spec.cells and heading not in file.read_as.values()
    }
    if unused:
        shown = list(unused)[:_MAX_SUGGESTED]
        flag = shlex.quote(",".join(map(_keep_entry, shown)))
        notes.append(f"Columns not used: {', '.join(shown)}. To store them, pass --keep={flag}")
    checkins = tables.checkins
    if col.TIME in checkins and not options.timezone and not checkins[col.UTC_OFFSET].any():
        notes.append("No time zone is known, so the times stand for local time. See --timezone.")
    if col.SPLIT in checkins and options.split:
        notes.append("The source's own split is replaced.")
    elif col.SPLIT in checkins and not (checkins[col.SPLIT] == "train").any():
        notes.append("The split has no training rows. To train on these, add --split=time.")
    notes += _idle_options(tables, options)
    if any(file.spec.option for file in files):
        notes += _lookalike_ids(tables) + _unsplit_lists(tables, options)
    return notes


def require_kept(files: list[SourceFile], options: Options) -> None:
    """Refuse an entry of `--keep` that named no column."""
    for entry in options.keep:
        if any(matches_keep(entry, heading) for f in files for heading in f.read_as.values()):
            continue
        if any(matches_keep(entry, heading) for f in files for heading in f.spec.withheld):
            raise DataError(f"{entry} sums up held-out rows, so it cannot be kept. Leave it out.")
        headings = [heading for file in files for heading in file.headings]
        hint = did_you_mean(entry, headings) or f" There are: {', '.join(headings[:40])}."
        raise DataError(f"--keep names {entry!r}, which no file has as a further column.{hint}")


def _uses(file: SourceFile, tables: Tables) -> dict[str, str]:
    uses = dict.fromkeys(filter(None, file.headings), _NOT_USED)
    uses |= dict.fromkeys(uses.keys() & file.spec.withheld, "left out: it sums up held-out rows")
    for name, heading in file.read_as.items():
        owner = "check-in" if name in tables.checkins and file.spec.holds != "places" else "place"
        table = tables.checkins if owner == "check-in" else tables.places
        if name == POSITION:
            uses[heading] = "latitude and longitude" if file.has_positions else _NOT_USED
        elif name in col.STANDARD and name not in table and name != col.TEXT:
            uses[heading] = _NOT_USED
        elif name in OUR_COLUMNS or name not in table:
            uses[heading] = name
        else:
            kind = "number" if pd.api.types.is_float_dtype(table[name]) else "text"
            uses[heading] = f"{name} (kept as each {owner}'s {kind})"
    return uses


def _keep_entry(heading: str) -> str:
    name = field_name(heading)
    return f"own_{name}={name}" if name in (*OUR_COLUMNS, *col.RESERVED) else name


def _idle_options(tables: Tables, options: Options) -> list[str]:
    needs = {"timezone": col.TIME, "time_format": col.TIME, "list_separator": col.CATEGORIES}
    present = {*tables.checkins, *tables.places}
    if col.TAGS in present:
        present.add(col.CATEGORIES)
    return [
        f"--{option} had no effect: the source has no {column}."
        for option, column in needs.items()
        if getattr(options, option) is not None and column not in present
    ]


def _lookalike_ids(tables: Tables) -> list[str]:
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


def _unsplit_lists(tables: Tables, options: Options) -> list[str]:
    notes = []
    for name in tables.places.columns.intersection(LISTS) if options.list_separator is None else ():
        lists = tables.places[name]
        if lists.map(len).max() == 1 and lists.str[0].str.contains("[,;]").any():
            notes.append(
                f"Each cell of {name} is one name, commas and semicolons included. "
                "To split the cells, pass --list_separator."
            )
    return notes
