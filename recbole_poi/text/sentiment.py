"""How each user feels about each place, on CARec's five levels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from joblib import Parallel, cpu_count, delayed

from recbole_poi.data.training import TrainingData
from recbole_poi.text.polarity import score_texts

# The paper's cut points suit SentiWordNet. These give its shares of the levels with VADER.
CUT_POINTS = (-0.10, 0.04, 0.18, 0.33)
_UNREMARKABLE_SHARE = 0.95
_TEXTS_PER_JOB = 1000
_BYTES_PER_WORKER = 1_000_000  # Less text than this is scored before a process has started.


@dataclass(frozen=True)
class Sentiment:
    """`[users, places]` levels from 1 to 5, and what the user should know of their source."""

    levels: sp.csr_array
    notes: tuple[str, ...]


def text_scores(texts: pa.Array, *, workers: int | None = None) -> np.ndarray:
    """Score texts from -1 to 1, or NaN, as `score_texts` does. Any number of workers agrees."""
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
    """Return each pair's level from the first source that has one: ready levels, text, ratings.

    Several reviews of one place are averaged before they are mapped to a level. Ratings that go
    outside 1 to 5 are rescaled from their own range.
    """
    levels, pairs = sp.csr_array(data.shape), {}
    for source, found in _sources(data):
        added = found - found.multiply(levels > 0)
        levels, pairs[source] = levels + added, added.count_nonzero()
        if levels.nnz == data.visited.nnz:
            break
    if not levels.nnz:
        return None
    shares = [f"{name} ({count / data.visited.nnz:.1%})" for name, count in pairs.items() if count]
    usual = pairs.get("text", 0) >= _UNREMARKABLE_SHARE * data.visited.nnz
    note = f"Sentiment of the training pairs comes from {' and '.join(shares)}."
    return Sentiment(levels, () if usual else (note,))


def _sources(data: TrainingData) -> Iterator[tuple[str, sp.csr_array]]:
    if data.sentiment is not None:
        yield "the sentiment column", data.pair_means(data.sentiment)
    if data.has_text:
        levels = data.pair_means(row_scores(data))
        levels.data = 1.0 + np.digitize(levels.data, CUT_POINTS)
        yield "text", levels
    if (ratings := data.known_rating) is not None:
        low, high = data.rating_scale
        ratings = 3 + 4 * (ratings - (low + high) / 2) / (high - low or 1)
        yield "ratings", data.pair_means(ratings)
