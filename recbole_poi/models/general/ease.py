"""EASE (Steck, WWW 2019), scored from a history."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import Histories
from recbole_poi.errors import SettingsError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm, require_square_table

_FEW_USERS_PER_PLACE = 0.7
_MIN_PENALTY_FOR_WOODBURY = 1.0  # Below it, the subtraction loses too many digits.


def inverse_gram(visited: sp.csr_array, penalty: float) -> np.ndarray:
    """Return the inverse of `visited.T @ visited + penalty * I`."""
    n_users, n_places = visited.shape
    if n_users > _FEW_USERS_PER_PLACE * n_places or penalty < _MIN_PENALTY_FOR_WOODBURY:
        return _by_cholesky(visited, penalty)
    # Woodbury's identity needs only the smaller inverse, over users.
    visitors = visited.T.tocsr()
    inverse = visitors @ np.ascontiguousarray((visitors @ _by_cholesky(visitors, penalty)).T)
    inverse /= -penalty
    inverse[np.diag_indices(n_places)] += 1 / penalty
    return inverse


def _by_cholesky(visited: sp.csr_array, penalty: float) -> np.ndarray:
    gram = torch.from_numpy((visited.T @ visited).toarray(order="F"))
    gram.diagonal().add_(penalty)
    try:
        torch.linalg.cholesky(gram, out=gram)
    except torch.linalg.LinAlgError:
        raise SettingsError(
            f"A reg_weight of {penalty} is too small to solve for. Raise it."
        ) from None
    return torch.cholesky_inverse(gram, out=gram).numpy().T  # Symmetric: this is C order.


class EASESettings(Settings):
    reg_weight: float = Field(gt=0, description="The L2 penalty.")


class EASE(ClosedForm):
    """The scores of RecBole's EASE, for any history. It holds a places x places table."""

    settings_class = EASESettings
    default_settings = read_properties("model/EASE")
    search_space = read_properties("search/EASE")
    serves_new_users = True
    can_update = True
    reads_query_time = False
    reads_history = True
    other_parameter_name = ("weights",)

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        require_square_table("EASE", self.n_items, copies=2)
        self.penalty = config.reg_weight
        self.weights = np.zeros((0, 0), dtype=np.float32)

    def prepare(self, dataset: PlaceDataset) -> None:
        """Regress each place on all the others."""
        self.weights = inverse_gram(dataset.training.visited, self.penalty)
        self.weights /= -self.weights.diagonal()
        np.fill_diagonal(self.weights, 0)

    def score(self, histories: Histories) -> np.ndarray:
        """Sum the weights of the distinct places visited."""
        return histories.visited(self.n_items) @ self.weights
