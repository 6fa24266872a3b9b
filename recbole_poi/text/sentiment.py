"""How each user felt about each place, on CARec's five levels."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from joblib import Parallel, cpu_count, delayed

from recbole_poi.data.training import TrainingData
from recbole_poi.text.polarity import score_texts

# The paper's cut points suit SentiWordNet. These give its shares of the levels with VADER.
CUT_POINTS = (-0.10, 0.04, 0.18, 0.33)
_TEXTS_PER_JOB = 1000
_BYTES_PER_WORKER = 1_000_000  # Less text than this is scored before a process has started.


@dataclass(frozen=True)
class Sentiment:
    """`[users, places]` levels from 1 to 5, and the column they come from."""

    levels: sp.csr_array
    source: str


def text_scores(texts: pa.Array, *, workers: int | None = None) -> np.ndarray:
    """Score texts from -1 to 1; NaN if blank or not English. Any number of workers agrees."""
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary
    workers = workers or min(cpu_count(), 1 + distinct.nbytes // _BYTES_PER_WORKER)
    starts = range(0, len(distinct), _TEXTS_PER_JOB)
    jobs = (delayed(score_texts)(distinct.slice(at, _TEXTS_PER_JOB).to_pylist()) for at in starts)
    return np.concatenate(Parallel(n_jobs=workers)(jobs))[encoded.indices.to_numpy()]


def row_scores(data: TrainingData) -> np.ndarray:
    """Return `text_scores` of the training rows. Cached."""
    return data.cached("sentiment", None, lambda: {"scores": text_scores(data.text)})["scores"]


def sentiment(data: TrainingData) -> Sentiment | None:
    """Return levels from the first source that has any: ready levels, text, then ratings.

    Several reviews of one place are averaged before they are mapped to a level. Ratings outside
    1 to 5 are rescaled from their own range.
    """
    if data.sentiment is not None and not np.isnan(data.sentiment).all():
        return Sentiment(data.pair_means(data.sentiment), "the sentiment column")
    if data.has_text:
        levels = data.pair_means(row_scores(data))
        levels.data = 1.0 + np.digitize(levels.data, CUT_POINTS)
        if levels.nnz:
            return Sentiment(levels, "text")
    if data.rating is not None and not np.isnan(data.rating).all():
        low, high = min(np.nanmin(data.rating), 1), max(np.nanmax(data.rating), 5)
        return Sentiment(data.pair_means(np.interp(data.rating, (low, high), (1, 5))), "ratings")
    return None
