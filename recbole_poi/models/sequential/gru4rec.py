"""RecBole's GRU4Rec, learning from every position."""

from recbole.model.sequential_recommender import gru4rec

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.models.causal import AllPositionsMixin


class GRU4Rec(AllPositionsMixin, gru4rec.GRU4Rec):
    """The same network, weights and settings as RecBole's."""

    search_space = read_properties("search/GRU4Rec")
    serves_new_users = True
    reads_query_time = False
