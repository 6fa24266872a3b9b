"""RecBole's SASRec, learning from every position."""

from recbole.model.sequential_recommender import sasrec

from recbole_poi.models.causal import EveryPosition


class SASRec(EveryPosition, sasrec.SASRec):
    """The same network, weights and settings as RecBole's."""
