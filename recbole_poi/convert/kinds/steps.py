"""Massive-STEPS (Wongso, Xue and Salim, 2025). Its split is random by trail, not by time."""

from pathlib import Path

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.kinds.table import split_files
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col

_WHOLE = FileSpec(
    "check-in", r"(?P<set>.*)checkins\.csv", release="whole", any_name=True, required=(col.TIME,)
)
_FILES = [*split_files(_WHOLE, r"(?P<set>.*)checkins_{}\.csv"), _WHOLE]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read one city's parts or, without them, its file of all check-ins."""
    collect(sources.files(source, _FILES, "CITY_checkins_train.csv"), collector)
