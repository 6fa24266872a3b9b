"""Check-ins as sentences, and the context of each."""

import numpy as np

from recbole_poi.data.visits import DAY, Visits


def sentence_numbers(visits: Visits, unit: str) -> np.ndarray:
    """Number each row's sentence: a user's local `day`, or their whole `history`."""
    starts = np.diff(visits.user) != 0
    if unit == "day":
        starts |= np.diff(visits.clocks()[1] // DAY) != 0
    return np.r_[0, starts.cumsum()]


def neighbours(
    sentences: np.ndarray, rows: np.ndarray, window: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `[rows, 2 * window]` rows around each, and which of them share its sentence."""
    around = rows[:, None] + np.r_[-window:0, 1 : window + 1]
    clipped = around.clip(0, len(sentences) - 1)
    return clipped, (clipped == around) & (sentences[clipped] == sentences[rows, None])
