"""No answer shows someone's home to a stranger, or rests on a few other people."""

import re

import numpy as np
import pandas as pd
import pytest

from recbole_poi import UserError
from recbole_poi.data.privacy import is_home
from recbole_poi.data.tables import Tables

# Each home's owner, categories and `private` cell.
HOMES = {
    "by-category": ("u1", ["Home (private)"], np.nan),
    "flat": ("u2", ["Community", "Residential Building", "Apartment or Condo"], np.nan),
    "by-column": ("u3", ["Cafe"], 1),
    "by-other-words": ("u7", ["home_private"], np.nan),
    "by-placeholder": ("u8", ["Unknown"], np.nan),
    "by-lone-visitor": ("u4", [], np.nan),
}
PUBLIC = {"shop": ("u5", ["Furniture and Home Store"], np.nan), "stated-public": ("u6", [], 0)}
POSITIONS = {place: (41.00111 + n / 1000, -87.00222) for n, place in enumerate(HOMES | PUBLIC)}


@pytest.fixture(scope="module")
def with_homes(town):
    places, checkins = [town.places], [town.checkins.astype({"user_id": str, "item_id": str})]
    for place, (owner, categories, private) in (HOMES | PUBLIC).items():
        latitude, longitude = POSITIONS[place]
        row = {"item_id": place, "name": f"Nest {place}", "categories": categories}
        row |= {"latitude": latitude, "longitude": longitude, "private": private}
        places.append(pd.DataFrame([row]))
        visits = checkins[0][checkins[0]["user_id"] == owner]
        checkins += [
            visits.assign(item_id=place, timestamp=visits["timestamp"] + n) for n in (1, 2)
        ]
    return Tables(*(pd.concat(parts, ignore_index=True) for parts in (checkins, places)))


@pytest.fixture(scope="module", params=["Locus", "Pop", "GRU"])
def recommender(request, loaded, with_homes):
    return loaded(request.param, with_homes, task="next")


@pytest.mark.parametrize("options", [{}, {"near": (41, -87), "radius_km": 50}])
def test_a_home_is_shown_to_its_own_visitors_alone(recommender, options):
    shown_to = recommender.recommend_many(top=100, **options).groupby("item_id")["user_id"].agg(set)
    assert {home: shown_to[home] for home in HOMES} == {h: {v[0]} for h, v in HOMES.items()}
    assert all(len(shown_to[place]) == 70 for place in PUBLIC)
    assert not recommender.recommend_many(top=100, new_only=True)["item_id"].isin(HOMES).any()


def test_no_other_way_of_asking_shows_a_home(recommender, tmp_path):
    page = tmp_path / "map.html"
    questions = [
        lambda: recommender.recommend(top=100, map_file=page),
        lambda: recommender.recommend("u9", top=100, map_file=page),
        lambda: recommender.recommend("u9", ["p1", *HOMES], top=100, map_file=page),
        lambda: recommender.recommend(visited=["Nest flat"], top=100, map_file=page),
        lambda: recommender.similar("p0", top=100, map_file=page),
    ]
    for ask in questions:
        told = ask().to_json() + page.read_text("utf-8")
        for home in HOMES:
            assert f"Nest {home}" not in told and f"{POSITIONS[home][0]:.5f}" not in told
    assert recommender.similar("by-column").empty
    with pytest.raises(UserError, match="private place"):
        recommender.recommend("u9", near="flat")
    assert len(recommender.recommend("u2", near="flat", radius_km=0.01)) == 1


@pytest.mark.parametrize("name", ["Nest", "Nest flap"])
def test_a_mistaken_name_gives_no_hint_of_a_home(recommender, name):
    with pytest.raises(UserError) as caught:
        recommender.similar(name)
    assert not re.search("|".join(HOMES), str(caught.value))


def test_popularity_counts_people(recommender, with_homes):
    people = with_homes.checkins.groupby("item_id")["user_id"].nunique()
    for row in recommender.recommend(top=100).itertuples():
        count = people.get(row.item_id, 0)
        expected = [f"Popular, not personal: {count} people have been here."] if count >= 3 else []
        assert (row.score, row.reasons) == (count if count >= 3 else 0, expected)


def test_carec_names_only_words_that_three_people_used(carec, town):
    rows = town.checkins.astype("str")
    explained = carec.recommend_many(reasons=True).explode("reasons").dropna(subset="reasons")
    assert len(explained) > 50
    for row in explained.itertuples():
        others = rows[(rows["item_id"] == row.item_id) & (rows["user_id"] != row.user_id)]
        for word in row.reasons.split(": ")[1][:-1].split(", "):
            used = others["text"].str.contains(word) | (word in row.name.lower())
            assert others["user_id"][used].nunique() >= 3


@pytest.mark.parametrize("model", ["ItemKNN", "EASE", "UCF", "CARec"])
def test_naming_a_place_with_one_visitor_does_not_list_that_persons_places(
    loaded, with_homes, model
):
    answer = loaded(model, with_homes, task="discover").recommend(visited=["shop"])
    assert set(answer["source"]) == {"popular"} and "shop" not in set(answer["item_id"])


def test_other_visits_do_not_let_a_place_with_one_visitor_count(loaded, with_homes):
    recommender = loaded("ItemKNN", with_homes, task="discover")
    plain, probing = (recommender.recommend(visited=["p1", "p2", *more]) for more in ([], ["shop"]))
    assert probing["score"].tolist() == plain["score"].tolist()


def test_a_hotel_with_apartments_is_no_home():
    assert is_home("Apartment Building") and not is_home("Apartment Hotel")
