"""The Instagram release of the CAPE paper, whose posts are lists of word numbers."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.delimited import Layout, read_delimited, read_release
from recbole_poi.convert.source_file import Batch, Role, SourceFile, require_rows
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError

_PARTS = [Role(name, rf"{name}\.txt", checkins=True) for name in ("train", "validation", "test")]
_WORDS = Role("word_index", r"word_index\.txt")
_PLACES = Role("poi_index", r"poi_index\.txt")
_COLUMNS = (col.USER, col.LATITUDE, col.LONGITUDE, col.TIME, col.PLACE, col.TEXT)
_LAYOUT = Layout("\t", {name: at for at, name in enumerate(_COLUMNS)}, len(_COLUMNS), optional=1)
_DEEPPIM_WIDTH = 7


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the posts with their own split, and spell out their words."""
    posts: list[Batch] = []  # They wait for the word index, which an archive may hold last.
    index: list[Batch] = []
    for file in sources.files(source, [*_PARTS, _WORDS, _PLACES], "train.txt"):
        if file.role == _WORDS:
            index += _read_index(file, "number", "word")
        elif file.role == _PLACES:
            for batch in _read_index(file, col.PLACE, col.NAME):
                collector.add_places(batch)
        else:
            posts += require_rows(file, _read_posts(file))
    found = {file.role for file in sources.opened}
    for role in [*_PARTS, _WORDS]:
        if role not in found:
            raise DataError(f"{source} has no {role.name}.txt. Keep the release's files together.")
    numbers, words = (
        pa.chunked_array([batch.columns[name] for batch in index], pa.string()).combine_chunks()
        for name in ("number", "word")
    )
    for batch in posts:
        part = _PARTS.index(batch.file.role)
        batch.columns[col.TEXT] = _spell(batch, numbers, words)
        batch.columns[col.SPLIT] = pa.repeat(col.PARTS[part], len(batch.lines))
        collector.add_checkins(batch, order=part)
        batch.columns.clear()


def _read_posts(file: SourceFile) -> Iterator[Batch]:
    blocks = file.blocks("utf-8", release=True)
    for first in blocks:
        if first.data.partition(b"\n")[0].strip().count(b"\t") + 1 == _DEEPPIM_WIDTH:
            raise DataError(
                f"{file.label} has seven columns, so it is the DeepPIM release, which has CAPE's "
                "file names but no dates or coordinates. Use CAPE's six-column release, or add a "
                "header line to this one and use `convert table`."
            )
        yield from read_delimited(file, chain([first], blocks), _LAYOUT)


def _read_index(file: SourceFile, number: str, value: str) -> Iterator[Batch]:
    for batch in read_release(file, (number, value), open_ended=True):
        numbered = np.asarray(pc.ascii_is_decimal(batch.columns[number]))
        batch.bad |= ~numbered & (batch.lines == 1)  # A header.
        batch.reject(~numbered, number, "is not a whole number.")
        yield batch


def _spell(batch: Batch, numbers: pa.Array, words: pa.Array) -> pa.Array:
    posts = batch.columns[col.TEXT]
    lists = pc.ascii_split_whitespace(pc.if_else(pc.equal(posts, ""), None, posts))
    found = pc.index_in(lists.flatten(), numbers)
    unknown = np.zeros(len(posts), dtype=bool)
    unknown[pc.list_parent_indices(lists).filter(found.is_null())] = True
    batch.reject(unknown, col.TEXT, "has a number that word_index.txt lacks.")
    return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, words.take(found)), " ")
