"""RecBole's SASRec, learning from every position."""

from typing import Any

from recbole.model.sequential_recommender import sasrec
from torch import nn

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.causal import AllPositionsMixin


class SASRec(AllPositionsMixin, sasrec.SASRec):
    """The same network, weights and settings as RecBole's."""

    search_space = read_properties("search/SASRec")
    serves_new_users = True
    reads_query_time = False

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        # RecBole's GELU is the same function, in five passes over memory.
        if config.hidden_act == "gelu":
            for layer in self.trm_encoder.layer:
                layer.feed_forward.intermediate_act_fn = nn.functional.gelu
