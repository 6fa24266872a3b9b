"""Reading cells as ids, numbers, parts of a split and lists."""

import json
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.source_file import Batch
from recbole_poi.data import columns as col

# A place's city is used to select places, and is not stored.
CITY = "city"
LISTS = (col.CATEGORIES, col.TAGS)

_MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"])
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_TRUTH_OF = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], 0.0),
}
_PART_OF = {
    **dict.fromkeys(["train", "training"], col.TRAIN),
    **dict.fromkeys(["valid", "validation", "val", "dev"], col.VALID),
    **dict.fromkeys(["test", "testing"], col.TEST),
}


def unmap_hint(batch: Batch, name: str) -> str:
    """Return the sentence on leaving a column out, for a file whose columns the user can map."""
    option = {"table": "columns", "places table": "place_columns"}.get(batch.file.role.name)
    return f" To leave the column out, pass `--{option}={name}=`." if option else ""


def read_text(batch: Batch, name: str) -> pa.Array:
    """Return a column as text, empty where missing. A list becomes its JSON."""
    cells = batch.columns[name]
    try:
        if name in LISTS and pa.types.is_nested(cells.type):
            cells = pa.array([json.dumps(members or []) for members in cells.to_pylist()])
        if pa.types.is_floating(cells.type):
            # pandas keeps whole-number ids as floats once one of them is missing.
            cells = pc.if_else(pc.is_nan(cells), None, cells)
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        return cells.cast(pa.string()).fill_null("")
    except (pa.ArrowException, TypeError):
        problem = f"{name} holds {cells.type}, which is not text.{unmap_hint(batch, name)}"
        raise batch.file.error(batch.lines[0], problem) from None


def read_ids(batch: Batch, name: str) -> pa.Array:
    """Return a column of ids, which are opaque text."""
    ids = read_text(batch, name)
    batch.reject(pc.equal(ids, ""), name, "is empty.")
    return ids


def read_numbers(batch: Batch, name: str, *, decimal_comma: bool = False) -> np.ndarray:
    """Return a column as floats, NaN where missing."""
    cells = batch.columns[name]
    if not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        cells = read_text(batch, name)
        if decimal_comma:
            cells = pc.replace_substring(cells, ",", ".")
    try:
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, "\N{MINUS SIGN}", "-"))
        valid = pc.match_substring_regex(cells, _NUMBER)
        wrong = pc.invert(pc.or_(valid, pc.is_in(pc.utf8_lower(cells), _MISSING)))
        batch.reject(wrong, name, f"is not a number such as 4.5.{unmap_hint(batch, name)}")
        numbers = pc.if_else(valid, cells, None).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    batch.reject(np.isinf(values), name, "is not a finite number.")
    return values


def read_levels(batch: Batch, *, decimal_comma: bool = False) -> np.ndarray:
    """Return the sentiment column."""
    levels = read_numbers(batch, col.SENTIMENT, decimal_comma=decimal_comma)
    problem = f"is not a level from 1 to 5.{unmap_hint(batch, col.SENTIMENT)}"
    batch.reject((levels < 1) | (levels > 5), col.SENTIMENT, problem)
    return levels


def read_yes_or_no(batch: Batch, name: str) -> np.ndarray:
    """Return a column of truth values as 1 and 0, NaN where missing."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(read_text(batch, name)))
    found = pc.index_in(words, pa.array(list(_TRUTH_OF)))
    wrong = pc.and_(found.is_null(), pc.invert(pc.is_in(words, _MISSING)))
    batch.reject(wrong, name, f"is not true or false.{unmap_hint(batch, name)}")
    return pa.array(_TRUTH_OF.values()).take(found).to_numpy(zero_copy_only=False)


def read_coordinates(batch: Batch, *, decimal_comma: bool) -> dict[str, np.ndarray]:
    """Return latitude and longitude, which are both possible or both missing."""
    degrees = {}
    for name, limit in ((col.LATITUDE, 90), (col.LONGITUDE, 180)):
        degrees[name] = read_numbers(batch, name, decimal_comma=decimal_comma)
        problem = f"is impossible: it must lie between -{limit} and {limit}."
        batch.reject(np.abs(degrees[name]) > limit, name, problem)
    for name, other in ((col.LATITUDE, col.LONGITUDE), (col.LONGITUDE, col.LATITUDE)):
        lone = np.isnan(degrees[name]) & ~np.isnan(degrees[other])
        batch.reject(lone, name, f"is missing, though the row has a {other}.")
    return degrees


def read_parts(batch: Batch) -> np.ndarray:
    """Return the split column as TRAIN, VALID and TEST."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(read_text(batch, col.SPLIT)))
    found = pc.index_in(words, pa.array(list(_PART_OF)))
    problem = f"is not train, valid or test.{unmap_hint(batch, col.SPLIT)}"
    batch.reject(found.is_null(), col.SPLIT, problem)
    return np.array(list(_PART_OF.values()), dtype=np.int8)[found.fill_null(0).to_numpy()]


def split_list(cell: str, separator: str) -> list[str]:
    """Return the distinct members of a cell that is a JSON list or is joined by `separator`."""
    members = cell.split(separator) if separator else [cell]
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            members = [str(member) for member in json.loads(cell) if member is not None]
    return list(dict.fromkeys(filter(None, map(label, members))))


def label(text: str) -> str:
    """Return the one spelling of a category or a city, however its accents and spaces are typed."""
    return unicodedata.normalize("NFC", " ".join(text.split()))
