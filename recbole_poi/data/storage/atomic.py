"""RecBole's atomic files: tab-separated, with `name:type` headers and no quoting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recbole_poi.data import columns as col
from recbole_poi.data.storage.escaping import escape, unescape
from recbole_poi.data.tables import own_columns
from recbole_poi.errors import DataError

CHECKIN_TYPES = {
    col.USER: "token",
    col.PLACE: "token",
    col.TIME: "float",
    col.UTC_OFFSET: "float",
    col.RATING: "float",
    col.SENTIMENT: "float",
    col.SPLIT: "token",
    col.TRAJECTORY: "token",
}
PLACE_TYPES = {
    col.PLACE: "token",
    col.NAME: "token",
    col.CATEGORIES: "token_seq",
    col.TAGS: "token_seq",
    col.LATITUDE: "float",
    col.LONGITUDE: "float",
    col.PRIVATE: "float",
}
# The names that RecBole's own converters give to our optional columns.
RECBOLE_NAMES = {
    col.UTC_OFFSET: ("timezone_offset",),
    col.NAME: ("item_name",),
    col.CATEGORIES: ("venue_category_name", "class"),
}
_REQUIRED = (col.USER, col.PLACE, col.HEAD, col.RELATION, col.TAIL, col.ENTITY)
_BLOCK_BYTES = 16 << 20


@dataclass(frozen=True)
class FileSettings:
    """RecBole's settings that say how to read a folder of atomic files.

    Attributes:
        fields: The files' name for a column, where it is not ours. None leaves the column out.
        separator: What stands between the fields of a row.
        list_separator: What stands between the tokens of a list.
        load_col: For each file's suffix, the fields to load, or `*`. None loads all that we know.
    """

    fields: Mapping[str, str | None] = field(default_factory=dict)
    separator: str = "\t"
    list_separator: str = " "
    load_col: Mapping[str, Any] | None = None

    def loads(self, suffix: str) -> bool:
        """Return whether the file with this suffix is to be read."""
        return self.load_col is None or suffix in self.load_col

    def listed(self, suffix: str, in_file: Iterable[str]) -> list[str] | None:
        """Return the fields that `load_col` names for a file, or None if there is no `load_col`."""
        if self.load_col is None:
            return None
        names = self.load_col.get(suffix, [])
        return list(in_file if names == "*" else names)


def write_atomic(path: Path, frame: pd.DataFrame, types: Mapping[str, str]) -> None:
    """Write the columns that `types` names, and the user's own as tokens or floats."""
    own = {
        name: "float" if frame[name].dtype.kind in "fiub" else "token"
        for name in own_columns(frame)
    }
    types = {**types, **own}
    names = [name for name in types if name in frame]
    table = pa.table({name: _encode(frame[name], types[name]) for name in names})
    options = csv.WriteOptions(
        include_header=False, delimiter="\t", quoting_style="none", batch_size=16_384
    )
    with path.open("wb") as file:
        file.write("\t".join(f"{name}:{types[name]}" for name in names).encode() + b"\n")
        csv.write_csv(table, file, options)


def _encode(column: pd.Series, kind: str) -> pa.Array:
    if kind == "float":
        return pa.array(column.astype(float) if column.dtype == bool else column, from_pandas=True)
    if kind == "token_seq":
        lists = pa.array(column, pa.list_(pa.string()))
        members = escape(lists.flatten(), spaces=True)
        return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, members), " ")
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(column)
    plain = pa.chunked_array(pa.array(values)).cast(pa.string()).combine_chunks()
    tokens = escape(plain)
    if column.name not in (col.USER, col.PLACE):
        tokens = pc.if_else(pc.equal(plain, ""), "", tokens)
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), tokens)


def read_atomic(
    path: Path, types: Mapping[str, str], settings: FileSettings, *, escaped: bool
) -> pd.DataFrame:
    """Return the columns of `types` that a file has, and its further ones. Tokens are categories.

    Args:
        path: The file.
        types: Our columns and their atomic types.
        settings: How to read it. Further columns are those that `load_col` names.
        escaped: Whether the file is ours, so that its tokens are to be unescaped, and all its
            columns read.
    """
    try:
        with path.open(encoding="utf-8-sig") as file:
            header = file.readline().rstrip("\n").split(settings.separator)
        headings = _find_headings(path, header, types, settings.fields)
        further = _further_headings(path, header, headings, settings, escaped=escaped)
        headings = further if settings.load_col is not None and not escaped else headings | further
        types = {
            name: types.get(name, "float" if heading.endswith(":float") else "token")
            for name, heading in headings.items()
        }
        arrow_types = {
            heading: pa.float64() if types[name] == "float" else pa.string()
            for name, heading in headings.items()
        }
        table = csv.read_csv(
            path,
            csv.ReadOptions(block_size=_BLOCK_BYTES),
            csv.ParseOptions(delimiter=settings.separator, quote_char=False),
            csv.ConvertOptions(column_types=arrow_types, include_columns=list(arrow_types)),
        )
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise DataError(
            f"{path} is not a readable atomic file (UTF-8, split by field_separator): {error}. "
            "Repair it, or convert the source again."
        ) from None
    return pd.DataFrame(
        {
            name: _decode(table[heading], types[name], heading, settings, escaped=escaped)
            for name, heading in headings.items()
        }
    )


def _find_headings(
    path: Path, header: list[str], types: Mapping[str, str], fields: Mapping[str, str | None]
) -> dict[str, str]:
    in_file = {heading.rpartition(":")[0]: heading for heading in header if ":" in heading}
    if not in_file or (len(header) == 1 and header[0].count(":") > 1):
        raise DataError(
            f"{path} does not start with a tab-separated header such as user_id:token. "
            "Set field_separator, or make a data set from it with `recbole-poi convert table`."
        )
    headings = {}
    for name in types:
        given = fields.get(name, name)
        if given is None:
            continue
        if given in in_file:
            headings[name] = in_file[given]
        elif name in fields or name in _REQUIRED:
            raise DataError(
                f"{path} has no field {given!r}. Its fields are: {', '.join(in_file)}. Name the "
                "right one with USER_ID_FIELD, ITEM_ID_FIELD, TIME_FIELD or RATING_FIELD."
            )
        elif others := [other for other in RECBOLE_NAMES.get(name, ()) if other in in_file]:
            headings[name] = in_file[others[0]]
    return headings


def _further_headings(
    path: Path, header: list[str], known: dict[str, str], settings: FileSettings, *, escaped: bool
) -> dict[str, str]:
    """Return every heading of our own file, and else those that `load_col` names, by our names."""
    in_file = {heading.rpartition(":")[0]: heading for heading in header}
    listed = settings.listed(path.suffix[1:], in_file) or []
    if absent := [name for name in listed if name not in in_file]:
        raise DataError(
            f"load_col names {absent[0]}, but the fields of {path} are: {', '.join(in_file)}."
        )
    our_names = {heading: name for name, heading in known.items()}
    found = {name: heading for name, heading in known.items() if name in _REQUIRED}
    for name in in_file if escaped else listed:
        heading = in_file[name]
        if heading in our_names:
            found[our_names[heading]] = heading
        elif name not in col.STANDARD:
            found[name + col.LIST_ENDING if heading.endswith("_seq") else name] = heading
    return found


def _decode(
    column: pa.ChunkedArray, kind: str, heading: str, settings: FileSettings, *, escaped: bool
) -> np.ndarray | pd.Series:
    if kind == "float":
        return column.to_numpy()
    encoded = column.dictionary_encode().combine_chunks()
    codes, values = encoded.indices.to_numpy(), encoded.dictionary
    if kind == "token":
        if heading.endswith("_seq"):
            values = pc.replace_substring(values, settings.list_separator, " ")
        # Escaping is one to one, but a row added by hand may spell an id the other way.
        distinct = (unescape(values) if escaped else values).dictionary_encode()
        codes = distinct.indices.to_numpy()[codes]
        return pd.Series(pd.Categorical.from_codes(codes, distinct.dictionary.to_pandas()))
    lists = pc.split_pattern(values, settings.list_separator if heading.endswith("_seq") else "\n")
    present = pc.not_equal(lists.flatten(), "")
    members = lists.flatten().filter(present)
    offsets = np.append(0, np.cumsum(present.to_numpy(zero_copy_only=False)))[lists.offsets]
    lists = pa.LargeListArray.from_arrays(offsets, unescape(members) if escaped else members)
    return pd.Series(lists.take(codes).to_pylist(), dtype=object)
