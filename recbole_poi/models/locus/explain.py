"""Explaining recommendations by ablation: which features does a place's score depend on?"""

from collections.abc import Callable, Mapping
from itertools import islice

import numpy as np
import torch

from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.extractor import CandidateBatch, FeatureExtractor
from recbole_poi.models.locus.features.base import Reason

_MAX_REASONS = 3
_MIN_SCORE_DROP = 0.1  # In log-odds.


def score_drops(
    rank: Callable[[CandidateBatch], torch.Tensor],
    candidates: CandidateBatch,
    extractor: FeatureExtractor,
    is_shown: np.ndarray,
) -> dict[Reason, np.ndarray]:
    """Return, for each kind of reason, how far the candidates' scores fall without its features.

    Features are taken away by giving the shown candidates the mean values of their shortlist.
    """
    names = (name.split(".") for name in extractor.names)
    reasons = [extractor.groups[group].reason_for(column) for group, column in names]
    kinds = list(dict.fromkeys(reasons))

    # The first copy of the batch is left whole, and each other one loses a kind of reason.
    is_lost = np.array([[reason is kind for reason in reasons] for kind in [None, *kinds]])
    fields = {name: np.concatenate([own] * len(is_lost)) for name, own in vars(candidates).items()}
    copies = fields["features"].reshape(len(is_lost), *candidates.features.shape)
    query, slot = is_shown.nonzero()
    means = torch.from_numpy(candidates.features).float().mean(dim=1).half().numpy()
    copies[:, query, slot] = np.where(is_lost[:, None], means[query], copies[0, query, slot])
    scores = rank(CandidateBatch(**fields)).numpy().reshape(len(is_lost), *is_shown.shape)
    return dict(zip(kinds, scores[0] - scores[1:], strict=True))


def sentences(user: UserContext, place: int, drops: Mapping[Reason, float]) -> list[str]:
    """Word the reasons that raised a place's score most."""
    strongest_first = sorted(drops, key=lambda reason: -drops[reason])
    worded = (reason(user, place) for reason in strongest_first if drops[reason] >= _MIN_SCORE_DROP)
    return list(islice(filter(None, worded), _MAX_REASONS))
