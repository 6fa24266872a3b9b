"""How the users and places of updated data relate to those from before."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True)
class Changes:
    """Every array is by the new index. A new user or place has 0 for its old one.

    Attributes:
        old_user: Each user's old index.
        old_place: Each place's old index.
        has_new_rows: Marks the users with check-ins that the earlier model was not fitted on.
        is_redescribed: Marks the places that are new, or have another name, categories or tags.
        lost_visitors: How many of each place's visitors were forgotten.
    """

    old_user: np.ndarray
    old_place: np.ndarray
    has_new_rows: np.ndarray
    is_redescribed: np.ndarray
    lost_visitors: np.ndarray


def carried(table: Any, old_index: np.ndarray) -> Any:
    """Return a dense or sparse table's rows in a new order, with zeros for what is new."""
    is_old = (old_index > 0).astype(table.dtype)
    if sp.issparse(table):
        return sp.csr_array(sp.diags_array(is_old) @ table[old_index])
    return (table[old_index].T * is_old).T.copy()
