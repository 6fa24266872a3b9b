"""Reading times as UTC seconds with a local offset, alike in any time zone and locale."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.cells import read_numbers, read_text, unmap_hint
from recbole_poi.convert.options import Options
from recbole_poi.convert.source_file import Batch
from recbole_poi.data import columns as col
from recbole_poi.data.epoch_times import epoch_seconds
from recbole_poi.errors import DataError

DAY_SECONDS = 86_400
_YEAR_1900, _YEAR_2200 = -2_208_988_800, 7_258_118_400
_EXCEL_1970 = 25_569
_NUMBER_FORMATS = ("seconds", "milliseconds", "excel")
# Numbers that would be times in the 1970s, but are more likely dates in another notation.
_LOOKALIKES = (
    (_EXCEL_1970, 60_000, "excel"),
    (19_700_101, 20_991_231, "%Y%m%d"),
    (197_001_010_000, 209_912_312_359, "%Y%m%d%H%M"),
)
_MONTHS = pa.array(re.findall("...", "JanFebMarAprMayJunJulAugSepOctNovDec"))
_NUMBER = r"^-?\d+([.,]\d+)?$"
_ZONE = r"Z|UTC|GMT|[+-]\d\d(?::?\d\d)?"
_ISO = (
    r"^(?P<clock>\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d?:\d\d(?::\d\d)?)?)(?:[.,]\d+)?"
    rf" ?(?P<zone>{_ZONE})?$"
)
# As in "Tue Apr 03 18:00:09 +0000 2012", which Foursquare's and Twitter's data use.
_SPELLED = r"^\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}$"


@dataclass(frozen=True)
class _Written:
    """Seconds as the clock showed them, and its offset in minutes. Either is NaN if unknown."""

    clock: np.ndarray
    zone: np.ndarray


def read_times(
    batch: Batch, options: Options, *, decimal_comma: bool, utc: bool
) -> dict[str, np.ndarray]:
    """Return the time and offset columns.

    The offset is that of `options.timezone`, else the offset column's, else the one written in the
    time, else zero. A clock time without a zone is local, unless `utc` says otherwise.
    """
    written = _parse(batch, options.time_format)
    batch.reject(
        (written.clock < _YEAR_1900) | (written.clock >= _YEAR_2200),
        col.TIME,
        "is outside the years 1900 to 2199. Numbers are read as seconds or milliseconds since "
        "1970, unless --time_format gives a pattern.",
    )
    clock = np.floor(np.where(batch.bad, 0, written.clock)).astype(np.int64)
    zone = np.where(np.isnan(written.zone) & utc & has_clock(batch), 0, written.zone)
    offset = zone
    if col.UTC_OFFSET in batch.columns:
        given = read_numbers(batch, col.UTC_OFFSET, decimal_comma=decimal_comma)
        problem = f"is not an offset in minutes, such as -240.{unmap_hint(batch, col.UTC_OFFSET)}"
        batch.reject((np.abs(given) > 14 * 60) | (given % 15 > 0), col.UTC_OFFSET, problem)
        offset = np.where(np.isnan(given) | batch.bad, zone, given)
        zone = np.where(np.isnan(zone), offset, zone)
    if options.timezone:
        if np.isnan(zone).any():
            zone = np.where(np.isnan(zone), _offset_of_clock(clock, options.timezone), zone)
        offset = offsets_in_zone(clock - 60 * zone, options.timezone)
    seconds = clock - 60 * np.nan_to_num(zone).astype(np.int64)
    return {col.TIME: seconds, col.UTC_OFFSET: np.nan_to_num(offset).astype(np.int16)}


def has_clock(batch: Batch) -> np.ndarray:
    """Mark the times that are more than a date."""
    cells = pc.utf8_trim_whitespace(read_text(batch, col.TIME))
    return pc.binary_length(cells).to_numpy() > len("2020-04-03")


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


def _parse(batch: Batch, time_format: str | None) -> _Written:
    cells = pc.utf8_trim_whitespace(read_text(batch, col.TIME))
    batch.reject(pc.equal(cells, ""), col.TIME, f"is empty.{unmap_hint(batch, col.TIME)}")
    if time_format is None:
        with suppress(pa.ArrowInvalid):  # The commonest notation, in one step.
            cells[:1].cast(pa.timestamp("s"))  # Arrow is slow to fail on a whole column.
            clock = cells.cast(pa.timestamp("s")).cast(pa.int64()).to_numpy()
            return _Written(clock, np.full(len(cells), np.nan))
    if time_format is None or time_format in _NUMBER_FORMATS:
        written = _from_numbers(batch, cells, time_format)
    else:
        written = _from_pattern(cells, time_format)
    unread = np.isnan(written.clock)
    if time_format is None and unread.any():
        dates = _from_dates(cells.filter(unread))
        written.clock[unread], written.zone[unread] = dates.clock, dates.zone
    problem = (
        f"does not fit --time_format={time_format}." if time_format else "is not a valid time."
    )
    if time_format is None and batch.file.role.name == "table":
        problem = (
            "is not an ISO date such as 2020-04-03 18:30, or seconds since 1970. Say how it is "
            "written: --time_format=%d/%m/%Y for day first, --time_format='%m/%d/%Y %H:%M' for "
            "month first with a time, and so on."
        )
    batch.reject(np.isnan(written.clock), col.TIME, problem)
    return written


def _from_numbers(batch: Batch, cells: pa.Array, unit: str | None) -> _Written:
    digits = pc.ascii_is_decimal(cells)
    if not pc.all(digits).as_py():
        valid = pc.match_substring_regex(cells, _NUMBER)
        cells = pc.replace_substring(pc.if_else(valid, cells, None), ",", ".")
    numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if unit == "excel":
        clock = np.round((numbers - _EXCEL_1970) * DAY_SECONDS)
        return _Written(clock, np.full(len(cells), np.nan))
    known = numbers[~np.isnan(numbers)]
    for least, most, notation in _LOOKALIKES if unit is None and len(known) else ():
        if least <= known.min() and known.max() <= most:
            row = int(np.isfinite(numbers).argmax())
            how = "with" if batch.file.role.name == "table" else "with `convert table` and"
            raise batch.file.error(
                batch.lines[row],
                f"{col.TIME} {cells[row].as_py()} may be a date or a count since 1970. Settle it "
                f"{how} --time_format={notation}, or --time_format=seconds or milliseconds.",
            )
    seconds = {None: epoch_seconds(numbers), "seconds": numbers, "milliseconds": numbers / 1000}
    return _Written(seconds[unit], np.zeros(len(cells)))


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
