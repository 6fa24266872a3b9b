"""RecBole's GRU4Rec, learning from every position."""

from recbole.model.sequential_recommender import gru4rec

from recbole_poi.models.causal import EveryPosition


class GRU4Rec(EveryPosition, gru4rec.GRU4Rec):
    """The same network, weights and settings as RecBole's."""
