"""Google Local (Li, Shang and McAuley, 2022): reviews with text and times, and their places."""

from pathlib import Path

from recbole_poi.convert.collector import Collector
from recbole_poi.convert.reading import collect
from recbole_poi.convert.source_file import FileSpec
from recbole_poi.convert.sources import Sources
from recbole_poi.data import columns as col

_FILES = [
    FileSpec(
        "meta", r"meta-(?P<set>.*)\.json", "places", withheld=("avg_rating", "num_of_reviews")
    ),
    FileSpec(
        "review",
        r"review-(?P<set>.*?)(_10)?\.json",
        any_name=True,
        columns={col.NAME: ""},  # It is the reviewer's.
        required=(col.TIME,),
        has_bad_lines=True,  # Some reviews name no user.
    ),
]


def read(source: Path, sources: Sources, collector: Collector) -> None:
    """Read one state's reviews and places."""
    collect(sources.files(source, _FILES, "review file such as review-Vermont.json.gz"), collector)
