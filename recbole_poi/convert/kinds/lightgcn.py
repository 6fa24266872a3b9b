"""The split files of LightGCN and NGCF: on each line a user, and then their places."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from recbole_poi.convert.cells import with_numbered_ids
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.kinds.table import split_files
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import Batch, FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col


def _row_per_place(batch: Batch) -> Batch:
    batch = with_numbered_ids(batch, col.USER)
    batch = batch.take(np.flatnonzero(pc.not_equal(batch.columns[col.PLACE], "")))
    lists = pc.ascii_split_whitespace(batch.columns.pop(col.PLACE))
    batch = batch.take(pc.list_parent_indices(lists).to_numpy())
    batch.columns[col.PLACE] = lists.flatten()
    return batch


_WHOLE = FileSpec(
    "check-in",
    "",
    release="whole",
    any_name=True,
    cells=(col.USER, col.PLACE),
    separator=" ",
    free_text=True,
    adjust=_row_per_place,
)
_FILES = [*split_files(_WHOLE, r"{}\.txt"), _WHOLE]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the parts."""
    collect(sources.files(source, _FILES, "train.txt or test.txt"), collector)
