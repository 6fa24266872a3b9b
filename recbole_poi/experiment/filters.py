"""RecBole's filters of a data set's rows, in RecBole's order."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.data.activity import active_rows
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, SettingsError

# The settings that say what the files call our columns.
FIELDS = {
    "USER_ID_FIELD": col.USER,
    "ITEM_ID_FIELD": col.PLACE,
    "RATING_FIELD": col.RATING,
    "TIME_FIELD": col.TIME,
}
_COUNTS = ("user_inter_num_interval", "item_inter_num_interval")
_INTERVAL = re.compile(r"([\[(])([^,]+),([^,]+)([\])])")


def filtered(tables: Tables, settings: Mapping[str, Any]) -> Tables:
    """Apply `rm_dup_inter`, `val_interval`, and the intervals of check-ins per user and place."""
    given = [name for name in ("rm_dup_inter", "val_interval", *_COUNTS) if settings[name]]
    if not given:
        return tables
    checkins, places = tables.checkins, tables.places
    if keep := settings["rm_dup_inter"]:
        in_time = checkins.sort_values(
            checkins.columns.intersection([col.TIME]).tolist(), kind="stable"
        )
        checkins = in_time.drop_duplicates([col.USER, col.PLACE], keep=keep).sort_index()

    our_names = {settings[key]: ours for key, ours in FIELDS.items()}
    for field, wanted in (settings["val_interval"] or {}).items():
        name = our_names.get(field, field)
        if name in places:
            places = places[_matches(places[name], wanted)]
            checkins = checkins[checkins[col.PLACE].isin(places[col.PLACE])]
        elif name in checkins:
            checkins = checkins[_matches(checkins[name], wanted)]
        else:
            raise SettingsError(f"val_interval names {field}, which is not loaded. See load_col.")

    per_user, per_place = (_interval(name, settings[name] or "[0,inf)") for name in _COUNTS)
    user, place = (pd.factorize(checkins[name])[0] for name in (col.USER, col.PLACE))
    checkins = checkins[active_rows(user, place, per_user=per_user, per_place=per_place)]
    if checkins.empty:
        raise DataError(f"No check-in is left by {' and '.join(given)}. Widen them.")
    listed = places[col.PLACE]
    never_visited = ~listed.isin(tables.checkins[col.PLACE].unique())
    kept = listed.isin(checkins[col.PLACE].unique()) | (never_visited & (per_place[0] <= 0))
    return replace(tables, checkins=checkins, places=places[kept])


def _matches(values: pd.Series, wanted: Any) -> pd.Series:
    """Mark the numbers inside any of some intervals, or the tokens that are in a list."""
    if values.dtype.kind not in "fi":
        return values.isin(map(str, wanted if isinstance(wanted, list) else [wanted]))
    if isinstance(wanted, list):  # YAML reads an interval such as [3, 5] as a list.
        wanted = str(wanted)
    intervals = [_interval("val_interval", text) for text in str(wanted).split(";")]
    return pd.concat([values.between(*ends) for ends in intervals], axis=1).any(axis=1)


def _interval(name: str, text: str) -> tuple[float, float]:
    """Return the closed ends of an interval, such as `[5,inf)`."""
    with suppress(ValueError):
        if match := _INTERVAL.fullmatch(text.strip()):
            low = float(match[2])
            high = float(match[3])
            return (
                low if match[1] == "[" else math.nextafter(low, math.inf),
                high if match[4] == "]" else math.nextafter(high, -math.inf),
            )
    raise SettingsError(f"{name} must be one interval, such as [5,inf), not {text!r}.")
