"""The split files of CAPRI and of Liu et al. (VLDB 2017): a count for each user and place."""

from pathlib import Path

import numpy as np

from recbole_poi.convert.cells import read_counts
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.kinds.table import split_files
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import Batch, FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col


def _row_per_visit(batch: Batch) -> Batch:
    counts = read_counts(batch, "count")
    del batch.columns["count"]
    return batch.take(np.repeat(np.arange(len(counts)), counts))


_WHOLE = FileSpec(
    "check-in",
    "",
    release="whole",
    any_name=True,
    cells=(col.USER, col.PLACE, "count"),
    adjust=_row_per_visit,
)
_FILES = [
    *split_files(_WHOLE, r"(.*_)?{}\.txt"),
    _WHOLE,
    FileSpec(
        "poiCoos", r".*poi_?coos\.txt", "places", cells=(col.PLACE, col.LATITUDE, col.LONGITUDE)
    ),
    FileSpec(
        "poiCategories", r".*poi_?categories\.txt", "places", cells=(col.PLACE, col.CATEGORIES)
    ),
]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the parts, with the places' positions and categories."""
    collect(sources.files(source, _FILES, "train.txt, tune.txt or test.txt"), collector)
