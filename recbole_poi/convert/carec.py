"""The release of the CARec paper: counts and sentiment levels for each user and place."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_poi.convert.cells import read_ids, read_levels, read_numbers
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.delimited import read_release
from recbole_poi.convert.source_file import Role, SourceFile
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col
from recbole_poi.data.split import SplitRule, assign_parts
from recbole_poi.errors import DataError

# A count becomes that many rows. The larger release has 542,707.
MAX_ROWS = 10_000_000
_PIECE_ROWS = 65_536
_PAIR = [col.USER, col.PLACE]
_COUNT = "count"
# What follows the user and the place in each file.
_COLUMNS = {
    "checkins_train": (_COUNT,),
    "checkins_test": (_COUNT,),
    "reviews_train": (col.SENTIMENT,),
    "reviews_test": (col.SENTIMENT,),
    "reviews": (col.TEXT,),
    "reviewsscores": ("", col.TEXT),
}
_ROLES = [
    Role(name, rf"{release}_{name}\.txt", release, checkins=_COUNT in columns)
    for release in ("foursquare", "yelp")
    for name, columns in _COLUMNS.items()
]
# An eighth of the 80% for training is a tenth of the whole.
_VALIDATION = SplitRule(valid=0.125, test=0, by_time=False)


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the release's split, and carve validation pairs from its training part."""
    files = sources.files(
        source, _ROLES, "foursquare_checkins_train.txt or yelp_checkins_train.txt"
    )
    frames = {file.role.name: _read_file(file) for file in files}
    parts = []
    for name in ("train", "test"):
        pairs = frames.get(f"checkins_{name}")
        if pairs is None or pairs.empty:
            raise DataError(
                f"{source} has no check-ins in a file *_checkins_{name}.txt. "
                "Keep the release's files together."
            )
        if (levels := frames.get(f"reviews_{name}")) is not None:
            pairs = pairs.merge(levels.groupby(_PAIR, as_index=False).mean(), "left", _PAIR)
        else:
            collector.notes.append(f"No reviews_{name} file of sentiment levels was found.")
        parts.append(pairs)
    users, places = (pd.factorize(parts[0][name])[0] for name in _PAIR)
    parts[0][col.SPLIT] = assign_parts(users, places, None, _VALIDATION)
    parts[1][col.SPLIT] = np.int8(col.TEST)
    collector.notes.append("An eighth of each user's training pairs is set aside for validation.")

    pairs = pd.concat(parts, ignore_index=True)
    counts = pairs.pop(_COUNT)
    if counts.sum() > MAX_ROWS:
        raise DataError(
            f"The counts in {source} add up to more than the limit of {MAX_ROWS:,} rows. "
            "Check that the third column is a count."
        )
    rows = pairs.loc[pairs.index.repeat(counts.astype(np.int64))]
    reviews = frames.get("reviews", frames.get("reviewsscores"))
    if reviews is not None:
        rows = _with_text(rows, reviews, collector)
    table = pa.Table.from_pandas(rows, preserve_index=False)
    for piece in table.to_batches(_PIECE_ROWS):
        collector.add_checked(pa.table(piece))


def _read_file(file: SourceFile) -> pd.DataFrame:
    names = (*_PAIR, *_COLUMNS[file.role.name])
    frames = []
    for batch in read_release(file, names, separator=" ", open_ended=col.TEXT in names):
        columns: dict[str, Any] = batch.columns | {name: read_ids(batch, name) for name in _PAIR}
        if _COUNT in names:
            counts = columns[_COUNT] = read_numbers(batch, _COUNT)
            batch.reject(
                ~(counts >= 1) | (counts % 1 > 0), _COUNT, "is not a whole number above 0."
            )
        if col.SENTIMENT in names:
            columns[col.SENTIMENT] = read_levels(batch)
        frames.append(pa.table(columns).filter(~batch.bad).to_pandas())
    return pd.concat(frames, ignore_index=True)


def _with_text(rows: pd.DataFrame, reviews: pd.DataFrame, collector: Collector) -> pd.DataFrame:
    """Give the nth review of a user and place to their nth row."""
    rows, reviews = (frame.assign(nth=frame.groupby(_PAIR).cumcount()) for frame in (rows, reviews))
    rows = rows.merge(reviews, "left", [*_PAIR, "nth"]).drop(columns="nth")
    if spare := len(reviews) - rows[col.TEXT].count():
        collector.notes.append(f"Reviews left out because no check-in is theirs: {spare:,}.")
    return rows.fillna({col.TEXT: ""})
