"""What is known of users and places, as tokens that a context-aware model can embed."""

import numpy as np
import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.geo import EARTH_RADIUS_KM
from recbole_poi.data.training import TrainingData

_AREA_KM = 1.0
_BUCKETS = 10

# For each user or place, one token or a list of them. An empty one is a missing value.
Feature = list[str] | list[list[str]]


def area_cells(places: Catalogue) -> list[str]:
    """Return the name of each place's cell in a grid of about a kilometre."""
    latitude, longitude = np.radians(places.coordinates.T)
    step = _AREA_KM / EARTH_RADIUS_KM
    row = np.floor(latitude / step)
    column = np.floor(longitude * np.cos(row * step) / step)
    return ["" if np.isnan(r + c) else f"{r:.0f},{c:.0f}" for r, c in zip(row, column, strict=True)]


def place_features(places: Catalogue) -> dict[str, Feature]:
    """Return the places' categories, their area cells and their own columns."""
    features: dict[str, Feature] = {}
    if any(places.categories):
        features[col.CATEGORIES] = places.categories
    if places.has_coordinates:
        features[col.AREA] = area_cells(places)
    return features | {name: _tokens(values) for name, values in places.columns.items()}


def user_features(data: TrainingData) -> dict[str, Feature]:
    """Return each user's usual value of the check-ins' own columns, from the training rows.

    That is the median of a number, and the commonest value of a text. A check-in's own value is
    not known before the visit, so no model is given it.
    """
    features = {}
    for name, values in data.columns.items():
        if values.dtype.kind == "f":
            usual = values.groupby(data.visits.user).median()
        else:
            rows = pd.DataFrame({"user": data.visits.user, "value": values.astype("str")})
            counted = rows[rows["value"] != ""].groupby(["user", "value"]).size()
            commonest = counted.sort_values(ascending=False, kind="stable").reset_index()
            usual = commonest.drop_duplicates("user").set_index("user")["value"]
        features[name] = _tokens(usual.reindex(range(data.shape[0])).rename(name))
    return features


def _tokens(values: pd.Series) -> Feature:
    """Keep text as it is, and replace a number by its decile."""
    if values.dtype.kind == "f":
        deciles = np.ceil(values.rank(pct=True, method="min") * _BUCKETS)
        few = values.nunique() <= _BUCKETS
        return ["" if np.isnan(value) else str(value) for value in (values if few else deciles)]
    texts = values.fillna("")
    return (texts.str.split() if values.name.endswith(col.LIST_ENDING) else texts).tolist()
