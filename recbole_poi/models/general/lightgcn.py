"""RecBole's LightGCN, with a faster product over the graph."""

import scipy.sparse as sp
import torch
from recbole.model.general_recommender import lightgcn

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.host.traits import PlaceModel
from recbole_poi.ops.sparse import SparseMatrix

_DEGREE_FLOOR = 1e-7  # RecBole's.


class LightGCN(PlaceModel, lightgcn.LightGCN):
    """The same weights, loss, updates and settings as RecBole's."""

    search_space = read_properties("search/LightGCN")
    serves_new_users = False
    reads_query_time = False

    def get_norm_adj_mat(self) -> SparseMatrix:
        """Return the graph of users and places, each edge over the root of its ends' degrees."""
        visited = sp.csr_array(self.interaction_matrix)
        edges = sp.block_array([[None, visited], [visited.T, None]], format="csr")
        scale = sp.diags_array((edges.sum(axis=1) + _DEGREE_FLOOR) ** -0.5)
        return SparseMatrix(scale @ edges @ scale)

    def forward(self) -> tuple[torch.Tensor, ...]:
        """Return users' and places' vectors: the mean of the tables and of each layer."""
        total = layer = self.get_ego_embeddings()
        for _ in range(self.n_layers):
            layer = self.norm_adj_matrix(layer)
            total = total + layer
        return (total / (self.n_layers + 1)).split([self.n_users, self.n_items])
