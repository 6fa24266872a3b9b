"""Explaining recommendations by ablation: which features does a place's score depend on?"""

from collections.abc import Mapping
from itertools import islice

import torch

from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.extractor import FeatureExtractor
from recbole_poi.models.locus.features.base import Reason

_MAX_REASONS = 3
_MIN_SCORE_DROP = 0.1  # In log-odds.


def kinds_of_reason(extractor: FeatureExtractor) -> tuple[list[Reason], torch.Tensor]:
    """Return each kind of reason, and `[kinds, features]`: the features that count towards it."""
    names = (name.split(".") for name in extractor.names)
    reasons = [extractor.groups[group].reason_for(column) for group, column in names]
    kinds = list(dict.fromkeys(reasons))
    return kinds, torch.tensor([[reason is kind for reason in reasons] for kind in kinds])


def sentences(user: UserContext, place: int, drops: Mapping[Reason, float]) -> list[str]:
    """Word the reasons that raised a place's score most."""
    strongest_first = sorted(drops, key=lambda reason: -drops[reason])
    worded = (reason(user, place) for reason in strongest_first if drops[reason] >= _MIN_SCORE_DROP)
    return list(islice(filter(None, worded), _MAX_REASONS))
