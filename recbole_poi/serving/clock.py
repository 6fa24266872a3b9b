"""Times that a caller gives, on the clock of the data that the model was trained on."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from recbole_poi.data.epoch_times import epoch_seconds
from recbole_poi.data.visits import DAY, Visits
from recbole_poi.errors import RequestError

_EPOCH = datetime(1970, 1, 1)
_SECOND = timedelta(seconds=1)
_NOW = "now"
_YEARS = range(1900, 2200)
_COUNT_SINCE_1970 = r"-?\d{9,}(\.\d*)?"  # With eight digits, 20240501 is a date.


def parse_time(value: Any) -> datetime:
    """Read an ISO time, `now`, seconds since 1970, or a date or time of Python, NumPy or pandas."""
    with suppress(ValueError, OverflowError, OSError):
        moment = _as_datetime(value.strip() if isinstance(value, str) else value)
        if moment.year in _YEARS:
            return moment
    raise RequestError(
        f"Cannot read {value!r} as a time. Write 2024-05-01T19:30 for local time, add a zone as in "
        "2024-05-01T19:30-04:00, or give seconds since 1970, or now."
    )


def timezone_of(manifest: Mapping[str, Any]) -> str | None:
    """Return the zone that a data set was converted with, or the one zone of its places."""
    return manifest.get("timezone") or manifest.get("options", {}).get("timezone")


def clock_text(local_time: int) -> str:
    """Return a local time as people write it."""
    return (_EPOCH + int(local_time) * _SECOND).isoformat(" ", "minutes")


class TimeResolver:
    """Knows the data's time zone and its pace.

    Attributes:
        end: UTC seconds of the latest check-in.
        end_offset: How many seconds its local clock was ahead of UTC.
    """

    def __init__(self, visits: Visits, timezone: str | None) -> None:
        self._visits, self._zone = visits, ZoneInfo(timezone) if timezone else None
        self.end = self.end_offset = 0
        if visits.time is not None:
            time, local_time = visits.clocks()
            latest = time.argmax()
            self.end, self.end_offset = int(time[latest]), int(local_time[latest] - time[latest])

    @cached_property
    def usual_gap(self) -> int:
        """The median seconds from a user's check-in to their next at a later time."""
        gaps = np.diff(self._visits.clocks()[0])[np.diff(self._visits.user) == 0]
        return int(np.median(gaps[gaps > 0])) if (gaps > 0).any() else DAY

    @cached_property
    def _zoneless(self) -> bool:
        """Whether the data's times only stand for local time, as a caller's then must."""
        timed = self._visits.time is not None
        return timed and not self._zone and np.array_equal(*self._visits.clocks())

    def read(self, value: Any) -> datetime:
        """Read a time. This machine's zone tells the hour of `now` only if the data has none."""
        moment = parse_time(value)
        is_now = isinstance(value, str) and value.strip() == _NOW
        return moment.astimezone(UTC) if is_now and not self._zoneless else moment

    def seconds(self, moment: datetime, usual_offset: int) -> tuple[int, int]:
        """Return a moment in UTC seconds and in local ones. A time with no zone is local.

        The offset is that of the data's time zone, else the moment's own unless that is UTC, else
        `usual_offset`. Data with no offset at all takes the clock as written.
        """
        aware = moment.utcoffset() is not None
        if self._zone:
            moment = moment.astimezone(self._zone) if aware else moment.replace(tzinfo=self._zone)
        clock = (moment.replace(tzinfo=None) - _EPOCH) // _SECOND
        offset = (moment.utcoffset() or timedelta()) // _SECOND
        if offset and self._zoneless:
            return clock, clock
        if self._zone or offset:
            return clock - offset, clock
        return (clock, clock + usual_offset) if aware else (clock - usual_offset, clock)

    def assumed_times(self, count: int, *, after: int | None, before: int | None) -> np.ndarray:
        """Space undated visits by the usual gap, or less if they would not fit between the bounds.

        With no bound, they end where the data ends.
        """
        steps, gap = np.arange(1, count + 1), self.usual_gap
        if after is None:
            return (self.end if before is None else before - gap) - gap * (count - steps)
        if before is not None:
            gap = min(gap, max(before - after, 0) // (count + 1))
        return after + gap * steps


def _as_datetime(value: Any) -> datetime:
    if isinstance(value, str) and value == _NOW:
        return datetime.now().astimezone()
    text = str(value)
    if re.fullmatch(_COUNT_SINCE_1970, text):
        return datetime.fromtimestamp(float(epoch_seconds(float(text))), UTC)
    if not (isinstance(value, date | np.datetime64) or text[:4].isdecimal()) or len(text) < 8:
        raise ValueError(value)
    stamp = pd.to_datetime(value if isinstance(value, date) else text, format="ISO8601")
    return stamp.to_pydatetime(warn=False)
