"""SNAP's Gowalla and Brightkite (Cho, Myers and Leskovec, KDD 2011)."""

from pathlib import Path

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col

_FILES = [
    FileSpec(
        "check-in",
        r".*totalcheckins\.txt",
        any_name=True,
        cells=(col.USER, col.TIME, col.LATITUDE, col.LONGITUDE, col.PLACE),
        has_bad_lines=True,  # A few rows are empty or have an impossible position.
    ),
    FileSpec("spots", r"(gowalla_)?spots\.(txt|csv)", "places"),
]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read the check-ins, and the places' names if they are there."""
    collector.keep_unvisited = False
    collect(sources.files(source, _FILES, "loc-gowalla_totalCheckins.txt"), collector)
