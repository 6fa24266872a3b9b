"""RecBole's LightGCN, with a faster product over the graph."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from recbole.model.general_recommender import lightgcn
from torch.nn.functional import embedding_bag

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.host.traits import PlaceModel

_DEGREE_FLOOR = 1e-7  # RecBole's.


class Graph(torch.nn.Module):
    """A symmetric sparse matrix, kept as each row's neighbours and their weights."""

    neighbours: torch.Tensor
    starts: torch.Tensor
    weights: torch.Tensor

    def __init__(self, matrix: sp.csr_array) -> None:
        super().__init__()
        parts = {"neighbours": matrix.indices, "starts": matrix.indptr[:-1], "weights": matrix.data}
        for name, values in parts.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        """Return `matrix @ vectors`."""
        return _SymmetricProduct.apply(self, vectors)


class _SymmetricProduct(torch.autograd.Function):
    """Its gradient is the same product, where torch would transpose the matrix at every step."""

    @staticmethod
    def forward(ctx: Any, graph: Graph, vectors: torch.Tensor) -> torch.Tensor:
        ctx.graph, table = graph, vectors.detach().contiguous()
        return embedding_bag(
            graph.neighbours, table, graph.starts, mode="sum", per_sample_weights=graph.weights
        )

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, ctx.graph(gradient)


class LightGCN(PlaceModel, lightgcn.LightGCN):
    """The same weights, loss, updates and settings as RecBole's."""

    search_space = read_properties("search/LightGCN")
    serves_new_users = False
    reads_query_time = False

    def get_norm_adj_mat(self) -> Graph:
        """Return the graph of users and places, each edge over the root of its ends' degrees."""
        visited = sp.csr_array(self.interaction_matrix)
        edges = sp.block_array([[None, visited], [visited.T, None]], format="csr")
        scale = sp.diags_array((edges.sum(axis=1) + _DEGREE_FLOOR) ** -0.5)
        return Graph((scale @ edges @ scale).astype(np.float32))

    def forward(self) -> tuple[torch.Tensor, ...]:
        """Return users' and places' vectors: the mean of the tables and of each layer."""
        total = layer = self.get_ego_embeddings()
        for _ in range(self.n_layers):
            layer = self.norm_adj_matrix(layer)
            total = total + layer
        return (total / (self.n_layers + 1)).split([self.n_users, self.n_items])
