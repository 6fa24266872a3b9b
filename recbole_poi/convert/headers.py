"""Recognising a table's columns by their usual names."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from recbole_poi.convert.cells import CITY
from recbole_poi.convert.delimited import Layout
from recbole_poi.convert.source_file import Block, SourceFile
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError, did_you_mean

# A time of day in a column of its own, beside a date.
CLOCK = "time_of_day"
_SEPARATORS = ",;\t|"
_HEADER_LINES = 100
_HEADER_CHARACTERS = 1 << 16

_PERSON = "(user|customer|member|author|reviewer|visitor)"
_VENUE = "(item|place|poi|venue|business|location|restaurant|shop|store|spot|gmap)"
# Patterns for a heading in lower case, without spaces or punctuation. Earlier ones win.
_DETAILS = {
    col.NAME: (f"{_VENUE}name", "name"),
    col.CATEGORIES: ("categories", f"{_VENUE}?(categories|category(name)?)"),
    col.TAGS: ("tags", f"{_VENUE}tags"),
    CITY: ("city",),
    col.PRIVATE: (f"(is)?private|{_VENUE}(is)?private",),
    col.LATITUDE: ("latitude", "lat"),
    col.LONGITUDE: ("longitude", "lon|lng|long"),
}
CHECKIN_NAMES = {
    col.USER: ("userid", f"{_PERSON}id|uid", f"{_PERSON}|username"),
    col.PLACE: ("itemid", f"{_VENUE}id|locid", _VENUE),
    col.TIME: (
        "timestamp",
        "(utc|local|unix|checkin|visit|review)(timestamp|datetime|time)|(timestamp|time)(utc|ms)"
        "|datetime|(created|visited|posted|checkedin)at",
        "(checkin|visit|review)?date",
        "time|ts",
    ),
    CLOCK: ("timeofday",),
    col.UTC_OFFSET: ("utcoffset", "(timezone|tz)offset"),
    col.RATING: ("rating", "stars?|(review|star)rating|reviewstars"),
    col.SENTIMENT: ("sentiment",),
    col.SPLIT: ("split",),
    col.TEXT: ("text", "(review|tip|comment|post)text", "review|tip|comment|caption|content|body"),
    **_DETAILS,
    # Beside a check-in, plain "tags" are the post's, and would carry held-out text into a place.
    col.TAGS: (f"{_VENUE}tags",),
}
PLACE_NAMES = {col.PLACE: (*CHECKIN_NAMES[col.PLACE][:2], "id", _VENUE), **_DETAILS}


def _plain(heading: str) -> str:
    untyped = re.sub(r":(token|float)(_seq)?\s*$", "", heading)
    return re.sub(r"[\W_]", "", untyped.casefold())


@dataclass(frozen=True)
class Naming:
    """How to recognise the columns of one table.

    Attributes:
        usual: The patterns for each of our columns.
        given: The user's heading for a column, or an empty one to leave it out.
        option: The option through which the user gives them. Empty for a published file.
    """

    usual: Mapping[str, Sequence[str]]
    given: Mapping[str, str]
    option: str = "columns"

    def __post_init__(self) -> None:
        for name in self.given.keys() - self.usual.keys():
            hint = did_you_mean(name, self.usual) or f" Choose from: {', '.join(self.usual)}."
            raise DataError(
                f"--{self.option} takes OURS=YOURS, and {name!r} is not a column of ours.{hint}"
            )

    @property
    def required(self) -> list[str]:
        """The columns that make a line the header."""
        return [name for name in (col.USER, col.PLACE) if name in self.usual]

    def candidates(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """Return, for each column that is named, the positions that could be it."""
        plain = [_plain(heading) for heading in headings]
        found = {
            name: [at for at, heading in enumerate(headings) if heading.strip() == wanted]
            or [at for at, heading in enumerate(plain) if heading and heading == _plain(wanted)]
            for name, wanted in self.given.items()
            if wanted
        }
        free = sorted(set(range(len(plain))) - set(chain(*found.values())))
        for name, patterns in self.usual.items():
            for pattern in () if name in self.given else patterns:
                if matches := [at for at in free if re.fullmatch(pattern, plain[at])]:
                    found[name] = matches
                    break
        dated = col.TIME not in self.given and found.get(col.TIME)
        if dated and plain[dated[0]].endswith("date") and "time" in plain:
            found |= {} if CLOCK in self.given else {CLOCK: [plain.index("time")]}
        return {name: matches for name, matches in found.items() if matches}

    def positions(self, file: SourceFile, headings: Sequence[str]) -> dict[str, int]:
        """Return the position of each of our columns that the table has."""
        found = self.candidates(headings)
        listed = ", ".join(repr(heading[:40]) for heading in headings[:30])
        pair = [col.LATITUDE, col.LONGITUDE] if {col.LATITUDE, col.LONGITUDE} & set(found) else []
        for name in [*self.required, *filter(self.given.get, self.given), *pair]:
            if name not in found:
                wanted = repr(self.given[name]) if self.given.get(name) else f"for {name}"
                advice = f"Name the right one with --{self.option}={name}=HEADING."
                raise DataError(
                    f"{file.label} has no column {wanted}. Its columns are {listed}. "
                    + (advice if self.option else "For a table of your own, use `convert table`.")
                )
        for name, matches in found.items():
            if len(matches) > 1:
                raise DataError(
                    f"In {file.label}, both {headings[matches[0]]!r} and {headings[matches[1]]!r} "
                    f"could be {name}. Rename one, or choose with --{self.option}={name}=HEADING."
                )
        return {name: matches[0] for name, matches in found.items()}


@dataclass(frozen=True)
class Header:
    """A header line, how the rows below it divide, and those rows."""

    headings: list[str]
    layout: Layout
    body: Iterator[Block]


def find_header(
    file: SourceFile, naming: Naming, *, encoding: str | None, quotes: bool = True
) -> Header:
    """Find the first line that names the required columns. Its separator is the file's."""
    blocks = file.blocks(encoding or "utf-8")
    first = next(blocks, Block(b"", 1, 0))
    if not first.data.strip():
        raise DataError(f"{file.label} is empty. It needs a header and a row per line.")
    start, closest, best = io.BytesIO(first.data), ([""], ",", 0), (False, -1, 0)
    for number, line in enumerate(islice(start, _HEADER_LINES), 1):
        text = line[:_HEADER_CHARACTERS].decode(errors="ignore").rstrip("\n")
        for separator in _SEPARATORS:
            row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            found = naming.candidates(row)
            score = (found.keys() >= set(naming.required), len(found), len(row) > 1)
            if score > best:
                closest, best = (row, separator, number), score
        if best[0]:
            break
    headings, separator, number = closest
    while len(headings) > 1 and not headings[-1].strip():
        headings.pop()
    layout = Layout(separator, naming.positions(file, headings), len(headings), quotes=quotes)
    rest = Block(start.read(), number + 1, first.line_count - number)
    return Header([heading.strip() for heading in headings], layout, chain([rest], blocks))
