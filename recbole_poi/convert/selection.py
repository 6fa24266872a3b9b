"""Choosing check-ins by place, date and activity, and writing a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from recbole_poi.convert.cells import label
from recbole_poi.convert.collector import HAS_TEXT
from recbole_poi.convert.headers import CITY, matches_keep
from recbole_poi.convert.options import Options
from recbole_poi.convert.summary import Step, local_days, place_rows
from recbole_poi.data import columns as col
from recbole_poi.data.activity import active_rows
from recbole_poi.data.ordering import shuffle_keys
from recbole_poi.data.repeats import coarse_copies
from recbole_poi.data.split import SplitRule, assign_parts
from recbole_poi.data.tables import Tables
from recbole_poi.data.visits import DAY
from recbole_poi.errors import DataError, did_you_mean

_DATE_EXCESS = 4
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Selection:
    """The tables that are left, a mask of the original rows that they hold, and each step."""

    tables: Tables
    rows: np.ndarray
    steps: list[Step]


def select(tables: Tables, options: Options) -> Selection:
    """Apply the filters, then the split. Only a filter on places shrinks the catalogue."""
    checkins, places = tables.checkins, tables.places
    users, visited = (checkins[name].cat.codes.to_numpy() for name in (col.USER, col.PLACE))
    place_of_row = place_rows(tables)
    rows, listed = np.ones(len(checkins), dtype=bool), np.ones(len(places), dtype=bool)
    steps = []

    def keep(wanted: np.ndarray, reason: str) -> None:
        before = int(rows.sum())
        rows[~wanted] = False
        if not rows.any():
            raise DataError(
                f"No check-in is left: the last {before:,} were dropped as {reason}. "
                "Loosen that filter."
            )
        steps.append(Step(reason, before - int(rows.sum()), int(rows.sum())))

    for reason, is_repeat in _repeats(checkins).items() if col.TIME in checkins else ():
        keep(~is_repeat, reason)
        checkins = _with_opinions_of_repeats(checkins)
    for reason, wanted in _place_filters(places, options).items():
        listed &= wanted
        keep(wanted[place_of_row], reason)
    for reason, wanted in _date_filters(checkins, options).items():
        keep(wanted, reason)
    if options.min_user_checkins or options.min_place_checkins:
        least = {"user": options.min_user_checkins, "place": options.min_place_checkins}
        active = rows.copy()
        active[rows] = active_rows(
            users[rows],
            visited[rows],
            per_user=(least["user"], np.inf),
            per_place=(least["place"], np.inf),
        )
        limits = [f"{count} check-ins per {unit}" for unit, count in least.items() if count]
        keep(active, f"under {' or '.join(limits)}")
        listed &= np.bincount(place_of_row[rows], minlength=len(places)) >= least["place"]

    if not rows.all():
        checkins = checkins[rows].reset_index(drop=True)
    if options.split:
        checkins = checkins.assign(**{col.SPLIT: _split(checkins, options.split)})
    places = places[listed].reset_index(drop=True)
    if not any(matches_keep(entry, CITY) for entry in options.keep):
        places = places.drop(columns=CITY, errors="ignore")
    return Selection(Tables(checkins, places), rows, steps)


def _repeats(checkins: pd.DataFrame) -> dict[str, np.ndarray]:
    """Mark the rows that were exported twice, by how they repeat."""
    user, place = (checkins[name].cat.codes.to_numpy(np.int64) for name in (col.USER, col.PLACE))
    local_time = checkins[col.TIME] + 60 * checkins[col.UTC_OFFSET].astype(np.int64)
    is_copy, _ = coarse_copies((user << 32) + place, local_time.to_numpy())
    if HAS_TEXT in checkins:  # A review with only a date is more than a copy of a check-in.
        is_copy &= ~checkins[HAS_TEXT].to_numpy()
    repeats = {
        "repeats a row's user, place and time": _repeated_rows(checkins),
        "repeats a row's user and place, with its time cut short": is_copy,
    }
    return {reason: rows for reason, rows in repeats.items() if rows.any()}


def _with_opinions_of_repeats(checkins: pd.DataFrame) -> pd.DataFrame:
    """Give a row with no rating or sentiment that of a copy of it in the same part of the split."""
    keys = list(checkins.columns.intersection([col.USER, col.PLACE, col.TIME, col.SPLIT]))
    for name in checkins.columns.intersection([col.RATING, col.SENTIMENT]):
        if checkins[name].hasnans:
            of_copies = checkins.groupby(keys, observed=True, sort=False)[name].transform("first")
            checkins = checkins.assign(**{name: checkins[name].fillna(of_copies)})
    return checkins


def _repeated_rows(checkins: pd.DataFrame) -> np.ndarray:
    """Mark all but one of each set of rows that are equal in user, place and clock time.

    The one that stays is in the earliest part of the split, and has text if any has.
    """
    user, place = (checkins[name].cat.codes.to_numpy(np.int64) for name in (col.USER, col.PLACE))
    time, repeated = checkins[col.TIME].to_numpy(), np.zeros(len(checkins), dtype=bool)
    # Sorting one hash is several times as fast as comparing three columns, and rules out most rows.
    keys = shuffle_keys(user, place) + time.astype(np.uint64)
    in_order = np.sort(keys)
    suspects = pd.Series(keys).isin(in_order[1:][in_order[1:] == in_order[:-1]]).to_numpy()
    if not suspects.any():
        return repeated
    rows = checkins[suspects & ~_is_only_a_date(checkins)]
    preferred = pd.DataFrame(index=rows.index)
    if col.SPLIT in rows:
        preferred["part"] = rows[col.SPLIT].cat.codes
    preferred["no text"] = ~rows[HAS_TEXT] if HAS_TEXT in rows else False
    preferred["no rating"] = rows[col.RATING].isna() if col.RATING in rows else False
    rows = rows.loc[preferred.sort_values(list(preferred), kind="stable").index]
    repeated[rows.index] = rows.duplicated([col.USER, col.PLACE, col.TIME])
    return repeated


def _is_only_a_date(checkins: pd.DataFrame) -> np.ndarray:
    """Mark the rows at midnight, local or UTC, if it is far commoner than any other time of day."""
    time = checkins[col.TIME].to_numpy()
    local_second = (time + 60 * checkins[col.UTC_OFFSET].to_numpy(np.int64)) % DAY
    at_midnight = (local_second == 0) | (time % DAY == 0)
    commonest_other = np.bincount(local_second[~at_midnight], minlength=1).max()
    return at_midnight & (at_midnight.sum() > _DATE_EXCESS * commonest_other)


def _column(table: pd.DataFrame, name: str, option: str) -> pd.Series:
    if name not in table:
        instead = "Use --bbox if it has coordinates" if name == CITY else "Leave the option out"
        raise DataError(f"--{option} needs the column {name}, which this source lacks. {instead}.")
    return table[name]


def _place_filters(places: pd.DataFrame, options: Options) -> dict[str, np.ndarray]:
    filters = {}
    if options.city:
        cities = _column(places, CITY, "city")
        filters[f"outside {', '.join(options.city)}"] = _named(cities, options.city, "city")
    if options.bbox:
        south, west, north, east = options.bbox
        latitude = _column(places, col.LATITUDE, "bbox").to_numpy()
        eastward, westward = places[col.LONGITUDE] >= west, places[col.LONGITUDE] <= east
        # A box whose west edge is east of its east edge spans the date line.
        between = (eastward & westward if west <= east else eastward | westward).to_numpy()
        box = ",".join(map(str, options.bbox))
        filters[f"outside the box {box}"] = between & (south <= latitude) & (latitude <= north)
    if options.category:
        members = _column(places, col.CATEGORIES, "category").explode().dropna().astype("str")
        wanted = members.index[_named(members, options.category, "category")]
        filters[f"not in category {', '.join(options.category)}"] = places.index.isin(wanted)
    return filters


def _named(values: pd.Series, wanted: Sequence[str], what: str) -> np.ndarray:
    """Mark the values that are wanted, in any letter case. Commas may separate several names."""
    codes, distinct = pd.factorize(values)
    keys = [label(value).casefold() for value in distinct.tolist()]
    known, chosen = set(keys) - {""}, set()
    for entry in wanted:
        for name in [entry] if label(entry).casefold() in known else entry.split(","):
            if label(name).casefold() not in known:
                commonest = ", ".join(map(repr, values[values != ""].value_counts().index[:5]))
                hint = did_you_mean(name, distinct) or f" The commonest are {commonest}."
                raise DataError(f"No place has the {what} {name.strip()!r}.{hint}")
            chosen.add(label(name).casefold())
    return np.array([key in chosen for key in keys], dtype=bool)[codes]


def _date_filters(checkins: pd.DataFrame, options: Options) -> dict[str, np.ndarray]:
    filters = {}
    if options.since:
        _column(checkins, col.TIME, "since")
        filters[f"before {options.since}"] = local_days(checkins) >= (options.since - _EPOCH).days
    if options.until:
        _column(checkins, col.TIME, "until")
        filters[f"after {options.until}"] = local_days(checkins) <= (options.until - _EPOCH).days
    return filters


def _split(checkins: pd.DataFrame, how: str) -> pd.Categorical:
    if how == "time" and col.TIME not in checkins:
        raise DataError(
            "A split by time needs times, which this source lacks. Pass --split=random."
        )
    times = checkins[col.TIME].to_numpy() if how == "time" else None
    users, places = (_sorted_codes(checkins[name]) for name in (col.USER, col.PLACE))
    return pd.Categorical.from_codes(assign_parts(users, places, times, SplitRule()), col.PARTS)


def _sorted_codes(ids: pd.Series) -> np.ndarray:
    """Number the ids in sorted order, which does not depend on the order of the rows."""
    return ids.cat.categories.argsort().argsort()[ids.cat.codes.to_numpy()]
