"""What a converted data set holds, and what was dropped on the way."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_poi.convert.collector import HAS_TEXT
from recbole_poi.data import columns as col
from recbole_poi.data.geo import distance_km
from recbole_poi.data.tables import Tables
from recbole_poi.data.visits import DAY

_SAMPLED_PAIRS = 200_000


@dataclass(frozen=True)
class Step:
    """Why some rows were dropped, how many, and how many were left."""

    reason: str
    dropped: int
    kept: int


@dataclass(frozen=True)
class Account:
    """What became of a source's rows and columns. `Summary` describes the fields."""

    steps: list[Step]
    notes: list[str]
    columns: list[tuple[str, str, str]]


@dataclass(frozen=True)
class Summary:
    """The result of a conversion. A figure that the data cannot give is None.

    Distances are means over pairs of distinct places, in km: over all pairs, or over a seeded
    sample of 200,000 where there are more.

    Attributes:
        folder: The data set, or None if it is only in memory.
        users: The users with a check-in.
        places: The catalogue, visited or not.
        checkins: The rows.
        pairs: The distinct pairs of user and place.
        text_share: The share of rows with text.
        revisit_share: The share of rows that repeat a pair.
        first_day: The local date of the first check-in.
        last_day: The local date of the last.
        user_km: The distance between two places of one user.
        day_km: The same, within one local day.
        any_km: The distance between any two places.
        parts: The rows in each part of the data set's own split, if it has one.
        steps: Each step that could drop rows, in order.
        notes: What else the user should know.
        columns: Each file, each of its headings, and what that column was read as.
    """

    folder: Path | None
    users: int
    places: int
    checkins: int
    pairs: int
    text_share: float
    revisit_share: float
    first_day: date | None
    last_day: date | None
    user_km: float | None
    day_km: float | None
    any_km: float | None
    parts: dict[str, int]
    steps: tuple[Step, ...]
    notes: tuple[str, ...]
    columns: tuple[tuple[str, str, str], ...]


def local_days(checkins: pd.DataFrame) -> np.ndarray:
    """Return each check-in's local date, in days since 1970."""
    offsets = checkins[col.UTC_OFFSET].to_numpy(np.int64)
    return (checkins[col.TIME].to_numpy() + 60 * offsets) // DAY


def place_rows(tables: Tables) -> np.ndarray:
    """Return each check-in's row in the table of places."""
    visited = tables.checkins[col.PLACE].cat
    return pd.Index(tables.places[col.PLACE]).get_indexer(visited.categories)[visited.codes]


def summarise(folder: Path | None, tables: Tables, account: Account) -> Summary:
    """Describe tables whose ids are categories."""
    checkins, places = tables.checkins, tables.places
    users = checkins[col.USER].cat.codes.to_numpy(np.int64)
    place_of_row = place_rows(tables)
    coordinates = places.reindex(columns=[col.LATITUDE, col.LONGITUDE]).to_numpy(np.float64)
    pairs = _distinct(users * len(places) + place_of_row)

    first_day = last_day = day_km = None
    if col.TIME in checkins:
        days = local_days(checkins)
        first_day, last_day = np.array([days.min(), days.max()], "datetime64[D]").tolist()
        user_days = pd.factorize(users * (np.ptp(days) + 1) + days - days.min())[0]
        day_km = _mean_km(_distinct(user_days * len(places) + place_of_row), coordinates)
    parts = checkins[col.SPLIT].value_counts(sort=False).to_dict() if col.SPLIT in checkins else {}
    return Summary(
        folder=folder,
        users=int(np.count_nonzero(np.bincount(users))),
        places=len(places),
        checkins=len(checkins),
        pairs=len(pairs),
        text_share=float(checkins[HAS_TEXT].mean()) if HAS_TEXT in checkins else 0.0,
        revisit_share=1 - len(pairs) / len(checkins),
        first_day=first_day,
        last_day=last_day,
        user_km=_mean_km(pairs, coordinates),
        day_km=day_km,
        any_km=_mean_km(np.arange(len(places)), coordinates),
        parts=parts,
        steps=tuple(account.steps),
        notes=tuple(account.notes),
        columns=tuple(account.columns),
    )


def _distinct(keys: np.ndarray) -> np.ndarray:
    # np.unique hashes before it sorts, which takes many times longer.
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])]


def _mean_km(keys: np.ndarray, coordinates: np.ndarray) -> float | None:
    """Return the mean distance within groups, given sorted keys `group * places + place`."""
    groups, places = np.divmod(keys, len(coordinates))
    located = ~np.isnan(coordinates[:, 0])[places]
    groups, places = groups[located], places[located]
    # Pairs are numbered by their first member, which has a partner in each later one of its group.
    partners = np.cumsum(np.bincount(groups))[groups] - np.arange(len(groups)) - 1
    ends, total = np.cumsum(partners), int(partners.sum())
    if not total:
        return None
    if total <= _SAMPLED_PAIRS:
        chosen = np.arange(total)
    else:
        chosen = np.sort(np.random.default_rng(0).integers(total, size=_SAMPLED_PAIRS))
    first = np.searchsorted(ends, chosen, side="right")
    second = first + ends[first] - chosen
    return float(distance_km(coordinates[places[first]], coordinates[places[second]]).mean())
