"""Giving UTC times the local offset of the place where they happened."""

import numpy as np
import pandas as pd
import tzfpy

from recbole_poi.convert.times import offsets_in_zone
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables

UNKNOWN_OFFSET = np.iinfo(np.int16).min


def fill_offsets(tables: Tables, notes: list[str]) -> np.ndarray:
    """Return the check-ins' offsets, with each unknown one taken from its place's time zone.

    A place with no position takes the zone that most places have. With no position at all, the
    offset is zero.
    """
    checkins, places = tables.checkins, tables.places
    offsets = checkins[col.UTC_OFFSET].to_numpy().copy()
    unknown = np.flatnonzero(offsets == UNKNOWN_OFFSET)
    offsets[unknown] = 0
    if not len(unknown) or col.LATITUDE not in places:
        return offsets
    located = places.dropna(subset=col.LATITUDE).set_index(col.PLACE)
    positions = zip(located[col.LONGITUDE].tolist(), located[col.LATITUDE].tolist(), strict=True)
    zones = pd.Series([tzfpy.get_tz(*position) for position in positions], located.index)
    visited = checkins[col.PLACE].cat
    codes, names = pd.factorize(zones.reindex(visited.categories).fillna(zones.mode()[0]))
    zone_of_row, times = codes[visited.codes.to_numpy()[unknown]], checkins[col.TIME].to_numpy()
    for code, name in enumerate(names):
        rows = unknown[zone_of_row == code]
        offsets[rows] = offsets_in_zone(times[rows], name)
    where = names[0] if len(names) == 1 else f"{len(names)} time zones"
    notes.append(f"Times are read as UTC. Local time follows each place's position: {where}.")
    return offsets
