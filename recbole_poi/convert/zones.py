"""Giving UTC times the local offset of the place where they happened."""

import numpy as np
import pandas as pd
import tzfpy

from recbole_poi.convert.times import UNKNOWN_OFFSET, offsets_in_zone
from recbole_poi.data import columns as col
from recbole_poi.data.tables import Tables
from recbole_poi.data.visits import DAY


def fill_offsets(tables: Tables, notes: list[str]) -> str | None:
    """Take each unknown offset from its place's time zone. Return that zone if there is just one.

    A place with no position takes the zone that most places have. The offset is zero with no
    position at all, or if every time is a midnight, and so only a date.
    """
    checkins = tables.checkins
    offsets = checkins[col.UTC_OFFSET].to_numpy().copy()
    times = checkins[col.TIME].to_numpy()
    unknown = np.flatnonzero(offsets == UNKNOWN_OFFSET)
    offsets[unknown] = 0
    names = []
    if col.LATITUDE in tables.places and (times[unknown] % DAY).any():
        located = tables.places.dropna(subset=col.LATITUDE).set_index(col.PLACE)
        positions = zip(
            located[col.LONGITUDE].tolist(), located[col.LATITUDE].tolist(), strict=True
        )
        zones = pd.Series(
            [tzfpy.get_tz(*position) or "UTC" for position in positions], located.index
        )
        visited = checkins[col.PLACE].cat
        codes, names = pd.factorize(zones.reindex(visited.categories).fillna(zones.mode()[0]))
        zone_of_row = codes[visited.codes.to_numpy()[unknown]]
        for code, name in enumerate(names):
            rows = unknown[zone_of_row == code]
            offsets[rows] = offsets_in_zone(times[rows], name)
        where = names[0] if len(names) == 1 else f"{len(names)} time zones"
        notes.append(f"Times are read as UTC. Local time follows each place's position: {where}.")
    checkins[col.UTC_OFFSET] = offsets
    return names[0] if len(names) == 1 else None
