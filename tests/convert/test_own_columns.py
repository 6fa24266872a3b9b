"""Columns of the user's own: kept by choice, typed, and out of reach where they are held out."""

import numpy as np
import pandas as pd
import pytest

import recbole_poi
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.models import ClosedForm

VISITS = "user,place,Weather,temp,email\na,p,Rain,4.5,a@x\nb,q,,NA,b@x\n"
PLACES = "id,price,zip,is_open,open_late\np,2,02134,TRUE,1\nq,,10001,no,0\n"


def test_nothing_is_kept_unless_it_is_asked_for(table):
    result = table(VISITS, PLACES)
    assert (list(result.checkins), list(result.places)) == (["user_id", "item_id"], ["item_id"])
    assert "--keep=price,zip,is_open,open_late,weather,temp,email" in " ".join(result.summary.notes)


def test_kept_columns_are_recboles_tokens_and_floats(table):
    result = table(VISITS, PLACES, keep="weather,degrees=temp,price,zip,*open*")
    assert (result.checkins["weather"], result.checkins["degrees"]) == (["Rain", ""], [4.5, None])
    assert result.places == {
        "item_id": ["p", "q"],
        "price": [2, None],
        "zip": ["02134", "10001"],
        "is_open": [1, 0],
        "open_late": [1, 0],
    }
    header = (result.summary.folder / "city.inter").read_text().splitlines()[0]
    assert header.split()[2:] == ["weather:token", "degrees:float"]
    assert (
        "visits.csv",
        "temp",
        "degrees (kept as each check-in's number)",
    ) in result.summary.columns
    assert ("visits.csv", "email", "not used") in result.summary.columns


def test_a_misspelt_column_is_refused(table):
    with pytest.raises(recbole_poi.UserError, match="Did you mean Weather"):
        table(VISITS, keep="wether")


def test_a_column_with_one_value_for_each_place_is_the_places(table):
    rows = "".join(f"u{user},p{user % 2},{user % 2 + 1},{user}\n" for user in range(6))
    result = table("user,place,price,temp\n" + rows, keep="price,temp")
    assert (result.places["price"], len(result.checkins["temp"])) == ([1, 2], 6)


def test_they_reach_plugins_run_folders_and_answers_but_held_out_values_reach_no_model(
    town, tmp_path
):
    checkins = town.checkins.assign(ticket=np.arange(len(town.checkins)))
    places = town.places.assign(price=np.arange(len(town.places)) % 3, tier="gold")
    data = recbole_poi.Dataset.from_frames(checkins, places, keep="ticket,price,tier", split="time")
    seen = []

    class Dearest(ClosedForm):
        def __init__(self, config, dataset):
            super().__init__(config, dataset)
            self.price = dataset.training.places.columns["price"].fillna(0).to_numpy()
            seen.append(set(dataset.training.columns["ticket"]))

        def score(self, histories):
            return np.tile(self.price, (len(histories), 1))

    folder = recbole_poi.run(Dearest, data, output=tmp_path / "run").output
    answer = recbole_poi.load(folder).recommend("u1", top=3)
    assert answer[["price", "tier"]].to_numpy().tolist() == [[2, "gold"]] * 3
    assert seen == [set(data.checkins["ticket"][data.checkins["split"] == "train"])] * 2
    assert len(read_run(folder).data.columns) == len(checkins)


def test_a_trajectory_column_defines_the_trajectories(tmp_path):
    rows = pd.DataFrame({"user": "u", "place": list("abcdefg"), "split": ["train"] + ["test"] * 6})
    rows["time"] = pd.date_range("2024-01-01", periods=7, freq="h")
    rows["trail_id"] = [1, 2, 2, 3, 4, 4, 4]
    data = recbole_poi.Dataset.from_frames(rows)
    result = recbole_poi.run("MostVisited", data, targets="trajectory_end", output=tmp_path / "run")
    assert result.predictions()["item_id"].tolist() == ["c", "g"]
    reloaded = read_run(result.output).data.visits
    assert reloaded.trajectory_start.tolist() == [0, 1, 1, 3, 4, 4, 4]
