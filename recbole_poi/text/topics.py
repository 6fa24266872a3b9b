"""Topics of users and places in one space (CARec, section 4.3)."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.data.cache import Arrays
from recbole_poi.data.training import TrainingData
from recbole_poi.text.documents import documents

_TOPIC_WORD_PRIOR = 0.01
_MAX_WORDS = 20_000
_COMMON_SHARE = 0.3  # A word used by more users than this tells none of them apart.
_MIN_FOR_COMMON = 1000
_DOCUMENTS_PER_UPDATE = 500
_WORDS_PER_TOPIC = 10
_SEED = 0  # Fixed, so that runs with different seeds share the text work.


class TopicSettings(Settings):
    n_topics: int = Field(ge=2, description="LDA's topics.")
    topic_passes: int = Field(ge=1, description="LDA's passes over the user documents.")


@dataclass(frozen=True)
class Topics:
    """Topic shares, each row summing to one. An empty document is uniform.

    Attributes:
        users: `[users, topics]`, the paper's theta.
        places: `[places, topics]`, from each place's document alone.
        words: `[topics, 10]`, each topic's most telling words.
    """

    users: np.ndarray
    places: np.ndarray
    words: np.ndarray


def topics(data: TrainingData, *, n_topics: int, passes: int) -> Topics | None:
    """Fit LDA on the users' documents and infer the places' with the topics fixed. Cached.

    Returns None if no two users share a word.
    """
    if not data.has_text:
        return None
    stored = data.cached("topics", [n_topics, passes], lambda: _fit(data, n_topics, passes))
    return Topics(**stored) if stored else None


def reweight_by_visitors(
    user_topics: np.ndarray, place_topics: np.ndarray, visited: sp.csr_array
) -> np.ndarray:
    """Return the paper's pi: each place's topics, weighted by its visitors' mean topics."""
    acceptance = visited.T @ user_topics
    acceptance[acceptance.sum(axis=1) == 0] = 1
    return _shares(acceptance * place_topics)


def _shares(weights: np.ndarray) -> np.ndarray:
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _fit(data: TrainingData, n_topics: int, passes: int) -> Arrays:
    from recbole_poi.text.lda import MatrixLda

    bags = documents(data)
    writers = np.flatnonzero(np.diff(bags.users.indptr))
    used_by = np.bincount(bags.users.indices, minlength=len(bags.words))
    too_many = _COMMON_SHARE * max(len(writers), _MIN_FOR_COMMON)
    usable = np.flatnonzero((used_by >= 2) & (used_by <= too_many))
    kept = usable[np.argsort(-used_by[usable], kind="stable")[:_MAX_WORDS]]
    if not len(kept):
        return {}
    counts = sp.vstack([bags.users[:, kept], bags.places[:, kept]], format="csr")
    model = MatrixLda(
        counts,
        np.random.default_rng(_SEED).permutation(writers),
        num_topics=n_topics,
        id2word=dict(enumerate(bags.words[kept])),
        chunksize=_DOCUMENTS_PER_UPDATE,
        passes=passes,
        eta=_TOPIC_WORD_PRIOR,
        random_state=_SEED,
    )
    # Inference returns the topic counts plus alpha, so normalising gives the paper's formula.
    inferred, _ = model.inference(range(counts.shape[0]))
    user_topics, place_topics = np.split(inferred, [data.shape[0]])

    word_shares = model.get_topics()
    telling = word_shares * np.log(word_shares / word_shares.mean(axis=0))
    best = np.argsort(-telling, axis=1, kind="stable")[:, :_WORDS_PER_TOPIC]
    words = bags.words[kept][best]
    return {"users": _shares(user_topics), "places": _shares(place_topics), "words": words}
