"""The options that narrow a request, and those that forgive one."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from recbole_poi import RequestError, UnknownIdError
from recbole_poi.cli.main import main
from recbole_poi.data.geo import distance_km
from recbole_poi.serving import filters


@pytest.fixture(scope="module")
def shops(town):
    places = town.places.assign(price=np.arange(90) % 4 + 1.0, wifi=["Yes", "no", ""] * 30)
    places.loc[places.index[:30], "name"] = ["Zork Café", "ZORK CAFÉ"] * 15
    checkins = town.checkins.copy()
    busiest = checkins["item_id"].value_counts().index[0]
    checkins.loc[checkins["item_id"] == busiest, "text"] = "So tranquil."
    checkins.loc[checkins["user_id"] == "u5", "text"] = "My divorce."
    return replace(town, checkins=checkins, places=places), busiest


@pytest.fixture(params=["Locus", "EASE"])
def recommender(request, loaded, shops):
    return loaded(request.param, shops[0], task="next")


def ids(answer):
    return answer["item_id"].tolist()


def test_exclude_and_candidates(recommender):
    usual = ids(recommender.recommend("u1"))
    assert not set(usual[:3]) & set(ids(recommender.recommend("u1", exclude=usual[:3])))
    assert sorted(ids(recommender.recommend("u1", candidates=usual[4:8]))) == sorted(usual[4:8])
    assert recommender.recommend("u1", candidates=[]).empty
    many = recommender.recommend_many(
        ["u1", "u2"], candidates=",".join(usual[:4]), exclude=usual[0]
    )
    assert set(ids(many)) == set(usual[1:4])


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"price": [1, 2], "wifi": "yes"}, "price < 3 and wifi == 'Yes'"),
        ({"price": {"min": 2, "max": 3}}, "2 <= price <= 3"),
        ("{wifi: [no]}", "wifi == 'no'"),
        ("price=1,4", "price in (1, 4)"),
        ({"price": True}, "price == 1"),
    ],
)
def test_where(where, query, recommender, shops):
    answer = recommender.recommend("u1", where=where, top=90)
    assert sorted(ids(answer)) == sorted(shops[0].places.query(query)["item_id"])


@pytest.mark.parametrize(
    "where",
    [
        {"prize": 1},
        {"price": "low"},
        {"wifi": {"min": 1}},
        [1],
        {"price": [{}]},
        {"price": 10**400},
    ],
)
def test_a_condition_that_cannot_be_met_is_a_mistake(where, recommender):
    with pytest.raises(RequestError):
        recommender.recommend("u1", where=where)


def test_words_find_names_and_what_several_reviewers_said(loaded, shops):
    recommender, (tables, busiest) = loaded("Locus", shops[0], task="next"), shops
    branches = ids(recommender.recommend("u1", words="zork cafes", top=90))
    assert sorted(branches) == sorted(tables.places["item_id"][:30])
    assert ids(recommender.recommend("u1", words="Tranquil")) == [busiest]
    assert recommender.recommend("u1", words="divorce").empty
    partly = recommender.recommend("u1", words="tranquil zeppelin")
    assert ids(partly) == [busiest] and "most of them" in partly.attrs["notes"][0]
    with pytest.raises(RequestError, match="needs a word"):
        recommender.recommend("u1", words="the")


def test_per_name_keeps_the_best_of_each_chain(recommender):
    everything = recommender.recommend("u1", top=90)
    expected = everything[everything.groupby(everything["name"].str.casefold()).cumcount() < 2]
    assert ids(recommender.recommend("u1", top=40, per_name=2)) == ids(expected)[:40]


def test_a_chain_takes_one_row_of_similar_places_by_default(recommender, shops):
    branch = shops[0].places["item_id"].iloc[0]
    counts = [
        recommender.similar(branch, top=30, **options)["name"].str.casefold().value_counts().max()
        for options in ({}, {"per_name": None})
    ]
    assert counts[0] == 1 < counts[1]


def test_skip_unknown(recommender):
    visits = ids(recommender.recommend("u1"))[:3]
    forgiven = recommender.recommend(
        "joined", [*visits, "gone"], exclude=["gone"], skip_unknown=True
    )
    assert ids(forgiven) == ids(recommender.recommend(visited=visits, exclude=[]))
    assert "'gone'" in " ".join(forgiven.attrs["notes"])
    many = recommender.recommend_many(["u1", "joined", "u2"], skip_unknown=True)
    assert many.attrs["unknown_users"] == ["joined"] and set(many["user_id"]) == {"u1", "u2"}
    for mistake in ({"user": "joined"}, {"visited": ["gone"]}, {"exclude": "gone"}):
        with pytest.raises(UnknownIdError):
            recommender.recommend(**mistake)


def test_reasons_come_as_data_that_agree_with_their_sentences(loaded, town):
    names = town.places.set_index("item_id")["name"]
    answer = loaded("Locus", task="next", epochs=5).recommend_many(reasons=True)
    pairs = list(zip(answer["reasons"].sum(), answer["reason_data"].sum(), strict=True))
    assert len({facts["kind"] for _, facts in pairs}) > 3
    for sentence, facts in pairs:
        assert facts["kind"] != "other"
        assert facts["place"] is None or names[facts["place"]] in sentence
        if facts["kind"] != "distance" and (facts["figure"] or 0) > 2:
            assert str(facts["figure"]) in sentence


def test_with_no_history_it_gives_what_people_visit_at_that_hour(loaded, town):
    rows = town.checkins
    hour = (rows["timestamp"] + 60 * rows["utc_offset"].astype(int)) // 3600 % 24
    people = rows[hour.between(19, 21)].groupby("item_id", observed=True)["user_id"].nunique()
    answer = loaded("EASE").recommend(at="2024-05-01T20:30", top=5)
    assert people[ids(answer)].tolist() == people.nlargest(5).tolist()
    facts = {"kind": "popular_at_hour", "place": None, "figure": people.max(), "words": None}
    assert answer["reason_data"][0] == [facts]


def test_all_users_stream_to_each_format(folder_of, loaded, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("recbole_poi.experiment.batch._ROWS_AT_ONCE", 70)
    command = ["recommend", str(folder_of("Locus")), "--all_users", "--top=3", "--reasons"]
    expected = loaded("Locus").recommend_many(top=3)[["user_id", "item_id"]]
    for name, read in (("all.csv", pd.read_csv), ("all.parquet", pd.read_parquet)):
        assert main([*command, f"--output={tmp_path / name}"]) == 0
        pd.testing.assert_frame_equal(read(tmp_path / name)[["user_id", "item_id"]], expected)
    assert main([*command, "--format=json"]) == 0
    assert [row["item_id"] for row in json.loads(capsys.readouterr().out)] == ids(expected)


def test_near_passes_over_the_places_that_a_regular_has_been_to(loaded, town):
    recommender, places = loaded("EASE"), town.places
    centre = places[["latitude", "longitude"]].to_numpy()[0]
    by_distance = places["item_id"].to_numpy()[
        np.argsort(distance_km(centre, places[["latitude", "longitude"]].to_numpy()))
    ]
    answer = recommender.recommend(visited=list(by_distance[:40]), near=tuple(centre), top=5)
    assert len(answer) == 5 and set(ids(answer)) <= set(by_distance[40:62])


@pytest.mark.parametrize(
    "word",
    ["pie pies", "glass glasses", "bakery bakeries", "ale ales", "café cafes", "beach beaches"],
)
def test_a_word_finds_its_plural(word):
    assert len(set(map(filters._stem, word.split()))) == 1


def test_visits_given_as_records_get_a_note_on_what_is_not_read(loaded):
    visits = [{"item_id": "p1", "mood": "good", "rating": None}]
    notes = loaded("EASE").recommend(visited=visits).attrs["notes"]
    assert "These columns of the visits change no score: mood." in notes
