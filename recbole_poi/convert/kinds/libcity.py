"""LibCity's atomic files: visits in `.dyna`, and places in `.geo`."""

from pathlib import Path

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col

_FILES = [
    FileSpec("geo", r"(?P<set>.*)\.geo", "places", columns={col.PLACE: "geo_id"}),
    FileSpec(
        "dyna",
        r"(?P<set>.*)\.dyna",
        any_name=True,
        columns={col.USER: "entity_id", col.PLACE: "location"},
        utc=True,
    ),
]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the visits and the places."""
    collect(sources.files(source, _FILES, "file NAME.dyna"), collector)
