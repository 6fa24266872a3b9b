"""The words that reviewers use for each place, which a run folder keeps in place of the texts."""

import numpy as np
import pandas as pd

from recbole_poi.data.columns import PLACE
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.training import TrainingData
from recbole_poi.ops.indexing import count_matrix
from recbole_poi.text.documents import documents

_MIN_SHARE = 0.05  # Of a place's writers. Otherwise a famous place would match every word.


def review_words(data: TrainingData) -> pd.DataFrame | None:
    """Return a row of `item_id` and `word` for each word that enough people used of a place."""
    if not data.has_text:
        return None
    bags, visits, (n_users, n_places) = documents(data), data.visits, data.shape
    pairs, pair_of_row = np.unique(visits.place * n_users + visits.user, return_inverse=True)
    rows_of_pair = count_matrix(pair_of_row, np.arange(len(visits)), (len(pairs), len(visits)))
    pairs_of_place = count_matrix(pairs // n_users, np.arange(len(pairs)), (n_places, len(pairs)))
    people = (pairs_of_place @ (rows_of_pair @ bags.rows).sign()).tocoo()
    kept = people.data >= np.maximum(MIN_PEOPLE, _MIN_SHARE * data.count_writers())[people.row]
    ids = np.array(data.places.ids, dtype=object)
    return pd.DataFrame({PLACE: ids[people.row[kept]], "word": bags.words[people.col[kept]]})
