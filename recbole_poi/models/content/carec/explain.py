"""CARec's reasons: the topic that adds most to a user's topic preference for a place."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.data.training import TrainingData
from recbole_poi.host.reasons import Sentence
from recbole_poi.ops.indexing import count_matrix
from recbole_poi.text.documents import documents

_WORDS_SHOWN = 4
# A topic is someone's only if its share is this many times an even one.
_MIN_LIFT = 1.5


def topic_word_counts(data: TrainingData, words: np.ndarray) -> sp.csr_array:
    """Return `[places, words.size]`: how many people used each word of each topic for a place.

    A word of the place's own name, categories or tags counts as used by all its visitors.
    """
    bags, visits = documents(data), data.visits
    columns = pd.Index(bags.words).get_indexer(words.ravel())
    pairs, pair_of_row = np.unique(visits.place * data.shape[0] + visits.user, return_inverse=True)
    rows_of_pair = count_matrix(pair_of_row, np.arange(len(visits)), (len(pairs), len(visits)))
    used_by_pair = (rows_of_pair @ bags.rows[:, columns]).sign()
    shape = len(data.places), len(pairs)
    pairs_of_place = count_matrix(pairs // data.shape[0], np.arange(len(pairs)), shape)
    described = bags.descriptions[:, columns].sign() * pairs_of_place.sum(axis=1)[:, None]
    return sp.csr_array((pairs_of_place @ used_by_pair).maximum(described)).sorted_indices()


def shared_topics(users: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the `[cases, k]` topics in which user and place stand out most, or -1 for none.

    Args:
        users: `[cases, topics]` shares.
        places: `[cases, k, topics]` shares of each case's places.
    """
    least = _MIN_LIFT / users.shape[1]
    users, places = (np.where(shares >= least, shares, 0) for shares in (users, places))
    terms = users[:, None] * places
    return np.where(terms.any(axis=2), terms.argmax(axis=2), -1)


def topic_sentences(
    topics: np.ndarray,
    places: np.ndarray,
    words: np.ndarray,
    counts: sp.csr_array,
    min_counts: np.ndarray,
) -> list[list[list[str]]]:
    """Name each shared topic by those of its words that most people used for the place.

    Args:
        topics: `[cases, k]` shared topics, -1 for none.
        places: `[cases, k]` recommended places.
        words: `[topics, n]`, each topic's words.
        counts: What `topic_word_counts` returned.
        min_counts: `[cases, k]`. A word with a lower count is not shown.
    """
    reasons: list[list[list[str]]] = [[[] for _ in row] for row in places]
    shared = topics >= 0
    if not shared.any():
        return reasons
    columns = topics[shared][:, None] * words.shape[1] + np.arange(words.shape[1])
    used = counts[places[shared][:, None], columns].toarray()
    used[used < min_counts[shared][:, None]] = 0
    order = np.argsort(-used, axis=1, kind="stable")[:, :_WORDS_SHOWN]
    best = words[topics[shared][:, None], order].tolist()
    cells, lengths = np.argwhere(shared).tolist(), np.count_nonzero(used, axis=1).tolist()
    for (case, position), own, length in zip(cells, best, lengths, strict=True):
        if length:
            topic = ", ".join(own[:length])
            text = f"You and this place share a topic: {topic}."
            reasons[case][position].append(Sentence(text, "shared_topic", words=topic))
    return reasons
