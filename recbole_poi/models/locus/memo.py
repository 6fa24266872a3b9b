"""Keeping what was computed for a batch of histories, within a limit on memory."""

from collections.abc import Callable
from typing import Any

from recbole_poi.data.visits import Histories


class Memo:
    """Keeps results until they fill `max_bytes`. A result is a tuple of tuples of arrays."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = self._free_bytes = max_bytes
        self._kept: dict[bytes, Any] = {}

    def get[Parts: tuple[Any, ...]](
        self, histories: Histories, compute: Callable[[], Parts]
    ) -> Parts:
        """Return the result that is kept for these histories, or else compute it."""
        if not self._max_bytes:
            return compute()
        key = histories.digest()
        if kept := self._kept.get(key):
            return kept
        result = compute()
        if self._free_bytes > 0:
            self._free_bytes -= sum(array.nbytes for part in result for array in part)
            self._kept[key] = result
        return result
