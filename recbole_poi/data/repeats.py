"""Finding visits that were exported twice, once with a coarser time."""

import numpy as np
import pandas as pd

from recbole_poi.data.visits import DAY

_UNITS = (60, DAY)  # A minute and a day.
_MIN_EXCESS = 4  # Round times are cut ones only if they are so much commoner than any other.


def coarse_copies(pair: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows whose time is another's cut to the minute or the day, and mark those others.

    Args:
        pair: A number for each row's user and place.
        time: Its local time in seconds.
    """
    is_copy = np.zeros(len(time), dtype=bool)
    has_copy = np.zeros(len(time), dtype=bool)
    for unit in _UNITS:
        rest = time % unit
        counts = np.bincount(rest, minlength=unit)
        if 0 < _MIN_EXCESS * counts[1:].max() < counts[0]:
            is_coarse = rest == 0
            keys = pd.Series(pd.util.hash_array(pair) + (time // unit).astype(np.uint64))
            twinned = ~is_coarse & keys.isin(keys[is_coarse]).to_numpy()
            has_copy |= twinned
            is_copy |= is_coarse & keys.isin(keys[twinned]).to_numpy()
    return is_copy, has_copy
