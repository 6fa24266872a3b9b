"""The words that tell most about each place (CAPE, Eq. 7)."""

import numpy as np
import scipy.sparse as sp


def top_words(counts: sp.csr_array, *, count: int, min_places: int, weighting: str) -> np.ndarray:
    """Return `[places, count]` columns of `counts`, best first, with -1 where a place has fewer.

    Args:
        counts: `[places, words]`, the term frequencies TF.
        count: How many words to keep for each place.
        min_places: Skip words that fewer places than this have. They cannot link two places.
        weighting: `ratio` is the paper's TF / DF, and `log` is TF x ln(places / DF). Ties go to
            the higher TF, then to the earlier column.
    """
    cells = counts.tocoo()
    spread = np.bincount(cells.col, minlength=counts.shape[1])[cells.col]
    place, word, tf, df = (v[spread >= min_places] for v in (*cells.coords, cells.data, spread))
    weight = tf / df if weighting == "ratio" else tf * np.log(counts.shape[0] / df)
    order = np.lexsort((word, -tf, -weight, place))
    place, word = place[order], word[order]
    rank = np.arange(len(place)) - np.searchsorted(place, place)
    best = np.full((counts.shape[0], count), -1)
    best[place[rank < count], rank[rank < count]] = word[rank < count]
    return best
