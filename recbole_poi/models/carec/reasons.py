"""CARec's reasons: the topic that adds most to a user's topic preference for a place."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data.training import TrainingData
from recbole_poi.text.documents import documents

_WORDS_SHOWN = 4
# A topic is someone's only if its share is this many times an even one.
_LEAST_LIFT = 1.5


def topic_word_counts(data: TrainingData, words: np.ndarray) -> sp.csr_array:
    """Return `[places, words.size]`: how often a place's document has each word of each topic."""
    bags = documents(data)
    return bags.places[:, pd.Index(bags.words).get_indexer(words.ravel())].sorted_indices()


def shared_topics(users: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the `[cases, k]` topics in which user and place stand out most, or -1 for none.

    Args:
        users: `[cases, topics]` shares.
        places: `[cases, k, topics]` shares of each case's places.
    """
    least = _LEAST_LIFT / users.shape[1]
    users, places = (np.where(shares >= least, shares, 0) for shares in (users, places))
    terms = users[:, None] * places
    return np.where(terms.any(axis=2), terms.argmax(axis=2), -1)


def topic_sentences(
    topics: np.ndarray, places: np.ndarray, words: np.ndarray, counts: sp.csr_array
) -> list[list[list[str]]]:
    """Name each shared topic by those of its words that the place's own document uses most."""
    reasons: list[list[list[str]]] = [[[] for _ in row] for row in places]
    shared = topics >= 0
    if not shared.any():
        return reasons
    columns = topics[shared][:, None] * words.shape[1] + np.arange(words.shape[1])
    used = counts[places[shared][:, None], columns].toarray()
    order = np.argsort(-used, axis=1, kind="stable")[:, :_WORDS_SHOWN]
    best = words[topics[shared][:, None], order].tolist()
    cells, lengths = np.argwhere(shared).tolist(), np.count_nonzero(used, axis=1).tolist()
    for (case, position), own, length in zip(cells, best, lengths, strict=True):
        if length:
            sentence = f"You and this place share a topic: {', '.join(own[:length])}."
            reasons[case][position].append(sentence)
    return reasons
