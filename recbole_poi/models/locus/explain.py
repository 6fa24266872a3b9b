"""Explaining recommendations by ablation: which features does a place's score depend on?"""

from collections.abc import Callable, Mapping
from dataclasses import replace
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
    scores = rank(candidates)
    features = candidates.features.astype(np.float32)
    means = features.mean(axis=1, keepdims=True)
    drops = {}
    for reason in dict.fromkeys(reasons):
        is_ablated = is_shown[:, :, None] & np.array([other is reason for other in reasons])
        ablated = replace(candidates, features=np.where(is_ablated, means, features))
        drops[reason] = (scores - rank(ablated)).numpy()
    return drops


def sentences(user: UserContext, place: int, drops: Mapping[Reason, float]) -> list[str]:
    """Word the reasons that raised a place's score most."""
    strongest_first = sorted(drops, key=lambda reason: -drops[reason])
    worded = (reason(user, place) for reason in strongest_first if drops[reason] >= _MIN_SCORE_DROP)
    return list(islice(filter(None, worded), _MAX_REASONS))
