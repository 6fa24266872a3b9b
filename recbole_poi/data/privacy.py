"""What an answer may not disclose: where someone lives, and what a few people did."""

import re

import numpy as np

from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.columns import PRIVATE

# A statement about fewer people than this could tell one user what another did.
MIN_PEOPLE = 3

# What Foursquare, Gowalla and people's own tables call a place where someone lives, in plain words.
_HOME = re.compile(
    r"(my |our |private )?(home|house|flat|condo(minium)?|dorm(itory)?|trailer park)s?( private)?"
    r"|private|housing( development| complex)?"
    r"|(?!.*\b(hotel|agent|service|cleaning)s?\b).*\b(apartments?|residen(ce|tial))\b.*"
)
_NO_CATEGORY = {"unknown", "other", "none", "uncategorized", "uncategorised", "n a", "nan"}
_LIST_SEPARATOR = re.compile(r"\s*[|,;>\n]\s*")  # In a list of categories that was left unsplit.


def private_places(places: Catalogue, n_visitors: np.ndarray) -> np.ndarray:
    """Mark the places that may be someone's home.

    A place is private if its category or its `private` column says so. Unless that column says
    otherwise, so is one with few visitors and a name such as "Home", and one with a position, no
    category and a single visitor.
    """
    homes = set(filter(is_home, places.category_names))
    real = {name for name in places.category_names if _words(name) not in _NO_CATEGORY}
    by_category = np.array([not homes.isdisjoint(categories) for categories in places.categories])
    by_name = np.zeros(len(places), dtype=bool)
    for place in np.flatnonzero(n_visitors < MIN_PEOPLE):
        by_name[place] = bool(_HOME.fullmatch(_words(places.names[place])))
    stated = np.r_[np.nan, places.table.reindex(columns=[PRIVATE])[PRIVATE].to_numpy(float)]

    has_position = ~np.isnan(places.coordinates[:, 0])
    has_category = np.array([not real.isdisjoint(categories) for categories in places.categories])
    suspected = by_name | (has_position & ~has_category & (n_visitors == 1))
    return by_category | (stated > 0) | (suspected & np.isnan(stated))


def is_home(category: str) -> bool:
    """Return whether a category, or any of a list of them, is a kind of home."""
    return any(_HOME.fullmatch(_words(name)) for name in _LIST_SEPARATOR.split(category))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
