"""gensim's online LDA, with its loop over documents compiled."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from gensim.models import LdaModel

from recbole_poi.jit import jit

_EPSILON = np.finfo(np.float32).eps
_SERIES_FROM = 6


class MatrixLda(LdaModel):
    """Takes row numbers of a count matrix as its documents. The results are gensim's own.

    Attributes:
        counts: The `[documents, words]` matrix that row numbers refer to.
    """

    def __init__(self, counts: sp.csr_array, rows: np.ndarray, **options: Any) -> None:
        self.counts = counts
        super().__init__(rows, eval_every=None, **options)

    def inference(
        self, chunk: Sequence[int], collect_sstats: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows' topic counts plus alpha, and the `[topics, words]` expected counts."""
        bags = self.counts[np.asarray(chunk)]
        gamma = self.random_state.gamma(100, 0.01, (len(chunk), self.num_topics)).astype("f4")
        by_word = np.ascontiguousarray(self.expElogbeta.T)
        cells = bags.indptr.astype(np.int64), bags.indices.astype(np.int64), bags.data
        found = _infer(gamma, *cells, by_word, self.alpha, self.iterations, self.gamma_threshold)
        return gamma, found.T * self.expElogbeta


@jit
def _infer(
    gamma: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    by_word: np.ndarray,
    alpha: np.ndarray,
    iterations: int,
    threshold: float,
) -> np.ndarray:
    """Improve each row of `gamma` in place (Hoffman, Blei and Bach, NIPS 2010, Algorithm 2)."""
    found, theta = np.zeros_like(by_word), np.empty_like(alpha)
    for document, own in enumerate(gamma):
        cells = slice(ends[document], ends[document + 1])
        beta = np.ascontiguousarray(by_word[words[cells]].T)
        weights = np.empty(beta.shape[1], dtype=np.float32)
        _weigh(own, beta, counts[cells], theta, weights)
        for _ in range(iterations):
            change = 0.0
            for topic in range(len(own)):
                total, row = np.float32(0), beta[topic]
                for at in range(len(row)):
                    total += weights[at] * row[at]
                new = alpha[topic] + theta[topic] * total
                change, own[topic] = change + abs(new - own[topic]), new
            _weigh(own, beta, counts[cells], theta, weights)
            if change < threshold * len(own):
                break
        for at, word in enumerate(words[cells]):
            for topic in range(len(own)):
                found[word, topic] += weights[at] * theta[topic]
    return found


@jit
def _weigh(
    gamma: np.ndarray, beta: np.ndarray, counts: np.ndarray, theta: np.ndarray, weights: np.ndarray
) -> None:
    """Set `theta` to exp E[log theta], and `weights` to each word's count over its likelihood."""
    of_total = _digamma(gamma.sum())
    weights[:] = _EPSILON
    for topic in range(len(gamma)):
        theta[topic] = math.exp(_digamma(gamma[topic]) - of_total)
        share, row = theta[topic], beta[topic]
        for at in range(len(row)):
            weights[at] += share * row[at]
    for at in range(len(weights)):
        weights[at] = counts[at] / weights[at]


@jit
def _digamma(value: float) -> float:
    """The asymptotic series, after stepping up to where it holds. numba cannot call SciPy's."""
    steps, x = 0.0, value + float(_SERIES_FROM)
    for step in range(_SERIES_FROM):
        steps += 1 / (value + step)
    square = 1 / (x * x)
    return math.log(x) - 0.5 / x - square * (1 / 12 - square * (1 / 120 - square / 252)) - steps
