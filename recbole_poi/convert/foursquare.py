"""Dingqi Yang's Foursquare sets: TSMC2014, UbiComp2013, TIST2015 and WWW2019."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.cells import CITY, read_coordinates
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.delimited import read_delimited, read_release
from recbole_poi.convert.headers import CHECKIN_NAMES, Naming, find_header
from recbole_poi.convert.source_file import Batch, Role, SourceFile, require_rows
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col
from recbole_poi.data.geo import positions_km
from recbole_poi.errors import DataError

_CITY_RADIUS_KM = 50
_TSMC_CITIES = {"nyc": ("nyc", "new york", "new york city"), "tky": ("tky", "tokyo")}
_POSITION = (col.LATITUDE, col.LONGITUDE)
_TSMC = (col.USER, col.PLACE, "", col.CATEGORIES, *_POSITION, col.UTC_OFFSET, col.TIME)
_VISITS = (col.USER, col.PLACE, col.TIME, col.UTC_OFFSET)
_VENUES = (col.PLACE, *_POSITION, col.CATEGORIES, "")


def _role(release: str, name: str, stem: str, *, checkins: bool = False) -> Role:
    return Role(name, rf"(dataset_)?{stem}\.(txt|tsv|csv)", release, checkins)


# Each file's columns and its encoding.
_FILES = {
    _role("nyc", "tsmc", "tsmc2014_nyc", checkins=True): (_TSMC, "latin-1"),
    _role("tky", "tsmc", "tsmc2014_tky", checkins=True): (_TSMC, "latin-1"),
    _role("ubicomp", "checkins", "ubicomp2013_checkins", checkins=True): (_VISITS[:2], "utf-8"),
    _role("ubicomp", "tips", "ubicomp2013_tips", checkins=True): (
        (col.USER, col.PLACE, col.TEXT),
        "latin-1",
    ),
    _role("ubicomp", "tags", "ubicomp2013_tags"): ((col.PLACE, col.TAGS), "gbk"),
    _role("tist", "checkins", "tist2015_checkins", checkins=True): (_VISITS, "utf-8"),
    _role("tist", "POIs", "tist2015_pois"): (_VENUES, "utf-8"),
    _role("tist", "cities", "tist2015_cities"): ((CITY, *_POSITION, "", "", ""), "utf-8"),
    _role("www", "checkins", "www_checkins_anonymized", checkins=True): (_VISITS, "utf-8"),
    _role("www", "POIs", "raw_pois"): (_VENUES, "utf-8"),
}
_EXPECTED = (
    "check-in file such as dataset_TSMC2014_NYC.txt, dataset_ubicomp2013_checkins.txt, "
    "dataset_TIST2015_Checkins.txt or dataset_WWW_Checkins_anonymized.txt"
)


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read whichever of the sets the source holds."""
    asked = {city.casefold(): city for city in collector.options.city}
    # TSMC2014 has a file per city, so there --city chooses the file.
    chosen = {
        key: asked[name] for key, names in _TSMC_CITIES.items() for name in names if name in asked
    }
    roles = [
        role for role in _FILES if role.name != "tsmc" or role.release in (chosen or _TSMC_CITIES)
    ]
    centres = []
    for file in sources.files(source, roles, _EXPECTED):
        release = file.role.release
        collector.list_separator = "," if release == "ubicomp" else ""
        # The global lists of venues cover far more than their check-ins do.
        collector.keep_unvisited = release == "ubicomp"
        for batch in _batches(file, collector.options.encoding):
            if release in chosen:
                batch.columns[CITY] = pa.repeat(chosen[release], len(batch.lines))
            if file.role.checkins:
                collector.add_checkins(batch, order=roles.index(file.role), utc=True)
            elif file.role.name == "cities":
                degrees = read_coordinates(batch, decimal_comma=False)
                centres.append(pd.DataFrame({CITY: batch.columns[CITY], **degrees})[~batch.bad])
            else:
                collector.add_places(batch)
    found = {file.role for file in sources.opened}
    missing = [role.name for role in roles if role.release == release and role not in found]
    collector.notes += [f"No {name} file was found." for name in missing]
    if asked and centres and "POIs" not in missing:
        places = collector.listed_places()
        collector.set_listed_places(places.assign(**{CITY: _cities(places, pd.concat(centres))}))


def _batches(file: SourceFile, encoding: str | None) -> Iterator[Batch]:
    names, usual = _FILES[file.role]
    if file.suffix == ".csv":
        header = find_header(file, Naming(CHECKIN_NAMES, {}, ""), encoding=encoding)
        if col.TIME in names and col.TIME not in header.layout.positions:
            raise DataError(
                f"{file.label} has no column of times, such as utcTimestamp. Download it again or, "
                "for a table of your own, use `convert table`."
            )
        return require_rows(file, read_delimited(file, header.body, header.layout))
    free_text = names[-1] in (col.TEXT, col.TAGS)
    batches = read_release(file, names, encoding=encoding or usual, open_ended=free_text)
    return map(_with_numbered_ids, batches) if file.role.release == "ubicomp" else batches


def _with_numbered_ids(batch: Batch) -> Batch:
    for column in (col.USER, col.PLACE):
        if column in batch.columns:
            numbered = np.asarray(pc.ascii_is_decimal(batch.columns[column]))
            batch.reject(~numbered, column, "is not a whole number.")
    return batch


def _cities(places: pd.DataFrame, centres: pd.DataFrame) -> np.ndarray:
    """Return the city whose centre is nearest to each place, if one is near enough."""
    from scipy.spatial import KDTree  # Slow to import, and only this needs it.

    centres = centres.dropna()
    tree = KDTree(positions_km(centres[list(_POSITION)].to_numpy()))
    # A place with no position goes to the centre of the Earth, which is near no city.
    points = np.nan_to_num(positions_km(places[list(_POSITION)].to_numpy()))
    _, nearest = tree.query(points, distance_upper_bound=_CITY_RADIUS_KM)
    return np.array([*centres[CITY], ""], dtype=object)[nearest]
