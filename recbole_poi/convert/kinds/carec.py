"""The release of the CARec paper: counts and sentiment levels for each user and place."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_poi.convert.cells import read_columns, read_counts, read_ids
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import Batch, FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col
from recbole_poi.data.split import SplitRule, assign_parts

_PAIR = [col.USER, col.PLACE]
_COUNT = "count"
_ROWS_PER_BATCH = 1 << 16
# What follows the user and the place in each file.
_CELLS = {
    "checkins_train": (_COUNT,),
    "checkins_test": (_COUNT,),
    "reviews_train": (col.SENTIMENT,),
    "reviews_test": (col.SENTIMENT,),
    "reviews": (col.TEXT,),
    "reviewsscores": ("", col.TEXT),
}
_FILES = [
    FileSpec(
        name,
        rf"{release}_{name}\.txt",
        "other",
        release=release,
        essential=_COUNT in cells,
        cells=(*_PAIR, *cells),
        separator=" ",
        free_text=col.TEXT in cells,
    )
    for release in ("foursquare", "yelp")
    for name, cells in _CELLS.items()
]
# An eighth of the 80% for training is a tenth of the whole.
_VALIDATION = SplitRule(valid=0.125, test=0, by_time=False)


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the release's split, and carve validation pairs from its training part."""
    expected = "foursquare_checkins_train.txt or yelp_checkins_train.txt"
    others = collect(sources.files(source, _FILES, expected), collector)
    sources.missing = [name for name in sources.missing if "_" in name]  # Text is seldom there.
    frames = {name: pd.concat(map(_to_frame, batches)) for name, batches in others.items()}
    parts = []
    for name in ("train", "test"):
        pairs = frames[f"checkins_{name}"]
        if (levels := frames.get(f"reviews_{name}")) is not None:
            pairs = pairs.merge(levels.groupby(_PAIR, as_index=False).mean(), "left", _PAIR)
        parts.append(pairs)
    users, places = (pd.factorize(parts[0][name])[0] for name in _PAIR)
    parts[0][col.SPLIT] = np.take(col.PARTS, assign_parts(users, places, None, _VALIDATION))
    parts[1][col.SPLIT] = "test"
    collector.notes.append("An eighth of each user's training pairs is set aside for validation.")

    pairs = pd.concat(parts, ignore_index=True)
    counts = pairs.pop(_COUNT)
    rows = pairs.loc[pairs.index.repeat(counts)]
    if (reviews := frames.get("reviews", frames.get("reviewsscores"))) is not None:
        rows = _with_text(rows, reviews, collector)
    for piece in pa.Table.from_pandas(rows, preserve_index=False).to_batches(_ROWS_PER_BATCH):
        columns = dict(zip(piece.column_names, piece.columns, strict=True))
        collector.add_checkins(Batch(sources.opened[0], np.zeros(len(piece)), columns))


def _to_frame(batch: Batch) -> pd.DataFrame:
    counts = {_COUNT: read_counts(batch, _COUNT)} if _COUNT in batch.columns else {}
    ids = {name: read_ids(batch, name) for name in _PAIR}
    return pa.table(ids | read_columns(batch) | counts).filter(~batch.bad).to_pandas()


def _with_text(rows: pd.DataFrame, reviews: pd.DataFrame, collector: Collector) -> pd.DataFrame:
    """Give the nth review of a user and place to their nth row."""
    rows, reviews = (frame.assign(nth=frame.groupby(_PAIR).cumcount()) for frame in (rows, reviews))
    rows = rows.merge(reviews, "left", [*_PAIR, "nth"]).drop(columns="nth")
    if spare := len(reviews) - rows[col.TEXT].count():
        collector.notes.append(f"Reviews left out because no check-in is theirs: {spare:,}.")
    return rows
