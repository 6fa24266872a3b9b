"""Word counts of each training text, each user and each place."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from recbole_poi.data.cache import Arrays
from recbole_poi.data.training import TrainingData
from recbole_poi.ops.indexing import count_matrix
from recbole_poi.text.tokens import tokenize

_TEXTS_PER_BLOCK = 40_000


@dataclass(frozen=True)
class Documents:
    """Bags of words over one vocabulary, from the training rows and the catalogue.

    Attributes:
        words: The vocabulary, sorted.
        rows: `[training rows, words]` counts of each check-in's text.
        descriptions: `[places, words]` counts of each place's name, categories and tags.
        users: `[users, words]` counts of all that each user wrote.
        places: `[places, words]` counts of each place's description and training texts.
    """

    words: np.ndarray
    rows: sp.csr_array
    descriptions: sp.csr_array
    users: sp.csr_array
    places: sp.csr_array


def documents(data: TrainingData) -> Documents:
    """Count the words of the training texts and the places' descriptions. Cached."""

    def compute() -> Arrays:
        blank = pa.repeat(pa.scalar("", pa.large_string()), len(data.visits))
        described = pa.array(data.places.descriptions, pa.large_string())
        texts = pa.chunked_array([blank if data.text is None else data.text, described])
        words, counts = count_words(texts)
        return {"words": words, "data": counts.data, "at": counts.indices, "ends": counts.indptr}

    stored = data.cached("words", None, compute)
    n_rows, (n_users, n_places) = len(data.visits), data.shape
    shape = n_rows + n_places, len(stored["words"])
    counts = sp.csr_array((stored["data"], stored["at"], stored["ends"]), shape=shape)
    rows, described, each_row = counts[:n_rows], counts[n_rows:], np.arange(n_rows)
    by_user = count_matrix(data.visits.user, each_row, (n_users, n_rows)) @ rows
    by_place = count_matrix(data.visits.place, each_row, (n_places, n_rows)) @ rows
    return Documents(stored["words"], rows, described, by_user, by_place + described)


def count_words(texts: pa.ChunkedArray) -> tuple[np.ndarray, sp.csr_array]:
    """Return the sorted vocabulary and the `[texts, words]` counts.

    Arrow cuts the texts at white space, so Python tokenises each distinct piece only once.
    """
    vocabulary: dict[str, int] = {}
    known: dict[str, list[int]] = {}
    blocks = []
    for start in range(0, len(texts), _TEXTS_PER_BLOCK):
        pieces = pc.utf8_split_whitespace(texts.slice(start, _TEXTS_PER_BLOCK).combine_chunks())
        encoded = pieces.flatten().dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        for piece in distinct:
            if piece not in known:
                known[piece] = [vocabulary.setdefault(w, len(vocabulary)) for w in tokenize(piece)]
        lengths = [len(known[piece]) for piece in distinct]
        flat = np.array([word for piece in distinct for word in known[piece]], dtype=np.int32)
        words_in_piece = _ones(flat, np.cumsum([0, *lengths]), len(vocabulary))
        pieces_in_text = _ones(encoded.indices.to_numpy(), pieces.offsets.to_numpy(), len(distinct))
        blocks.append(pieces_in_text @ words_in_piece)

    words = np.array(list(vocabulary), dtype=str)
    order = np.argsort(words)
    position = np.argsort(order).astype(np.int32)
    for block in blocks:
        block.resize((block.shape[0], len(words)))
        block.indices = position[block.indices]
    return words[order], sp.vstack(blocks, format="csr")


def _ones(columns: np.ndarray, ends: np.ndarray, width: int) -> sp.csr_array:
    ones = np.ones(len(columns), dtype=np.float32)
    return sp.csr_array((ones, columns, ends.astype(np.int32)), shape=(len(ends) - 1, width))
