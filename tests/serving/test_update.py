"""`update` gives what a model would know had the changes been there from the start."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recbole_poi
from recbole_poi import Dataset, ModelError, UserError
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.cli.main import main
from recbole_poi.convert.additions import AdditionReader

OPENED = pd.DataFrame(
    {
        "id": ["fresh"],
        "name": ["Fresh Yerba"],
        "categories": ["Mate Room"],
        "lat": [40.0],
        "lon": [-74.0],
    }
)


@pytest.fixture(scope="module")
def halves(town):
    rows = town.checkins
    is_new = (rows["timestamp"] > rows["timestamp"].quantile(0.8)) | (rows["user_id"] == "u7")
    return replace(town, checkins=rows[~is_new]), rows[is_new]


def ids(answer):
    return answer["item_id"].tolist()


@pytest.mark.parametrize(
    "model", ["EASE", "ItemKNN", "UCF", "USG", "TimeKNN", "ALS", "ChebyCF", "Pop"]
)
def test_a_neighbour_model_equals_one_fitted_on_everything(model, loaded, halves, town):
    after = loaded(model, halves[0]).update(halves[1])
    whole = recbole_poi.fit(model, Dataset(town, "town"), show_progress=False)
    pd.testing.assert_frame_equal(after.recommend_many(), whole.recommend_many(), rtol=1e-3)


@pytest.mark.parametrize("model", ["Locus", "CARec"])
def test_new_users_and_places_are_served_and_saved(model, loaded, halves, tmp_path):
    before = loaded(model, halves[0], epochs=3)
    answer = before.recommend("u1")
    visits = pd.DataFrame(
        {"user_id": ["u2", "u3", "u4"], "item_id": "fresh", "timestamp": "2030-01-01 12:00"}
    )
    after = before.update(halves[1]).update(visits, OPENED)
    assert "u7" in after.users and "u7" not in before.users
    pd.testing.assert_frame_equal(before.recommend("u1"), answer)
    assert set(after.recommend("u7")["source"]) == {model}
    fresh = after.recommend("u1", words="yerba room")
    assert ids(fresh) == ["fresh"]
    assert after.recommend("u1", top=91).set_index("item_id")["score"]["fresh"] != 0
    after.save(tmp_path / "next")
    again = recbole_poi.load(tmp_path / "next")
    pd.testing.assert_frame_equal(again.recommend("u7"), after.recommend("u7"))


def test_locus_keeps_its_answers_when_only_indices_move(loaded):
    before = loaded("Locus", refit=True, epochs=3)
    after = before.update(
        places=OPENED.assign(id="0 sorts first", categories="A kind that does too")
    )
    lists = [
        own.recommend_many(top=top).set_index(["user_id", "item_id"]).index
        for own, top in ((before, 10), (after, 11))
    ]
    assert lists[0].isin(lists[1]).mean() > 0.9


def test_sending_the_same_rows_again_adds_nothing(loaded, halves):
    once = loaded("EASE", halves[0]).update(halves[1])
    assert once.update(halves[1]).counts == once.counts


@pytest.mark.parametrize("model", ["Locus", "BPR", "MostVisited"])
def test_any_model_can_close_a_place(model, loaded, tmp_path):
    before = loaded(model, task="next")
    closed = ids(before.recommend("u1"))[:2]
    before.update(close=closed).save(tmp_path / "closed")
    after = recbole_poi.load(tmp_path / "closed")
    assert ids(after.recommend("u1", top=8)) == ids(before.recommend("u1"))[2:]
    others = (
        after.recommend(top=90),
        after.similar(closed[0], top=90),
        after.recommend("u1", candidates=closed),
    )
    assert not set(closed) & {place for answer in others for place in ids(answer)}
    if model != "BPR":
        reopened = after.update(places=pd.DataFrame({"item_id": closed[:1]}))
        assert ids(reopened.recommend("u1", candidates=closed)) == closed[:1]


@pytest.mark.parametrize("model", ["Locus", "CARec", "EASE"])
def test_a_forgotten_user_is_in_no_file(model, folder_of, town, tmp_path, capsys):
    checkins = town.checkins.astype({"user_id": "str", "item_id": "str"}).replace(
        {"u3": "secret-person"}
    )
    home = checkins[checkins["user_id"] == "secret-person"][:1].assign(item_id="secret-home")
    places = town.places.copy()
    places.loc[len(places)] = ["secret-home", "secret-house", ["Home (private)"], 40.0, -74.0]
    source = replace(town, checkins=pd.concat([checkins, home], ignore_index=True), places=places)
    output = tmp_path / "after"
    assert (
        main(
            [
                "update",
                str(folder_of(model, source)),
                "--forget=secret-person",
                f"--output={output}",
            ]
        )
        == 0
    )
    assert "users: 69 (-1)" in capsys.readouterr().out
    for file in output.iterdir():
        if file.suffix == ".parquet":
            text = pd.read_parquet(file).to_csv()
        elif file.suffix == ".npz":
            with np.load(file) as arrays:
                text = str([array.tolist() for array in arrays.values() if array.dtype.kind == "U"])
        else:
            text = file.read_text("utf-8")
        assert "secret" not in text and b"secret" not in file.read_bytes(), file.name
    assert (
        len(pd.read_parquet(output / "checkins.parquet"))
        == (town.checkins["user_id"] != "u3").sum()
    )


def test_files_are_read_with_the_headings_and_the_zone_of_the_first_conversion(tmp_path):
    rows = [f"m{n % 7},s{n % 5},2024-03-{n + 1:02} 10:00" for n in range(28)]
    (tmp_path / "old.csv").write_text("\n".join(["who,spot,when", *rows]))
    (tmp_path / "new.csv").write_text("who,spot,when\nm9,s9,2024-07-01 10:00\n")
    columns = {"user_id": "who", "item_id": "spot", "timestamp": "when"}
    files = {"dataset": "mine", "data_path": tmp_path}
    recbole_poi.convert_data(
        "table", tmp_path / "old.csv", columns=columns, timezone="Europe/Paris", **files
    )
    run = recbole_poi.run("EASE", output=tmp_path / "run", task="next", **files).output
    assert main(["update", str(run), f"--checkins={tmp_path / 'new.csv'}", f"--output={run}"]) == 0
    added = pd.read_parquet(run / "checkins.parquet").set_index("user_id").loc["m9"]
    assert (added["timestamp"], added["utc_offset"]) == (
        pd.Timestamp("2024-07-01 08:00Z").timestamp(),
        120,
    )

    (run / "notes.txt").write_text("mine")
    assert main(["update", str(run), "--close=s1", f"--output={run}"]) == 2
    assert (run / "notes.txt").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "nothing to update"),
        ({"forget": "nobody"}, "no user"),
        ({"close": ["nowhere"]}, "No place"),
        ({"checkins": pd.DataFrame({"user_id": ["a"], "item_id": ["b"]})}, "need a timestamp"),
        ({"checkins": "absent.csv"}, "absent"),
    ],
)
def test_a_mistake_is_named(changes, cause, loaded):
    with pytest.raises(UserError, match=cause):
        loaded("EASE").update(**changes)


def test_another_model_says_that_it_needs_training(loaded):
    with pytest.raises(ModelError, match="BPR needs training"):
        loaded("BPR").update(forget="u1")


def small(**options):
    """EASE on five places with positions and a column of text, but no categories."""
    rows = pd.DataFrame(
        {"user": [f"u{n % 6}" for n in range(18)], "place": [f"p{n % 5}" for n in range(18)]}
    )
    places = pd.DataFrame({"id": [f"p{n}" for n in range(5)], "lat": 40.0, "lon": np.arange(5.0)})
    places["wifi"] = ["yes", "no", "paid", "no", "no"]
    return recbole_poi.fit("EASE", Dataset.from_frames(rows, places, keep="wifi", **options))


def shown(recommender):
    return set(ids(recommender.recommend(top=99)))


def test_a_home_that_arrives_with_its_owners_deletion_goes_too():
    visit = pd.DataFrame({"user": ["joined"], "place": ["flat"], "lat": [40.5], "lon": [1.5]})
    after = small().update(visit, forget="joined")
    assert after.counts == small().counts and "flat" not in shown(after)


def test_privacy_is_read_from_columns_that_the_run_lacked():
    home = pd.DataFrame({"id": ["h"], "name": ["Dana"], "categories": ["Home (private)"]})
    visits = pd.DataFrame(
        {"user": ["u1", "u2", "u3"], "place": ["h", "h", "p0"], "private": [None, None, True]}
    )
    assert shown(small().update(visits, home)) == {"p1", "p2", "p3", "p4"}


def test_a_column_of_text_stays_text():
    after = small().update(places=pd.DataFrame({"id": ["p4"], "wifi": ["yes"]}))
    assert sorted(ids(after.recommend(where={"wifi": "yes"}))) == ["p0", "p4"]


def test_a_quiet_day_still_closes_a_place_and_an_undated_revisit_counts():
    rows = pd.DataFrame({"user": ["u0"], "place": ["p0"]})
    assert "p1" not in shown(small().update(rows[:0], close="p1"))
    assert small().update(rows).counts["check-ins"] == 19


def test_places_that_the_conversion_left_out_stay_out():
    before = small(bbox="39,-1,41,3.5")
    assert before.update(pd.DataFrame({"user": ["u0"], "place": ["p4"]})).counts == before.counts


def test_the_advice_of_a_reading_error_can_be_followed(tmp_path):
    (tmp_path / "new.csv").write_bytes("user,place\nRené,p0\n".encode("cp1252"))
    with pytest.raises(UserError, match="--encoding"):
        small().update(tmp_path / "new.csv")
    assert "René" in small().update(tmp_path / "new.csv", encoding="cp1252").users


def test_closing_a_place_loses_no_file_of_the_run(folder_of, tmp_path):
    folder = folder_of("GRU+CAPE", embedding_size=8, embedding_epochs=1)
    recbole_poi.load(folder).update(close="p1").save(tmp_path / "next")
    assert {file.name for file in (tmp_path / "next").iterdir()} == {
        file.name for file in folder.iterdir()
    }
    before, after = (recbole_poi.load(own).result for own in (folder, tmp_path / "next"))
    pd.testing.assert_frame_equal(after.predictions(), before.predictions())


def test_a_locus_is_freed_without_the_garbage_collector(folder_of):
    run = read_run(folder_of("Locus"))
    model = weakref.ref(run.model)
    gc.disable()
    try:
        del run
        assert model() is None
    finally:
        gc.enable()


def test_other_headings_keep_the_first_conversions_other_options():
    first = {"columns": {"user_id": "member_no"}, "list_separator": ";"}
    reader = AdditionReader({"kind": "table", "options": first}, {}, ())
    rows = pd.DataFrame({"user": ["u"], "place": ["a"], "categories": ["A;B"]})
    assert list(reader.checkins(rows, None).places["categories"][0]) == ["A", "B"]
