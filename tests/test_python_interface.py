"""DataFrames in and out, models by class, and errors by kind."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recbole_poi as rp
from recbole_poi.models import EASE, ClosedForm


@pytest.fixture(scope="module")
def data(town):
    return rp.Dataset.from_frames(town.checkins, town.places)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_frames_give_the_data_set_that_their_files_give(town):
    checkins = town.checkins.rename(columns={"user_id": "Customer", "item_id": "venue_id"})
    checkins["timestamp"] = pd.to_datetime(checkins["timestamp"], unit="s")
    checkins = checkins.drop(columns="utc_offset")
    places = town.places.assign(categories=town.places["categories"].str[0])
    checkins.to_csv("visits.csv", index=False)
    places.to_csv("places.csv", index=False)
    options = {"timezone": "America/New_York", "columns": {"user_id": "Customer"}}
    rp.convert_data("table", "visits.csv", places="places.csv", dataset="files", **options)
    stored, direct = rp.Dataset.load("files"), rp.Dataset.from_frames(checkins, places, **options)
    for first, second in ((stored.checkins, direct.checkins), (stored.places, direct.places)):
        pd.testing.assert_frame_equal(first.astype(object), second.astype(object), check_like=True)
    assert rp.run("EASE", direct).test == rp.run("EASE", "files").test


@pytest.mark.parametrize("model", ["Locus", "CARec", "GRU+CAPE", "EASE"])
def test_fit_learns_from_every_row_writes_nothing_and_saves_on_request(data, model):
    recommender = rp.fit(model, data, epochs=2, show_progress=False)
    answer = recommender.recommend(user="u1", top=5)
    assert len(answer) == 5 and not any(Path().iterdir())
    recommender.save("saved/mine")
    pd.testing.assert_frame_equal(rp.load("saved/mine").recommend(user="u1", top=5), answer)
    assert set(pd.read_parquet("saved/mine/checkins.parquet")["split"]) == {"train"}
    with pytest.raises(rp.RunFolderError, match="not an empty folder"):
        recommender.save("saved/mine")


def test_the_callers_frames_are_left_as_they_were(town):
    checkins, places = town.checkins.copy(), town.places.copy()
    data = rp.Dataset.from_frames(checkins, places, min_user_checkins=15)
    data.checkins["rating"] = 0
    pd.testing.assert_frame_equal(checkins, town.checkins)
    pd.testing.assert_frame_equal(places, town.places)
    assert data.checkins["rating"].min() >= 1


def test_a_saved_data_set_loads_again(data):
    data.save("mine")
    assert rp.run("EASE", "mine").test == rp.run("EASE", data).test


@pytest.mark.parametrize("task", ["discover", "next"])
def test_predictions_give_the_metrics_and_real_ids(data, task):
    result = rp.run("EASE", data, task=task)
    rows = result.predictions()
    recall = (rows["rank"] <= 10).groupby(rows["case"]).mean().mean()
    assert recall == pytest.approx(result.test["recall@10"], abs=1e-6)
    visited = set(zip(data.checkins["user_id"], data.checkins["item_id"], strict=True))
    assert set(zip(rows["user_id"], rows["item_id"], strict=True)) <= visited
    hits = rows[rows["rank"] <= 10]
    assert [row.top[row.rank - 1] for row in hits.itertuples()] == hits["item_id"].tolist()


def test_a_model_is_a_name_or_a_class(data):
    class Alphabetical(ClosedForm):
        def score(self, histories):
            return np.tile(-np.arange(self.n_items, dtype=float), (len(histories), 1))

    table = rp.compare(["Pop", EASE, Alphabetical], data).to_frame().set_index("model")
    assert list(table.index) == ["Pop", "EASE", "Alphabetical"]
    assert table.loc["EASE", "ndcg@10"] == rp.run("EASE", data).test["ndcg@10"]


def test_errors_say_their_kind(data):
    recommender = rp.fit("Pop", data)
    mistakes = {
        rp.SettingsError: lambda: rp.run("Pop", data, epoch=1),
        rp.DataError: lambda: rp.Dataset.from_frames(pd.DataFrame({"colour": ["red"]})),
        rp.RunFolderError: lambda: rp.load("nowhere"),
        rp.UnknownIdError: lambda: recommender.recommend("nobody"),
        rp.RequestError: lambda: recommender.recommend("u1", radius_km=1),
        rp.ModelError: lambda: rp.run("CARec", data, learner="sgd", learning_rate=1e30),
    }
    for kind, mistake in mistakes.items():
        with pytest.raises(rp.UserError) as caught:
            mistake()
        assert caught.type is kind


def test_names_complete_in_a_notebook():
    assert {"Dataset", "fit", "compare"} <= set(dir(rp))
    assert all(getattr(rp, name) for name in dir(rp))


def test_serving_loads_no_training_code(data):
    rp.fit("Locus", data, epochs=1).save("run")
    program = (
        "import sys, recbole_poi; recbole_poi.load('run').recommend('u1');"
        "assert not {'recbole_poi.training', 'recbole_poi.experiment', 'ray'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
