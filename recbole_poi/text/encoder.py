"""Turning bags of words into vectors by latent semantic analysis: TF-IDF, then a truncated SVD."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data.cache import Arrays
from recbole_poi.ops.indexing import count_matrix, unit_rows

_SIZE = 128
_MAX_WORDS = 30_000
_SEED = 0  # Fixed, so that runs with different seeds share the vectors.


def fit_encoder(counts: sp.csr_array, words: np.ndarray) -> Arrays:
    """Fit an encoder on `[documents, words]` counts, and return it with the documents' `vectors`.

    The encoder is the `words` that several documents have, their `idf`, and the SVD's `basis`.
    """
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and serving does without.

    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    n_kept = min(int(np.count_nonzero(frequency > 1)), _MAX_WORDS)
    kept = np.argsort(-frequency, kind="stable")[:n_kept]
    idf = np.log(counts.shape[0] / frequency[kept]).astype(np.float32)
    basis = np.zeros((n_kept, np.clip(n_kept, 1, _SIZE)), dtype=np.float32)
    if n_kept:
        weights = unit_rows(_tf_idf(counts[:, kept], idf))
        _, _, axes = randomized_svd(weights, _SIZE, n_iter=3, random_state=_SEED)
        basis[:, : len(axes)] = axes.T
    encoder = {"words": words[kept], "idf": idf, "basis": basis.astype(np.float16)}
    return encoder | {"vectors": _project(counts[:, kept], encoder)}


def encode(documents: Sequence[Sequence[str]], encoder: Arrays) -> np.ndarray:
    """Return a unit vector for each list of words, or zeros if the encoder knows none of them."""
    rows = np.repeat(np.arange(len(documents)), list(map(len, documents)))
    columns = pd.Index(encoder["words"]).get_indexer(list(chain.from_iterable(documents)))
    known = columns >= 0
    shape = len(documents), len(encoder["words"])
    return _project(count_matrix(rows[known], columns[known], shape), encoder)


def _tf_idf(counts: sp.csr_array, idf: np.ndarray) -> sp.csr_array:
    return sp.csr_array(counts.log1p().multiply(idf))


def _project(counts: sp.csr_array, encoder: Arrays) -> np.ndarray:
    vectors = _tf_idf(counts, encoder["idf"]) @ encoder["basis"].astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
