"""The Instagram release of the CAPE paper, whose posts are lists of word numbers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.cells import with_numbered_ids
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.kinds.table import split_files
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import Batch, FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError


def _without_header(batch: Batch) -> Batch:
    """Some copies of the index files have a header."""
    numbers = batch.columns[col.PLACE]
    batch.bad |= ~np.asarray(pc.ascii_is_decimal(numbers)) & (batch.lines == 1)
    return with_numbered_ids(batch, col.PLACE)


def _refuse_deeppim(batch: Batch) -> Batch:
    if batch.lines[0] == 1 and "\t" in batch.columns[col.TEXT][0].as_py():
        raise DataError(
            f"{batch.file.label} has seven columns, so it is the DeepPIM release, which has CAPE's "
            "file names but no dates or coordinates. Use CAPE's six-column release, or read this "
            "one with `convert table` and --header=False."
        )
    return batch


# The posts wait for the word index, which an archive may hold last.
_POSTS = FileSpec(
    "posts",
    "",
    "other",
    essential=True,
    cells=(col.USER, col.LATITUDE, col.LONGITUDE, col.TIME, col.PLACE, col.TEXT),
    free_text=True,
    adjust=_refuse_deeppim,
)
_PLACES = FileSpec(
    "poi_index",
    r"poi_index\.txt",
    "places",
    cells=(col.PLACE, col.NAME),
    free_text=True,
    adjust=_without_header,
)
_WORDS = replace(
    _PLACES, name="word_index", pattern=r"word_index\.txt", holds="other", essential=True
)
_FILES = [*split_files(_POSTS, r"{}\.txt"), _PLACES, _WORDS]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the posts with their own split, and spell out their words."""
    others = collect(sources.files(source, _FILES, "train.txt"), collector)
    index = pa.concat_tables(
        pa.table(batch.columns).filter(~batch.bad) for batch in others[_WORDS.name]
    )
    numbers, words = (column.combine_chunks() for column in index.columns)
    for part in col.PARTS:
        for batch in others[part]:
            batch.columns[col.TEXT] = _spell(batch, numbers, words)
            collector.add_checkins(batch)
            batch.columns.clear()


def _spell(batch: Batch, numbers: pa.Array, words: pa.Array) -> pa.Array:
    posts = batch.columns[col.TEXT]
    lists = pc.ascii_split_whitespace(pc.if_else(pc.equal(posts, ""), None, posts))
    found = pc.index_in(lists.flatten(), numbers)
    unknown = np.zeros(len(posts), dtype=bool)
    unknown[pc.list_parent_indices(lists).filter(found.is_null())] = True
    batch.reject(unknown, col.TEXT, "has a number that word_index.txt lacks.")
    return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, words.take(found)), " ")
