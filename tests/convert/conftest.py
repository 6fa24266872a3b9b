from types import SimpleNamespace

import pytest

from recbole_poi import convert_data
from recbole_poi.data.store import read_dataset


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file in the source folder, and return its path."""

    def write(name, content):
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def convert(tmp_path):
    """Convert, and return the summary with both tables as they load, in lists by column."""

    def convert(kind, source, **options):
        summary = convert_data(kind, source, dataset="city", data_path=tmp_path / "sets", **options)
        tables = read_dataset(summary.folder, with_text=True)
        checkins, places = (
            frame.astype(object).where(frame.notna(), None).to_dict("list")
            for frame in (tables.checkins, tables.places)
        )
        return SimpleNamespace(summary=summary, checkins=checkins, places=places)

    return convert


@pytest.fixture
def table(write, convert):
    """Convert a table given as text."""

    def table(content, places=None, *, name="visits.csv", **options):
        places = write("places.csv", places) if places else None
        return convert("table", write(name, content), places=places, **options)

    return table


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("recbole_poi.convert.source_file.BLOCK_BYTES", 16)
