"""The Yelp Open Dataset: JSON Lines in every edition since 2013, and Kaggle's CSV copy.

A business's all-time stars and review count are left out, since they sum up held-out reviews.
Clock times, which the editions from 2019 on have, are UTC. The earlier editions' dates are local.
"""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.cells import CITY
from recbole_poi.convert.collector import Collector
from recbole_poi.convert.delimited import read_delimited
from recbole_poi.convert.headers import Naming, find_header
from recbole_poi.convert.json_lines import read_known_json
from recbole_poi.convert.source_file import Batch, Role, SourceFile, require_rows
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError

_BUSINESS = Role("business", r"(.*[_-])?business(es)?\.(jsonl?|csv)")
_REVIEW = Role("review", r"(.*[_-])?reviews?\.(jsonl?|csv)", checkins=True)
_TIP = Role("tip", r"(.*[_-])?tips?\.(jsonl?|csv)", checkins=True)
_TIP_KEYS = {col.USER: "user_id", col.PLACE: "business_id", col.TIME: "date", col.TEXT: "text"}
_KEYS = {
    _BUSINESS: {
        col.PLACE: "business_id",
        col.NAME: "name",
        col.CATEGORIES: "categories",
        CITY: "city",
        col.LATITUDE: "latitude",
        col.LONGITUDE: "longitude",
    },
    _REVIEW: {**_TIP_KEYS, col.RATING: "stars"},
    _TIP: _TIP_KEYS,
}
_NUMBERS = dict.fromkeys(["stars", "latitude", "longitude"], pa.float64())


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read businesses, reviews and, on request, tips."""
    roles = [_BUSINESS, _REVIEW, *([_TIP] if collector.options.tips else [])]
    expected = "review file such as yelp_academic_dataset_review.json or yelp_review.csv"
    for file in sources.files(source, roles, expected):
        for batch in require_rows(file, _batches(file, collector.options.encoding)):
            if file.role != _BUSINESS:
                order = roles.index(file.role)
                collector.add_checkins(batch, order=order, utc=True, zone_from_position=True)
                continue
            collector.list_separator = ";" if file.suffix == ".csv" else ","
            if file.suffix == ".csv":  # Kaggle's names are quoted twice.
                names = batch.columns[col.NAME]
                batch.columns[col.NAME] = pc.replace_substring_regex(names, '^"(.*)"$', r"\1")
            collector.add_places(batch)
    missing = set(roles) - {file.role for file in sources.opened}
    if _TIP in missing:
        raise DataError(f"{source} holds no tip file. Add it, or leave out --tips.")
    collector.notes += [f"No {role.name} file was found." for role in roles if role in missing]


def _batches(file: SourceFile, encoding: str | None) -> Iterator[Batch]:
    keys = _KEYS[file.role]
    if file.suffix == ".csv":
        header = find_header(file, Naming(dict.fromkeys(keys, ()), keys, ""), encoding=encoding)
        return read_delimited(file, header.body, header.layout)
    types = {key: _NUMBERS.get(key, pa.string()) for key in keys.values()}
    schemas = [pa.schema(types)]
    if file.role == _BUSINESS:  # Categories were a list until 2018.
        schemas.append(pa.schema({**types, "categories": pa.list_(pa.string())}))
    return read_known_json(file, keys, schemas, encoding)
