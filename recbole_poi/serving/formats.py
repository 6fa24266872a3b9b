"""Recommendations as JSON, as CSV, and as rows for a terminal."""

import json
import math
from typing import TextIO

import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.reports.tables import to_csv

_LIST_SEPARATOR = "|"
_ROWS_AT_ONCE = 50_000


def write_json(table: pd.DataFrame, stream: TextIO) -> None:
    """Write a list of objects, one to a line, with null for a missing number."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    stream.write("[")
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table[start : start + _ROWS_AT_ONCE]
        columns = [part[name].astype(object).where(part[name].notna(), None) for name in part]
        names, rows = list(part), zip(*(column.tolist() for column in columns), strict=True)
        lines = (encode(dict(zip(names, row, strict=True))) for row in rows)
        stream.write((",\n" if start else "\n") + ",\n".join(lines))
    stream.write("\n]\n")


def write_csv(table: pd.DataFrame, stream: TextIO) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    lists = {name: table[name].map(_LIST_SEPARATOR.join) for name in (col.CATEGORIES, "reasons")}
    stream.write(to_csv(table.assign(**lists)))


def readable_columns(table: pd.DataFrame) -> dict[str, list[str]]:
    """Return the columns worth a person's reading, as text. Empty ones are left out."""
    columns = {
        "user": list(table.get(col.USER, [])),
        "rank": [str(rank) for rank in table["rank"]],
        "id": list(table[col.PLACE]),
        "name": list(table[col.NAME]),
        "categories": [", ".join(own) for own in table[col.CATEGORIES]],
        "km": ["" if math.isnan(km) else f"{km:,.2f}" for km in table["distance_km"]],
        "score": [f"{score:.5g}" for score in table["score"]],
        "reasons": [" ".join(own) for own in table["reasons"]],
    }
    for name in table.columns[table.columns.get_loc("source") + 1 :]:  # The places' own columns.
        columns[name] = table[name].astype("str").fillna("").str.removesuffix(".0").tolist()
    return {title: cells for title, cells in columns.items() if any(cells)}
