"""Recognising a table's columns by their usual names."""

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from recbole_poi.convert.source_file import SourceFile
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError, did_you_mean

# Columns that help to read others, and are not stored.
CITY = "city"
CLOCK = "time_of_day"
LOCAL_TIME = "local_time"
POSITION = "position"

_PERSON = "(user|customer|member|author|reviewer|visitor|createdby)"
_VENUE = "(item|place|poi|venue|business|location|restaurant|shop|store|spot|gmap)"
_MOMENT = "(timestamp|datetime|time)"
# Patterns for a heading in lower case, without spaces or punctuation. Earlier ones win.
_DETAILS = {
    col.NAME: (f"{_VENUE}name", "name"),
    col.CATEGORIES: ("categories", f"{_VENUE}?(categories|category)", f"{_VENUE}?cat(egory)?name"),
    col.TAGS: ("tags", f"{_VENUE}tags"),
    CITY: ("city", f"{_VENUE}city"),
    col.PRIVATE: (f"{_VENUE}?(is)?private",),
    col.LATITUDE: ("latitude", "lat", f"{_VENUE}+(latitude|lat)"),
    col.LONGITUDE: ("longitude", "lon|lng|long", f"{_VENUE}+(longitude|lon|lng)"),
    POSITION: (
        "(geo)?coord(inate)?s|latl(on|ng|ong)|l(on|ng)lat",
        "geom(etry)?|position|point|wkt",
    ),
}
_CHECKINS = {
    col.USER: ("userid", f"{_PERSON}id|uid", f"{_PERSON}|username", "entityid"),
    col.PLACE: ("itemid", f"{_VENUE}id|locid", _VENUE),
    col.TIME: (
        "timestamp",
        f"utc{_MOMENT}|{_MOMENT}utc",
        f"(local|unix|checkin|visit|review){_MOMENT}|{_MOMENT}ms|datetime"
        "|(created|visited|posted|checkedin)at",
        "(checkin|visit|review)?date",
        "time|ts",
    ),
    LOCAL_TIME: (f"local{_MOMENT}",),
    CLOCK: ("timeofday",),
    col.UTC_OFFSET: ("utcoffset", "(timezone|tz)offset(inminutes)?"),
    col.RATING: ("rating", "stars?|(review|star)rating|reviewstars"),
    col.SENTIMENT: ("sentiment",),
    col.SPLIT: ("split",),
    col.TRAJECTORY: ("trajectory(id)?", "(traj|trail|pseudosessiontrajectory)id"),
    col.TEXT: ("text", "(review|tip|comment|post)text", "review|tip|comment|caption|content|body"),
    **_DETAILS,
    # Beside a check-in, plain "tags" are the post's, and would carry held-out text into a place.
    col.TAGS: (f"{_VENUE}tags",),
}
_PLACES = {col.PLACE: (*_CHECKINS[col.PLACE][:2], "id|geoid", _VENUE), **_DETAILS}
OUR_COLUMNS = {*_CHECKINS, *_PLACES}


def required_columns(file: SourceFile) -> list[str]:
    """Return the columns that make a line the header."""
    return [name for name in (col.USER, col.PLACE) if name in _usual(file)]


def find_columns(file: SourceFile, headings: Sequence[str]) -> dict[str, list[int]]:
    """Return, for each of our columns that a table has, the positions that could be it."""
    given = file.spec.columns
    plain = [_plain(heading) for heading in headings]
    found = {name: _named(wanted, headings) for name, wanted in given.items() if wanted}
    for name, patterns in _usual(file).items():
        free = [at for at in range(len(plain)) if not any(at in taken for taken in found.values())]
        for pattern in () if name in given else patterns:
            if name == col.NAME and pattern == "name" and _is_likely_the_users(file):
                continue
            if matches := [at for at in free if re.fullmatch(pattern, plain[at])]:
                found[name] = matches
                break
    is_date = any(plain[at].endswith("date") for at in found.get(col.TIME, ()))
    if is_date and "time" in plain and not given.keys() & {col.TIME, CLOCK}:
        found[CLOCK] = [plain.index("time")]
    if col.LATITUDE in found:
        found.pop(POSITION, None)
    return {name: matches for name, matches in found.items() if matches}


def choose_columns(file: SourceFile, headings: Sequence[str]) -> dict[str, int]:
    """Return the position of each column to read, and record the choice in the file."""
    spec = file.spec
    for name in spec.columns.keys() - _usual(file).keys():
        hint = did_you_mean(name, _usual(file)) or f" Choose from: {', '.join(_usual(file))}."
        raise DataError(
            f"--{spec.option} takes OURS=YOURS, and {name!r} is not a column of ours.{hint}"
        )
    found = find_columns(file, headings)
    pair = [col.LATITUDE, col.LONGITUDE] if found.keys() & {col.LATITUDE, col.LONGITUDE} else []
    for name in [
        *required_columns(file),
        *filter(spec.columns.get, spec.columns),
        *spec.required,
        *pair,
    ]:
        if name not in found:
            raise _missing(file, name, headings)
    for name, (first, *others) in found.items():
        if others:
            advice = f", or choose with --{spec.option}={name}={shlex.quote(headings[first])}"
            raise DataError(
                f"In {file.label}, both {headings[first]!r} and {headings[others[0]]!r} could be "
                f"{name}. Rename one{advice if spec.option else ''}."
            )
    positions = {name: matches[0] for name, matches in found.items()}
    positions |= _kept(file, headings, set(positions.values()))
    file.headings = list(headings)
    file.read_as |= {name: headings[at] for name, at in positions.items()}
    return positions


def field_name(heading: str) -> str:
    """Return the name under which a column of the user's own is stored."""
    return re.sub(r"\W+", "_", _untyped(heading).casefold()).strip("_")


def matches_keep(entry: str, heading: str) -> bool:
    """Return whether an entry of `--keep` names a heading. It may be `NAME=HEADING`, or a glob."""
    wanted = entry.rpartition("=")[2]
    if "*" in wanted:
        return fnmatchcase(field_name(heading), wanted.casefold())
    return bool(_named(wanted, [heading]))


def _kept(file: SourceFile, headings: Sequence[str], taken: set[int]) -> dict[str, int]:
    kept = {}
    for entry in file.options.keep:
        for at, heading in enumerate(headings):
            if at in taken or heading in file.spec.withheld or not matches_keep(entry, heading):
                continue
            name = field_name(entry.partition("=")[0] if "=" in entry else heading)
            if name in OUR_COLUMNS or name in col.RESERVED or not name or name in kept:
                raise DataError(
                    f"{heading!r} cannot be kept under that name, which is taken. Rename it, as in "
                    f"--keep={shlex.quote(f'own_{name}={heading}')}."
                )
            kept[name] = at
            taken.add(at)
    return kept


def _missing(file: SourceFile, name: str, headings: Sequence[str]) -> DataError:
    option = file.spec.option
    wanted = repr(file.spec.columns[name]) if file.spec.columns.get(name) else f"for {name}"
    listed = ", ".join(repr(heading[:40]) for heading in headings[:30])
    advice = "For a table of your own, use `convert table`."
    if option:
        advice = f"Name the right one with --{option}={name}=HEADING."
    return DataError(f"{file.label} has no column {wanted}. Its columns are {listed}. {advice}")


def _usual(file: SourceFile) -> dict[str, tuple[str, ...]]:
    return _PLACES if file.spec.holds == "places" else _CHECKINS


def _is_likely_the_users(file: SourceFile) -> bool:
    """Return whether a plain `name` is more likely the user's, since places have a file."""
    return file.spec.holds == "checkins" and file.options.places is not None


def _named(wanted: str, headings: Sequence[str]) -> list[int]:
    exact = [at for at, heading in enumerate(headings) if heading.strip() == wanted]
    return exact or [at for at, one in enumerate(headings) if _plain(one) == _plain(wanted) != ""]


def _untyped(heading: str) -> str:
    return re.sub(r":(token|float)(_seq)?\s*$", "", heading)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", _untyped(heading).casefold())
