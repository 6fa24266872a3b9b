"""Reading cells as ids, numbers, parts of a split and lists."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.headers import CITY, OUR_COLUMNS, POSITION
from recbole_poi.convert.source_file import Batch
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError

# A count becomes that many rows. The largest published set has about a million.
MAX_COUNTED_ROWS = 10_000_000
LISTS = (col.CATEGORIES, col.TAGS)

MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"])
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_DEGREES = r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"
_TWO_DEGREES = rf'^(?P<opening>[^\d+-]*)(?P<first>{_DEGREES})[ ,;"]+(?P<second>{_DEGREES})'
_WITH_DECIMAL_COMMAS = r"^\s*([+-]?\d+),(\d+)[ ,;]+([+-]?\d+),(\d+)\s*$"
_LONGITUDE_FIRST = r"\[|point|polygon|linestring|^\W*(lon|lng|x\b)"
TRUTH_OF = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], 0.0),
}
_PART_OF = {
    **dict.fromkeys(["train", "training"], col.TRAIN),
    **dict.fromkeys(["valid", "validation", "val", "dev"], col.VALID),
    **dict.fromkeys(["test", "testing"], col.TEST),
}


def read_columns(batch: Batch) -> dict[str, Any]:
    """Return every column but the ids and the time, in its type. Empty text is missing."""
    columns: dict[str, Any] = {}
    for name in batch.columns:
        if name in _READERS:
            columns[name] = _READERS[name](batch, name)
        elif name in (col.NAME, CITY, col.TRAJECTORY) or name not in OUR_COLUMNS:
            text = read_text(batch, name)
            if batch.file.decimal_comma and name not in OUR_COLUMNS:
                text = pc.replace_substring_regex(text, r"^(-?\d+),(\d+)$", r"\1.\2")
            columns[name] = pc.if_else(pc.equal(text, ""), None, text)
    return columns | read_coordinates(batch)


def unmap_hint(batch: Batch, name: str) -> str:
    """Return the sentence on leaving a column out, for a file whose columns the user can map."""
    option = batch.file.spec.option
    return f" To leave the column out, pass `--{option}={name}=`." if option else ""


def read_text(batch: Batch, name: str) -> pa.Array:
    """Return a column as text, empty where missing. A list becomes its JSON."""
    cells = batch.columns[name]
    try:
        if pa.types.is_nested(cells.type) and name not in (col.USER, col.PLACE, col.TEXT):
            cells = pa.array([json.dumps(cell) if cell else "" for cell in cells.to_pylist()])
        if pa.types.is_floating(cells.type):
            # pandas keeps whole-number ids as floats once one of them is missing.
            cells = pc.if_else(pc.is_nan(cells), None, cells)
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        return cells.cast(pa.string()).fill_null("")
    except pa.ArrowException, TypeError:
        problem = f"{name} holds {cells.type}, which is not text.{unmap_hint(batch, name)}"
        raise batch.file.error(batch.lines[0], problem) from None


def read_ids(batch: Batch, name: str) -> pa.Array:
    """Return a column of ids, which are opaque text."""
    ids = read_text(batch, name)
    batch.reject(pc.equal(ids, ""), name, "is empty.")
    return ids


def with_numbered_ids(batch: Batch, name: str) -> Batch:
    """Reject the rows of a published file whose id is not a number, as that of a title is not."""
    numbered = np.asarray(pc.ascii_is_decimal(batch.columns[name]))
    batch.reject(~numbered, name, "is not a whole number.")
    return batch


def read_numbers(batch: Batch, name: str) -> np.ndarray:
    """Return a column as floats, NaN where missing."""
    cells = batch.columns[name]
    if not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        cells = read_text(batch, name)
        if batch.file.decimal_comma:
            cells = pc.replace_substring(cells, ",", ".")
    try:
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, "\N{MINUS SIGN}", "-"))
        valid = pc.match_substring_regex(cells, _NUMBER)
        wrong = pc.invert(pc.or_(valid, pc.is_in(pc.utf8_lower(cells), MISSING)))
        batch.reject(wrong, name, f"is not a number such as 4.5.{unmap_hint(batch, name)}")
        numbers = pc.if_else(valid, cells, None).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    batch.reject(np.isinf(values), name, "is not a finite number.")
    return values


def read_levels(batch: Batch, name: str) -> np.ndarray:
    """Return a column of sentiment levels."""
    levels = read_numbers(batch, name)
    problem = f"is not a level from 1 to 5.{unmap_hint(batch, name)}"
    batch.reject((levels < 1) | (levels > 5), name, problem)
    return levels


def read_counts(batch: Batch, name: str) -> np.ndarray:
    """Return a column of visit counts, with 0 in the bad rows."""
    counts = read_numbers(batch, name)
    batch.reject(~(counts >= 1) | (counts % 1 > 0), name, "is not a whole number above 0.")
    counts = np.where(batch.bad, 0, counts)
    batch.file.n_counted += counts.sum()
    if batch.file.n_counted > MAX_COUNTED_ROWS:
        raise DataError(
            f"The counts in {batch.file.label} add up to more than the limit of "
            f"{MAX_COUNTED_ROWS:,} rows. Check that the third column is a count."
        )
    return counts.astype(np.int64)


def read_yes_or_no(batch: Batch, name: str) -> np.ndarray:
    """Return a column of truth values as 1 and 0, NaN where missing."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(read_text(batch, name)))
    found = pc.index_in(words, pa.array(list(TRUTH_OF)))
    wrong = pc.and_(found.is_null(), pc.invert(pc.is_in(words, MISSING)))
    batch.reject(wrong, name, f"is not true or false.{unmap_hint(batch, name)}")
    return pa.array(TRUTH_OF.values()).take(found).to_numpy(zero_copy_only=False)


def read_coordinates(batch: Batch) -> dict[str, np.ndarray]:
    """Return latitude and longitude, which are both possible or both missing. 0,0 is missing."""
    if POSITION in batch.columns:
        _split_positions(batch)
    if col.LATITUDE not in batch.columns:
        return {}
    degrees = {}
    for name, limit in ((col.LATITUDE, 90), (col.LONGITUDE, 180)):
        degrees[name] = read_numbers(batch, name)
        problem = f"is impossible: it must lie between -{limit} and {limit}."
        batch.reject(np.abs(degrees[name]) > limit, name, problem)
    for name, other in ((col.LATITUDE, col.LONGITUDE), (col.LONGITUDE, col.LATITUDE)):
        lone = np.isnan(degrees[name]) & ~np.isnan(degrees[other])
        batch.reject(lone, name, f"is missing, though the row has a {other}.")
    is_placeholder = (degrees[col.LATITUDE] == 0) & (degrees[col.LONGITUDE] == 0)
    return {name: np.where(is_placeholder, np.nan, values) for name, values in degrees.items()}


def _split_positions(batch: Batch) -> None:
    """Read a position in one cell. WKT and GeoJSON put the longitude first, and people do not."""
    file = batch.file
    text = read_text(batch, POSITION)
    text = pc.replace_substring_regex(text, _WITH_DECIMAL_COMMAS, r"\1.\2 \3.\4")
    opening, first, second = pc.extract_regex(text, _TWO_DEGREES).flatten()
    if first.null_count == len(first) and POSITION not in file.spec.columns:
        return  # It is another kind of position, such as a rank.
    is_wrong = pc.and_(first.is_null(), pc.invert(pc.is_in(pc.utf8_lower(text), MISSING)))
    problem = f"is not a position such as 40.7,-74 or POINT(-74 40.7).{unmap_hint(batch, POSITION)}"
    batch.reject(is_wrong, POSITION, problem)
    longitude_first = pc.match_substring_regex(opening, _LONGITUDE_FIRST, ignore_case=True)
    if named := re.search("lat|lon|lng", file.read_as[POSITION].lower()):
        longitude_first = named[0] != "lat"
    batch.columns[col.LATITUDE] = pc.if_else(longitude_first, second, first)
    batch.columns[col.LONGITUDE] = pc.if_else(longitude_first, first, second)
    file.has_positions = True


def read_parts(batch: Batch, name: str) -> np.ndarray:
    """Return the split column as TRAIN, VALID and TEST."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(read_text(batch, name)))
    found = pc.index_in(words, pa.array(list(_PART_OF)))
    batch.reject(found.is_null(), name, f"is not train, valid or test.{unmap_hint(batch, name)}")
    return np.array(list(_PART_OF.values()), dtype=np.int8)[found.fill_null(0).to_numpy()]


def read_lists(batch: Batch, name: str) -> pa.Array:
    """Return a column of categories or tags with a member on each line, missing if empty."""
    separator = batch.file.spec.list_separator
    if batch.file.options.list_separator is not None:
        separator = batch.file.options.list_separator
    elif batch.file.read_as[name].endswith(":token_seq"):
        separator = " "
    encoded = read_text(batch, name).dictionary_encode()
    lists = [
        "\n".join(_members(cell, separator)) or None for cell in encoded.dictionary.to_pylist()
    ]
    return pa.array(lists, pa.string()).take(encoded.indices)


def _members(cell: str, separator: str) -> Iterable[str]:
    """Return the members of a cell that is a JSON or Python list, or is joined by `separator`."""
    members: list[Any] = cell.split(separator) if separator else [cell]
    for parse in (json.loads, ast.literal_eval) if cell.startswith("[") else ():
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            members = [m.get("name") if isinstance(m, dict) else m for m in parse(cell)]
            break
    return filter(None, (label(str(member)) for member in members if member is not None))


def label(text: str) -> str:
    """Return the one spelling of a category or a city, however its accents and spaces are typed."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


_READERS = {
    col.RATING: read_numbers,
    col.SENTIMENT: read_levels,
    col.SPLIT: read_parts,
    col.TEXT: read_text,
    col.PRIVATE: read_yes_or_no,
    **dict.fromkeys(LISTS, read_lists),
}
