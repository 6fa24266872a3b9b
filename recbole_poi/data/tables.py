"""The two tables that every source yields and every data set holds."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.columns import STANDARD


@dataclass(frozen=True)
class Tables:
    """Check-ins and places under their own ids. A column that the data lacks is absent.

    Either may have further columns of the user's own: floats, or text that is empty where missing.

    Attributes:
        checkins: A row per check-in, in file order. `user_id` and `item_id` (text, plain or
            categorical); `timestamp` (int64 UTC seconds) and `utc_offset` (integer minutes), never
            missing; `rating` and `sentiment` (float, NaN where missing; sentiment is 1 to 5);
            `split` (train, valid or test); `text` and `trajectory_id` (empty where missing).
        places: A row per place, including every place with a check-in. `item_id` (text, unique);
            `name` (empty where missing); `categories` and `tags` (lists of text); `latitude` and
            `longitude` (degrees, NaN where missing); `private` (1, 0, or NaN where not stated).
        manifest: The record of how a stored data set was made. Empty for any other tables.
        cache: Where runs on these tables keep what they compute.
        graph: The edges of the data's own knowledge graph: `head_id`, `relation_id` and `tail_id`.
    """

    checkins: pd.DataFrame
    places: pd.DataFrame
    manifest: dict[str, Any] = field(default_factory=dict)
    cache: ArrayCache = field(default_factory=ArrayCache, compare=False)
    graph: pd.DataFrame | None = None


def own_columns(table: pd.DataFrame) -> list[str]:
    """Return the names of a table's columns that are the user's own."""
    return [name for name in table if name not in STANDARD]
