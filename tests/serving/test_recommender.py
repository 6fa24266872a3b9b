import logging
import math
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import with_split_column

from recbole_poi import UserError
from recbole_poi.data.tables import Tables

COLUMNS = "rank item_id name categories latitude longitude distance_km score reasons source"
COLUMNS += " reason_data"


def haversine_km(first, second):
    north, east = (math.radians(b - a) for a, b in zip(first, second, strict=True))
    rings = math.cos(math.radians(first[0])) * math.cos(math.radians(second[0]))
    share = math.sin(north / 2) ** 2 + rings * math.sin(east / 2) ** 2
    return 12742.0176 * math.atan2(math.sqrt(share), math.sqrt(1 - share))


@pytest.fixture(scope="module")
def island(town):
    """The town astride the 180th meridian, with awkward names and one place with no position."""
    places = town.places.copy()
    east = places["longitude"] - places["longitude"].median() + 180
    places["longitude"] = np.where(east > 180, east - 360, east)
    places.loc[7, ["latitude", "longitude"]] = np.nan
    places.loc[:5, "name"] = ["Twin", "twin", "Café D\u2019Or", "Fish, Chips", "Tea@Five", "p9"]
    return Tables(town.checkins, places)


@pytest.fixture(scope="module")
def bare(town):
    return Tables(town.checkins[["user_id", "item_id"]], town.places[["item_id"]])


def test_an_answer_describes_places_by_their_own_ids(carec, town, visits_of):
    answer = carec.recommend("u3")
    assert list(answer) == COLUMNS.split()
    assert answer["rank"].tolist() == list(range(1, 11))
    assert answer["score"].is_monotonic_decreasing
    places = town.places.set_index("item_id")
    for column in ("name", "categories", "latitude", "longitude"):
        assert answer[column].tolist() == places.loc[answer["item_id"], column].tolist()
    last = places.loc[visits_of("u3")["item_id"].iloc[-1], ["latitude", "longitude"]].tolist()
    expected = [haversine_km(last, at) for at in answer[["latitude", "longitude"]].to_numpy()]
    assert answer["distance_km"].tolist() == pytest.approx(expected)


def test_changing_an_answer_changes_no_later_one(carec):
    first = carec.recommend("u3")
    first["categories"][0].append("Changed")
    assert "Changed" not in carec.recommend("u3")["categories"][0]


def test_discover_never_recommends_a_visited_place_even_a_held_out_one(carec, town):
    everything = carec.recommend_many(top=1000)
    pairs = town.checkins[["user_id", "item_id"]].astype("str").drop_duplicates()
    assert everything.merge(pairs).empty
    assert len(everything) == 70 * 90 - len(pairs)


def test_next_allows_revisits_and_reads_the_very_last_visit(loaded, visits_of):
    recommender, visited = loaded("MostVisited", task="next"), visits_of("u3")["item_id"]
    answer = recommender.recommend("u3", top=visited.nunique()).set_index("item_id")
    assert answer["score"].astype(int).to_dict() == visited.astype("str").value_counts().to_dict()
    assert answer["score"][visited.iloc[-1]] % 1 == 0.5
    assert not recommender.recommend("u3", new_only=True)["item_id"].isin(visited).any()


@pytest.mark.parametrize("radius_km", [0.001, 0.3, 0.6, 3, 30_000])
@pytest.mark.parametrize("east", [179.999, -179.999])
def test_a_radius_agrees_with_haversine_across_the_180th_meridian(loaded, island, radius_km, east):
    located = island.places.dropna().set_index("item_id")[["latitude", "longitude"]]
    centre = located["latitude"][located["longitude"].abs().idxmax()], east
    apart = {place: haversine_km(centre, at) for place, *at in located.itertuples()}
    expected = {place: km for place, km in apart.items() if km <= radius_km}
    recommender = loaded("EASE", island, task="next")
    answer = recommender.recommend("u1", top=100, near=centre, radius_km=radius_km)
    assert answer.set_index("item_id")["distance_km"].to_dict() == pytest.approx(expected)
    assert list(answer) == COLUMNS.split()
    if radius_km >= 3:
        assert answer["longitude"].min() < 0 < answer["longitude"].max()


def test_filters_apply_before_the_top_is_taken(carec):
    everything = carec.recommend("u3", top=90, near="p1")
    wanted = everything["categories"].str[0].isin(["Bar", "Cafe"]) & (everything["distance_km"] < 1)
    expected = everything["item_id"][wanted].tolist()
    assert 3 < len(expected) < 20
    options = {"near": "p1", "radius_km": 1, "category": "bar, CAFE"}
    assert carec.recommend("u3", top=3, **options)["item_id"].tolist() == expected[:3]
    assert carec.recommend("u3", top=20, **options)["item_id"].tolist() == expected


@pytest.mark.parametrize("visited", [None, [], ""])
def test_no_history_gives_popular_places_labelled_as_that(loaded, town, visited):
    answer = loaded("BPR").recommend(visited=visited, category="Park", top=3)
    parks = town.places["item_id"][town.places["categories"].str[0] == "Park"]
    counts = town.checkins.groupby("item_id")["user_id"].nunique()[parks].nlargest(3).tolist()
    assert answer["score"].tolist() == counts
    assert set(answer["source"]) == {"popular"}
    assert answer["reasons"][0] == [f"Popular, not personal: {counts[0]} people have been here."]
    assert answer["distance_km"].isna().all()


def test_a_user_with_no_training_row_gets_no_untrained_vector(loaded, town, visits_of):
    late = with_split_column(town)
    late.checkins.loc[late.checkins["user_id"] == "u5", "split"] = "test"
    sources = loaded("BPR", late).recommend_many(["u4", "u5"], top=1)["source"]
    assert sources.tolist() == ["BPR", "popular"]
    carec = loaded("CARec", late, use_topics=False)
    pd.testing.assert_frame_equal(carec.recommend("u5"), carec.recommend(visited=visits_of("u5")))


def test_newer_visits_that_a_model_cannot_read_are_masked_and_it_says_so_once(loaded, caplog):
    recommender = loaded("BPR")
    before = recommender.recommend("u3")["item_id"].tolist()
    with caplog.at_level(logging.WARNING):
        for _ in range(2):
            after = recommender.recommend("u3", before[:1], top=9)
    assert after["item_id"].tolist() == before[1:]
    assert "newer visits change no score" in after.attrs["notes"][0]
    assert caplog.messages == after.attrs["notes"]


@pytest.mark.parametrize(
    ("given", "ids"),
    [
        ("p2", ["p2"]),
        ("cafe\u0301  d'or", ["p2"]),
        ("Fish, Chips", ["p3"]),
        ('"Fish, Chips", Tea@Five,p9', ["p3", "p4", "p9"]),
        ("Tea@Five@2025-01-01T10:00", ["p4"]),
        ("p8 @ 2025-01-01 10:00, p2 @ 2025-01-02", ["p2", "p8"]),
        ({"p8": datetime(2025, 1, 1)}, ["p8"]),
        (pd.Series(["p8", "p2"], index=[5, 3]), ["p2", "p8"]),
        (pd.DataFrame({"item_id": ["p8"], "timestamp": pd.to_datetime(["2025-01-01"])}), ["p8"]),
    ],
)
def test_places_are_found_by_id_and_then_by_name(loaded, island, given, ids):
    answer = loaded("MostVisited", island, task="next").recommend(visited=given)
    assert sorted(answer["item_id"][answer["score"] > 0]) == ids


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"user": "u999"}, "no user 'u999'"),
        ({"user": "[PAD]"}, "no user"),
        ({"user": ""}, "no user"),
        ({"visited": ["[PAD]"]}, "No place has"),
        ({"visited": [""]}, "No place has"),
        ({"visited": ["Twin"]}, r"2 places are called 'Twin'.*\n  p0  Twin .*\n  p1  twin "),
        ({"visited": ["Fish, Chaps"]}, "Did you mean Fish, Chips"),
        ({"visited": ["Fish, Chaps@2025-01-01T10:00"]}, "'Fish, Chaps'. Did you mean Fish, Chips"),
        ({"visited": ["Chips"]}, r"contain it:\n  p3 "),
        ({"visited": ["p2", ("p3", "2025-01-01")]}, "for all or none"),
        ({"visited": ["p2@tomorrow"]}, "Cannot read 'tomorrow' as a time"),
        ({"visited": pd.DataFrame({"place": ["p2"]})}, "needs item_id"),
        ({"category": "Bakry"}, "Did you mean Bakery"),
        ({"visited": [("p2", ["p3", "p4"])]}, "as a time"),
        ({"category": 5}, "No place has the category '5'"),
        ({"near": [(1, 2), 3]}, "LAT,LON or a place"),
        ({"category": []}, "No place has the category"),
        ({"top": 0}, "top must be"),
        ({"radius_km": 2}, "needs a centre"),
        ({"near": (0, 0), "radius_km": -1}, "radius_km must be"),
        ({"near": (-120, 40)}, "latitude from -90 to 90"),
        ({"near": "nan,0"}, "latitude from -90 to 90"),
        ({"near": "1,2,3"}, "LAT,LON or a place"),
        ({"near": "p7"}, "has no position"),
        ({"user": "u1", "at": "2030-01-01"}, "never told.*--query_time=target"),
    ],
)
def test_a_mistake_is_an_error_and_never_a_fallback(loaded, island, options, message):
    with pytest.raises(UserError, match=message):
        loaded("EASE", island, task="next").recommend(**options)


def test_a_misspelt_user_fails_a_batch_and_no_users_give_no_rows(carec):
    with pytest.raises(UserError, match="no user 'nobody'"):
        carec.recommend_many(["u1", "nobody"])
    with pytest.raises(UserError, match="no user '7'"):
        carec.recommend_many(np.int64(7))
    assert carec.recommend_many([]).shape == (0, 12)


def test_data_with_only_users_and_places_serves_and_names_what_it_lacks(loaded, bare, tmp_path):
    recommender = loaded("EASE", bare)
    answer = recommender.recommend("u1", [("p1", "2025-01-01")])
    assert answer["distance_km"].isna().all()
    assert answer.attrs["notes"] == [
        "The training data has no times, so the visits' times only order them."
    ]
    assert set(recommender.similar("p1")["source"]) == {"visitors"}
    for options in ({"near": (1, 2)}, {"category": "Bar"}, {"map_file": tmp_path / "map.html"}):
        with pytest.raises(UserError, match="these places have no"):
            recommender.recommend("u1", **options)


def test_times_order_the_visits_even_if_the_data_has_none(loaded, town):
    untimed = Tables(town.checkins[["user_id", "item_id"]], town.places)
    visits = [("p1", "2025-01-02"), ("p2", "2025-01-01")]
    answer = loaded("EASE", untimed).recommend("u1", visits)
    last = town.places.set_index("item_id").loc["p1", ["latitude", "longitude"]].tolist()
    expected = [haversine_km(last, at) for at in answer[["latitude", "longitude"]].to_numpy()]
    assert answer["distance_km"].tolist() == pytest.approx(expected)


def test_similar_places_without_vectors_share_visitors_and_categories(loaded, town):
    visitors = town.checkins.astype("str").groupby("item_id")["user_id"].agg(set)
    kind, place = town.places.set_index("item_id")["categories"], visitors.map(len).idxmax()
    answer = loaded("Pop").similar(place, top=5)
    shared = visitors.map(lambda own: len(own & visitors[place]))
    shared[shared < 3] = 0
    expected = {
        other: shared[other] / math.sqrt(len(own) * len(visitors[place])) / 2
        + (kind[other] == kind[place]) / 2
        for other, own in visitors.drop(place).items()
    }
    assert answer["score"].tolist() == pytest.approx(sorted(expected.values())[:-6:-1])
    assert answer["score"].tolist() == pytest.approx([expected[p] for p in answer["item_id"]])


def test_similar_places_use_the_models_vectors_and_the_filters(carec):
    answer = carec.similar("Harbour Cafe 0", top=3)
    assert set(answer["source"]) == {"CARec and categories"}
    assert answer["categories"].tolist() == [["Cafe"]] * 3
    assert "p0" not in answer["item_id"].tolist()
    close = carec.similar("p0", top=90, near="p0", radius_km=0.5)
    everything = carec.similar("p0", top=90)
    assert 0 < len(close) < len(everything)
    assert (
        close["item_id"].tolist()
        == everything["item_id"][everything["distance_km"] <= 0.5].tolist()
    )


def test_a_category_hidden_in_an_unsplit_cell_points_to_the_separator(loaded, town):
    places = town.places.assign(categories=[["Sushi, Restaurant"]] * len(town.places))
    with pytest.raises(UserError, match=r"'Sushi, Restaurant' is one category.*--list_separator"):
        loaded("Pop", Tables(town.checkins, places)).recommend("u1", category="Restaurant")
