"""The split files of GETNext, which STHGCN and LLM4POI use too."""

from pathlib import Path

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.kinds.table import split_files
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col

_WHOLE = FileSpec(
    "check-in",
    "",
    release="whole",
    any_name=True,
    columns={col.TIME: "UTC_time", col.UTC_OFFSET: "timezone"},
)
_FILES = [*split_files(_WHOLE, r"(?P<set>.*_)?{}\.csv"), _WHOLE]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the parts, with their trajectories."""
    collect(sources.files(source, _FILES, "NYC_train.csv, NYC_val.csv or NYC_test.csv"), collector)
