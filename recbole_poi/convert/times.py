"""Reading times as UTC seconds with a local offset, alike in any time zone and locale."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.cells import read_numbers, read_text, unmap_hint
from recbole_poi.convert.headers import CLOCK, LOCAL_TIME
from recbole_poi.convert.source_file import Batch
from recbole_poi.data import columns as col
from recbole_poi.data.epoch_times import epoch_seconds
from recbole_poi.data.visits import DAY
from recbole_poi.errors import DataError

_YEAR_1900, _YEAR_2200 = -2_208_988_800, 7_258_118_400
_EXCEL_1970 = 25_569
_NUMBER_FORMATS = ("seconds", "milliseconds", "excel")
# A smaller count of seconds is before 1973. It is a counter, a placeholder or a date in digits.
_FIRST_PLAUSIBLE = 1e8
_DIGIT_FORMATS = {
    "%Y%m%d": 8,
    "%d%m%Y": 8,
    "%m%d%Y": 8,
    "%y%m%d": 6,
    "%Y%m%d%H%M": 12,
    "%Y%m%d%H%M%S": 14,
}
_USUAL_DATES = [
    *(
        mark.join([*order, year])
        for order in (("%d", "%m"), ("%m", "%d"))
        for mark in "/.-"
        for year in ("%Y", "%y")
    ),
    *(
        "%B %d, %Y",
        "%b %d, %Y",
        "%d %B %Y",
        "%d %b %Y",
        "%d-%b-%Y",
        "%d-%b-%y",
        "%Y-%m-%d",
        "%Y.%m.%d",
    ),
]
_USUAL_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", ", %H:%M", ", %I:%M %p")
_USUAL_PATTERNS = [day + clock for day in _USUAL_DATES for clock in _USUAL_CLOCKS]
_CELLS_SAMPLED = 500
UNKNOWN_OFFSET = np.iinfo(np.int16).min
_MONTHS = pa.array(re.findall("...", "JanFebMarAprMayJunJulAugSepOctNovDec"))
_NUMBER = r"^-?\d+([.,]\d+)?$"
_ZONE = r"Z|UTC|GMT|[+-]\d\d(?::?\d\d)?"
_ISO = (
    r"^(?P<clock>\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d?:\d\d(?::\d\d)?)?)(?:[.,]\d+)?"
    rf" ?(?P<zone>{_ZONE})?$"
)
# As in 09:00-11:00, which is far more often a span of hours than a time with an offset.
_SPAN = r"^\S+ (?P<start>\d\d?:\d\d) ?- ?(?P<end>\d\d?:\d\d)$"
# As in "Tue Apr 03 18:00:09 +0000 2012", which Foursquare's and Twitter's data use.
_SPELLED = r"^\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}$"


@dataclass(frozen=True)
class _Written:
    """Seconds as the clock showed them, and its offset in minutes. Either is NaN if unknown."""

    clock: np.ndarray
    zone: np.ndarray
    is_count: bool = False


def read_times(batch: Batch) -> dict[str, np.ndarray]:
    """Return the time and offset columns.

    The offset is that of `--timezone`, else that of an offset or a local time in another column,
    else the one written in the time. A UTC time with none of them gets `UNKNOWN_OFFSET`. A clock
    time without a zone is local, unless its file or its heading says UTC.
    """
    file = batch.file
    cells = pc.utf8_trim_whitespace(read_text(batch, col.TIME))
    if CLOCK in batch.columns:
        dates = pc.replace_substring_regex(cells, r"[T ]00:00:00(\.0+)?$", "")
        cells = pc.binary_join_element_wise(dates, read_text(batch, CLOCK), " ")
        cells = batch.columns[col.TIME] = pc.utf8_trim_whitespace(cells)
    batch.reject(pc.equal(cells, ""), col.TIME, f"is empty.{unmap_hint(batch, col.TIME)}")
    written = _parse(batch, cells)
    batch.reject(
        (written.clock < _YEAR_1900) | (written.clock >= _YEAR_2200),
        col.TIME,
        "is outside the years 1900 to 2199. Numbers count seconds or milliseconds since 1970.",
    )
    clock = np.floor(np.where(batch.bad, 0, written.clock)).astype(np.int64)
    zone = written.zone
    heading = file.read_as[col.TIME].lower()
    if "local" in heading:  # GETNext's files mark local time as UTC.
        zone = np.where((zone == 0) & (not written.is_count), np.nan, zone)
    elif file.spec.utc or "utc" in heading:
        has_clock = pc.binary_length(cells).to_numpy() > len("2020-04-03")
        zone = np.where(np.isnan(zone) & has_clock, 0, zone)

    given = np.full(len(clock), np.nan)
    if col.UTC_OFFSET in batch.columns:
        given = read_numbers(batch, col.UTC_OFFSET)
        problem = f"is not an offset in minutes, such as -240.{unmap_hint(batch, col.UTC_OFFSET)}"
        batch.reject(~_is_offset(given) & ~np.isnan(given), col.UTC_OFFSET, problem)
        given = np.where(batch.bad, np.nan, given)
    elif LOCAL_TIME in batch.columns:
        local = _from_dates(read_text(batch, LOCAL_TIME)).clock
        ahead = np.round((local - clock) / 60) + np.nan_to_num(zone)
        given = np.where(_is_offset(ahead), ahead, np.nan)
        zone = np.where(np.isnan(zone) & _is_offset(ahead), 0, zone)
    offset = np.where(np.isnan(given), np.where(zone == 0, UNKNOWN_OFFSET, zone), given)
    zone = np.where(np.isnan(zone), given, zone)
    if timezone := file.options.timezone:
        if np.isnan(zone).any():
            zone = np.where(np.isnan(zone), _offset_of_clock(clock, timezone), zone)
        offset = offsets_in_zone(clock - 60 * zone, timezone)
    seconds = clock - 60 * np.nan_to_num(zone).astype(np.int64)
    return {col.TIME: seconds, col.UTC_OFFSET: np.nan_to_num(offset).astype(np.int16)}


def _is_offset(minutes: np.ndarray) -> np.ndarray:
    return (np.abs(minutes) <= 14 * 60) & (minutes % 15 == 0)


def offsets_in_zone(seconds: np.ndarray, timezone: str) -> np.ndarray:
    """Return how many minutes a time zone is ahead of UTC at each of some UTC times."""
    return _minutes_ahead(_stamps(seconds).tz_localize("UTC").tz_convert(timezone))


def _stamps(seconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(seconds.astype(np.int64).astype("datetime64[s]"))


def _minutes_ahead(local: pd.DatetimeIndex) -> np.ndarray:
    return np.round((local.tz_localize(None).asi8 - local.asi8) / 60)


def _offset_of_clock(clock: np.ndarray, timezone: str) -> np.ndarray:
    """An hour that summer time repeats is its first occurrence; one that it skips never fails."""
    summer = np.ones(len(clock), dtype=bool)
    local = _stamps(clock).tz_localize(timezone, ambiguous=summer, nonexistent="shift_backward")
    return _minutes_ahead(local)


def _parse(batch: Batch, cells: pa.Array) -> _Written:
    time_format = batch.file.options.time_format
    if time_format is None:
        with suppress(pa.ArrowInvalid):  # The commonest notation, in one step.
            cells[:1].cast(pa.timestamp("s"))  # Arrow is slow to fail on a whole column.
            clock = cells.cast(pa.timestamp("s")).cast(pa.int64()).to_numpy()
            return _Written(clock, np.full(len(cells), np.nan))
    if time_format is None or time_format in _NUMBER_FORMATS:
        written = _from_numbers(batch, cells, time_format)
    else:
        written = _from_pattern(cells, time_format)
    unread = np.isnan(written.clock) & ~batch.bad
    if time_format is None and unread.any():
        _refuse_spans(batch, cells)
        dates = _from_dates(cells.filter(unread))
        written.clock[unread], written.zone[unread] = dates.clock, dates.zone
        written = replace(written, is_count=False)
        unread &= np.isnan(written.clock)
    if unread.any():
        _refuse_other_notation(batch, cells, unread)
        problem = "is not a valid time, such as 2020-04-03 18:30 or seconds since 1970."
        batch.reject(unread, col.TIME, f"does not fit {time_format}." if time_format else problem)
    return written


def _refuse_other_notation(batch: Batch, cells: pa.Array, unread: np.ndarray) -> None:
    """Stop if another pattern reads more of the times. Skipping would lose good rows."""
    row = int(unread.argmax())
    cell = cells[row].as_py()
    guesses = [pattern for pattern in _USUAL_PATTERNS if _fits(cell, pattern)]
    n_read = {guess: np.isfinite(_seconds(cells, guess)).sum() for guess in guesses}
    most = max(n_read.values(), default=0)
    if most > np.count_nonzero(~unread & ~batch.bad):
        flags = [f"--time_format={shlex.quote(guess)}" for guess in n_read if n_read[guess] == most]
        problem = f"{col.TIME} {cell[:60]!r} needs its pattern. Pass {' or '.join(flags)}"
        raise batch.file.error(
            batch.lines[row], f"{problem}, where %d is the day and %m the month."
        )


def _fits(cell: str, pattern: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.strptime(cell, pattern))
    return False


def _refuse_spans(batch: Batch, cells: pa.Array) -> None:
    start, end = (pc.utf8_lpad(hour, 5, "0") for hour in pc.extract_regex(cells, _SPAN).flatten())
    is_span = end.is_valid() if CLOCK in batch.columns else pc.greater(end, start).fill_null(False)
    if pc.any(is_span).as_py():
        row = int(np.argmax(is_span))
        raise batch.file.error(
            batch.lines[row],
            f"{col.TIME} {cells[row].as_py()!r} may be a span of hours. Keep only its start or, if "
            "it ends in an offset from UTC, pass --time_format='%Y-%m-%d %H:%M%z'.",
        )


def _from_numbers(batch: Batch, cells: pa.Array, unit: str | None) -> _Written:
    if not pc.all(pc.ascii_is_decimal(cells)).as_py():
        valid = pc.match_substring_regex(cells, _NUMBER)
        cells = pc.replace_substring(pc.if_else(valid, cells, None), ",", ".")
    numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if unit == "excel":
        clock = np.round((numbers - _EXCEL_1970) * DAY)
        return _Written(clock, np.full(len(cells), np.nan))
    if unit is None and cells.null_count < len(cells):
        _refuse_dates_in_digits(batch, numbers)
        is_small = np.abs(numbers) < _FIRST_PLAUSIBLE
        note = (
            f"The times in {batch.file.label} are too small to be dates. They are read as seconds."
        )
        if not is_small.all():
            batch.reject(is_small, col.TIME, "is too small to be a time like the others.")
        elif note not in batch.file.notes:
            batch.file.notes.append(note)
    seconds = {None: epoch_seconds(numbers), "seconds": numbers, "milliseconds": numbers / 1000}
    return _Written(seconds[unit], np.zeros(len(cells)), is_count=True)


def _refuse_dates_in_digits(batch: Batch, numbers: np.ndarray) -> None:
    """Stop at numbers that are nearly all dates, such as 20200403. Placeholders do not count."""
    rows = np.flatnonzero(numbers > 1900)[:: 1 + len(numbers) // _CELLS_SAMPLED]
    sample = numbers[rows]
    fits = {"excel": (sample >= _EXCEL_1970) & (sample < 60_000)}
    for pattern, width in _DIGIT_FORMATS.items():
        digits = pa.array([f"{number:0{width}.0f}" for number in sample], pa.string())
        has_width = (sample >= 10 ** (width - 2)) & (sample < 10**width)
        if has_width.any():
            seconds = _seconds(digits, pattern)
            fits[pattern] = has_width & (seconds >= 0) & (seconds < _YEAR_2200)
    for notation, is_date in fits.items():
        if is_date.sum() > 0.9 * len(sample):
            row = rows[is_date.argmax()]
            raise batch.file.error(
                batch.lines[row],
                f"{col.TIME} {batch.columns[col.TIME][row]} may be a date or a count since 1970. "
                f"Settle it with --time_format={notation}, or --time_format=seconds.",
            )


def _from_dates(cells: pa.Array) -> _Written:
    spelled = pc.match_substring_regex(cells, _SPELLED)
    if pc.any(spelled).as_py():

        def part(start: int, stop: int) -> pa.Array:
            return pc.utf8_slice_codeunits(cells, start, stop)

        month = pc.utf8_lpad(pc.add(pc.index_in(part(4, 7), _MONTHS), 1).cast(pa.string()), 2, "0")
        iso = pc.binary_join_element_wise(part(26, 30), month, part(8, 25), "-")
        cells = pc.if_else(spelled, iso, cells)
    clock, zone = pc.extract_regex(cells, _ISO).flatten()
    try:
        seconds = clock.cast(pa.timestamp("s")).cast(pa.int64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        seconds = _seconds(clock, "ISO8601")
    return _with_zone(seconds, zone)


def _from_pattern(cells: pa.Array, pattern: str) -> _Written:
    zone = pa.nulls(len(cells), pa.string())
    if "%z" in pattern:
        found = pc.extract_regex(cells, rf"^(?P<before>.*)(?P<zone>{_ZONE})(?P<after>(?: .*)?)$")
        before, zone, after = found.flatten()
        cells, pattern = pc.binary_join_element_wise(before, after, ""), pattern.replace("%z", "")
    try:
        if "%" not in pattern or "%Z" in pattern:
            raise ValueError("write a pattern such as %d/%m/%Y, with %z for a zone")
        return _with_zone(_seconds(cells, pattern), zone)
    except (ValueError, re.error) as error:
        raise DataError(f"--time_format={pattern} is not valid: {error}.") from None


def _seconds(cells: pa.Array, pattern: str) -> np.ndarray:
    # pandas reads these two words as the present moment, whatever the pattern.
    texts = cells.to_pandas().replace(["now", "today"], None)
    stamps = pd.to_datetime(texts, format=pattern, errors="coerce").to_numpy("datetime64[s]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64))


def _with_zone(seconds: np.ndarray, zones: pa.Array) -> _Written:
    encoded = zones.fill_null("").dictionary_encode()
    minutes = np.array([_zone_minutes(zone) for zone in encoded.dictionary.to_pylist()])
    minutes = minutes[encoded.indices.to_numpy()]
    return _Written(np.where(np.abs(minutes) > 14 * 60, np.nan, seconds), minutes)


def _zone_minutes(zone: str) -> float:
    if not zone.startswith(("+", "-")):
        return 0 if zone else np.nan
    digits = zone[1:].replace(":", "").ljust(4, "0")
    return int(f"{zone[0]}1") * (60 * int(digits[:2]) + int(digits[2:]))
