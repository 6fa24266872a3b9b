"""The Yelp Open Dataset: JSON Lines in every edition since 2013, and Kaggle's CSV copy.

Clock times, which the editions from 2019 on have, are UTC. The earlier editions' dates are local.
"""

import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import Batch, FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col

_WITH_COMMAS = (
    "Beer, Wine & Spirits",
    "Books, Mags, Music & Video",
    "Books, Mags, Music and Video",
    "Used, Vintage & Consignment",
    "Wills, Trusts, & Probates",
)
_CATEGORY = re.compile(f" *({'|'.join(_WITH_COMMAS)}|[^,]+)")


def _tidy_business(batch: Batch) -> Batch:
    """Separate categories by semicolons, as Kaggle does, and drop Kaggle's extra quotes."""
    cells = batch.columns.get(col.CATEGORIES)
    if cells and pa.types.is_string(cells.type):
        joined = [
            cell if cell.startswith("[") or ";" in cell else ";".join(_CATEGORY.findall(cell))
            for cell in cells.fill_null("").to_pylist()
        ]
        batch.columns[col.CATEGORIES] = pa.array(joined, pa.string())
    if batch.file.suffix == ".csv" and (names := batch.columns.get(col.NAME)):
        batch.columns[col.NAME] = pc.replace_substring_regex(names, '^"(.*)"$', r"\1")
    return batch


_ENDING = r"\.(jsonl?|csv)"
_BUSINESS = FileSpec(
    "business",
    f"(.*[_-])?business(es)?{_ENDING}",
    "places",
    withheld=("stars", "review_count"),
    list_separator=";",
    adjust=_tidy_business,
)
_REVIEW = FileSpec("review", f"(.*[_-])?reviews?{_ENDING}", required=(col.TIME,), utc=True)
_TIP = replace(_REVIEW, name="tip", pattern=f"(.*[_-])?tips?{_ENDING}", essential=True)


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read businesses, reviews and, on request, tips."""
    specs = [_BUSINESS, _REVIEW, _TIP] if collector.options.tips else [_BUSINESS, _REVIEW]
    expected = "review file such as yelp_academic_dataset_review.json or yelp_review.csv"
    collect(sources.files(source, specs, expected), collector)
