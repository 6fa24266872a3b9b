"""Recommendations as JSON, as CSV, and as rows for a terminal."""

import json
import math
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from recbole_poi.data import columns as col
from recbole_poi.reports.tables import to_csv

_LIST_SEPARATOR = "|"
_FACTS = pa.struct({"kind": "string", "place": "string", "figure": "double", "words": "string"})
_LIST_TYPES = {
    col.CATEGORIES: pa.list_(pa.string()),
    "reasons": pa.list_(pa.string()),
    "reason_data": pa.list_(_FACTS),
}


def write_json(tables: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write one list of objects, one to a line, with null for a missing number."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    separator = "\n"
    stream.write("[")
    for table in tables:
        columns = [table[name].astype(object).where(table[name].notna(), None) for name in table]
        names = list(table)
        for row in zip(*(column.tolist() for column in columns), strict=True):
            stream.write(separator + encode(dict(zip(names, row, strict=True))))
            separator = ",\n"
    stream.write("\n]\n")


def write_parquet(tables: Iterable[pd.DataFrame], file: Path) -> None:
    """Write the tables as the row groups of one file."""
    with ExitStack() as stack:
        writer = None
        for table in tables:
            if writer is None:
                fields = pa.Schema.from_pandas(table, preserve_index=False)
                schema = pa.schema({f.name: _LIST_TYPES.get(f.name, f.type) for f in fields})
                writer = stack.enter_context(pq.ParquetWriter(file, schema))
            writer.write_table(pa.Table.from_pandas(table, writer.schema, preserve_index=False))


def write_csv(tables: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    for number, table in enumerate(tables):
        lists = {
            name: table[name].map(_LIST_SEPARATOR.join) for name in (col.CATEGORIES, "reasons")
        }
        cells = table.assign(**lists).drop(columns="reason_data")
        stream.write(to_csv(cells, header=number == 0))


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
    for name in table.columns[table.columns.get_loc("source") + 1 : -1]:  # The places' own ones.
        columns[name] = table[name].astype("str").fillna("").str.removesuffix(".0").tolist()
    return {title: cells for title, cells in columns.items() if any(cells)}
