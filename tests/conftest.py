import pytest

from recbole_poi.data.store import write_dataset
from recbole_poi.data.synthetic import synthetic_city


@pytest.fixture(scope="session")
def town():
    """The tables of a small synthetic city. Copy before changing them."""
    return synthetic_city(users=70, places=90, checkins=1200, seed=1)


@pytest.fixture(scope="session")
def data_path(tmp_path_factory, town):
    """A data_path that holds the data set `town`."""
    path = tmp_path_factory.mktemp("data")
    write_dataset(path / "town", town, {"synthetic": True})
    return path


@pytest.fixture
def run(data_path, tmp_path_factory):
    """`recbole_poi.run` on the town, for one quiet epoch, into a new folder."""
    import recbole_poi

    def run(model, **settings):
        output = tmp_path_factory.mktemp("run")
        quick = {"dataset": "town", "data_path": data_path, "epochs": 1, "show_progress": False}
        return recbole_poi.run(model, **{**quick, "output": output, **settings})

    return run
