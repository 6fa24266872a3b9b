import pytest

import recbole_poi
from recbole_poi.data.store import write_dataset


@pytest.fixture(scope="session")
def folder_of(data_path, tmp_path_factory):
    """Train once for each model and settings, on the town or on other tables. Do not change it."""
    folders = {}

    def folder_of(model, tables=None, manifest=None, **settings):
        key = model, id(tables), str(manifest), str(settings)
        if key not in folders:
            path, output = data_path, tmp_path_factory.mktemp("run")
            if tables is not None:
                path = tmp_path_factory.mktemp("data")
                write_dataset(path / "town", tables, manifest or {})
            quick = {"epochs": 1, "show_progress": False, "use_gpu": False, **settings}
            recbole_poi.run(model, "town", data_path=path, output=output, **quick)
            folders[key] = output, tables  # Holding the tables keeps their id from being reused.
        return folders[key][0]

    return folder_of


@pytest.fixture(scope="session")
def loaded(folder_of):
    return lambda *args, **settings: recbole_poi.load(folder_of(*args, **settings))


@pytest.fixture(scope="session")
def carec(loaded):
    return loaded("CARec", epochs=8, n_topics=10, learning_rate=0.02)


@pytest.fixture(scope="session")
def visits_of(town):
    """A user's rows of the town, oldest first."""
    return lambda user: town.checkins[town.checkins["user_id"] == user]
