"""Times given as a count since 1970."""

from typing import Any

import numpy as np

# As seconds this is the year 5138, and as milliseconds 1973.
FIRST_MILLISECONDS = 1e11


def epoch_seconds(numbers: Any) -> np.ndarray:
    """Return seconds since 1970, given seconds or milliseconds."""
    return np.where(np.abs(numbers) >= FIRST_MILLISECONDS, np.divide(numbers, 1000), numbers)
