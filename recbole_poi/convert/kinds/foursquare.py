"""Dingqi Yang's Foursquare sets: TSMC2014, UbiComp2013, TIST2015 and WWW2019."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_poi.convert.cells import read_columns, with_numbered_ids
from recbole_poi.convert.collector import Collector, joined
from recbole_poi.convert.headers import CITY
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import Batch, FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col
from recbole_poi.data.geo import positions_km

_CITY_RADIUS_KM = 50
_TSMC_CITIES = {"nyc": ("nyc", "new york", "new york city"), "tky": ("tky", "tokyo")}
_POSITION = (col.LATITUDE, col.LONGITUDE)
_TSMC = (col.USER, col.PLACE, "", col.CATEGORIES, *_POSITION, col.UTC_OFFSET, col.TIME)
_VISITS = (col.USER, col.PLACE, col.TIME, col.UTC_OFFSET)
_VENUES = (col.PLACE, *_POSITION, col.CATEGORIES, "")
_EXPECTED = (
    "check-in file such as dataset_TSMC2014_NYC.txt, dataset_ubicomp2013_checkins.txt, "
    "dataset_TIST2015_Checkins.txt or dataset_WWW_Checkins_anonymized.txt"
)


def _file(release: str, name: str, stem: str, cells: tuple[str, ...], **more: Any) -> FileSpec:
    holds: Any = "checkins" if col.USER in cells else "places" if col.PLACE in cells else "other"
    return FileSpec(
        name, rf"(dataset_)?{stem}\.(txt|tsv)", holds, release=release, cells=cells, **more
    )


_ubicomp = partial(_file, "ubicomp", adjust=lambda batch: with_numbered_ids(batch, col.PLACE))
_FILES = [
    _ubicomp("checkins", "ubicomp2013_checkins", _VISITS[:2]),
    _ubicomp(
        "tips", "ubicomp2013_tips", (*_VISITS[:2], col.TEXT), encoding="latin-1", free_text=True
    ),
    _ubicomp(
        "tags",
        "ubicomp2013_tags",
        (col.PLACE, col.TAGS),
        encoding="gbk",
        free_text=True,
        list_separator=",",
    ),
    _file("tist", "checkins", "tist2015_checkins", _VISITS),
    _file("tist", "POIs", "tist2015_pois", _VENUES),
    _file("tist", "cities", "tist2015_cities", (CITY, *_POSITION, "", "", "")),
    _file("www", "checkins", "www_checkins_anonymized", _VISITS),
    _file("www", "POIs", "raw_pois", _VENUES),
]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read whichever of the sets the source holds."""
    specs = [*_tsmc_files(collector.options.city), *_FILES]
    others = collect(sources.files(source, specs, _EXPECTED), collector)
    # The global lists of venues cover far more than their check-ins do.
    collector.keep_unvisited = sources.opened[0].spec.release == "ubicomp"
    if collector.options.city and others and collector.listed:
        places = joined(collector.listed)
        collector.listed = [places.append_column(CITY, [_nearest_cities(places, others["cities"])])]


def _tsmc_files(cities: tuple[str, ...]) -> list[FileSpec]:
    """Return TSMC2014's files, as text and as Kaggle's CSV. `--city` chooses among them."""
    asked = {
        key: city for city in cities for key in _TSMC_CITIES if city.casefold() in _TSMC_CITIES[key]
    }
    specs = []
    for key in asked or _TSMC_CITIES:
        adjust = partial(_in_city, asked[key]) if asked else None
        text = _file(key, "tsmc", f"tsmc2014_{key}", _TSMC, encoding="latin-1", adjust=adjust)
        pattern = rf"(dataset_)?tsmc2014_{key}\.csv"
        specs += [
            text,
            replace(text, pattern=pattern, release=f"{key} csv", cells=(), required=(col.TIME,)),
        ]
    return specs


def _in_city(city: str, batch: Batch) -> Batch:
    batch.columns[CITY] = pa.repeat(city, len(batch.lines))
    return batch


def _nearest_cities(places: pa.Table, batches: list[Batch]) -> list[str]:
    """Return the city whose centre is nearest to each place, if one is near enough."""
    from scipy.spatial import KDTree  # Slow to import, and only this needs it.

    centres = pd.concat(pd.DataFrame(read_columns(batch))[~batch.bad] for batch in batches).dropna()
    tree = KDTree(positions_km(centres[list(_POSITION)].to_numpy()))
    # A place with no position goes to the centre of the Earth, which is near no city.
    points = np.nan_to_num(positions_km(places.select(_POSITION).to_pandas().to_numpy()))
    _, nearest = tree.query(points, distance_upper_bound=_CITY_RADIUS_KM)
    return np.array([*map(str, centres[CITY]), ""])[nearest].tolist()
