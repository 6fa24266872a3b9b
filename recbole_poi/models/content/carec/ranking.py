"""Adaptive BPR (section 4.4): its samples and its loss."""

import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import softplus

from recbole_poi.models.content.carec.preference import OverallPreference
from recbole_poi.ops.sampling import draw_unvisited

_TOP_CANDIDATES = 20
_HARD_NEGATIVE_SHARE = 0.7


def abpr_loss(
    user: torch.Tensor,
    places: torch.Tensor,
    *,
    chain_weight: float,
    order_weight: float,
    user_penalty: float,
    place_penalty: float,
) -> torch.Tensor:
    """Return the summed loss whose gradient, with both weights 1, is minus the paper's.

    Args:
        user: `[samples, d]`, P_u.
        places: `[samples, 3, d]`: Q_i, which was visited, then Q_j and Q_k, with j preferred.
        chain_weight: The weight of ranking i above j. The rest of 1 goes to ranking i above k.
        order_weight: The weight of the term that ranks j above k.
        user_penalty: Lambda p.
        place_penalty: Lambda q.
    """
    visited, preferred, other = (places * user[:, None]).sum(dim=2).unbind(dim=1)
    ranking = (
        chain_weight * softplus(preferred - visited)
        + (1 - chain_weight) * softplus(other - visited)
        + order_weight * softplus(other - preferred)
    )
    penalty = user_penalty * user.square().sum() + place_penalty * places.square().sum()
    return ranking.sum() + penalty / 2


def draw_visits(
    visited: sp.csr_array, rng: np.random.Generator, *, uniform_users: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return an epoch's users and visited places: one sample for each training pair."""
    users, places = visited.nonzero()
    if uniform_users:
        chosen = rng.choice(np.unique(users), len(users))
        cells = rng.integers(visited.indptr[chosen], visited.indptr[chosen + 1])
    else:
        cells = rng.permutation(len(users))
    return users[cells].astype(np.int64), places[cells].astype(np.int64)


def draw_ordered(
    visited: sp.csr_array,
    users: np.ndarray,
    rng: np.random.Generator,
    *,
    preference: OverallPreference | None,
    shortlist: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return unvisited j and k for each user, with p(u, j) >= p(u, k); 0 where there is none.

    The paper draws both uniformly, which nearly always compares two places of no interest. With a
    shortlist of the most preferred places, one is drawn from its head, the better ones more often.
    The other is mostly a hard negative from the rest of the shortlist.
    """
    first, second = (draw_unvisited(visited, users, rng) for _ in range(2))
    if shortlist is not None:
        n_top = min(_TOP_CANDIDATES, shortlist.shape[1] // 2)
        top_candidate = shortlist[
            users, ((n_top + 1) ** rng.random(len(users))).astype(np.int64) - 1
        ]
        hard_negative = shortlist[users, rng.integers(n_top, shortlist.shape[1], len(users))]
        first = np.where(top_candidate > 0, top_candidate, first)
        second = np.where(
            (hard_negative > 0) & (rng.random(len(users)) < _HARD_NEGATIVE_SHARE),
            hard_negative,
            second,
        )
    if preference is None:
        return first, second
    swap = preference.of_pairs(users, second) > preference.of_pairs(users, first)
    return np.where(swap, second, first), np.where(swap, first, second)
