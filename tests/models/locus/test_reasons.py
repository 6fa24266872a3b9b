"""Each of Locus's reasons is true, speaks for the place, and discloses nobody."""

import re

import numpy as np
import pandas as pd
import pytest

import recbole_poi
from recbole_poi.data.geo import distance_km
from recbole_poi.data.store import write_dataset
from recbole_poi.data.synthetic import synthetic_city
from recbole_poi.data.tables import Tables
from recbole_poi.models.locus import explain
from recbole_poi.models.locus.features.registry import GROUPS

DAY = 86_400
AT = "2026-01-05T08:00"  # A Monday morning, long after the data ends.


@pytest.fixture(scope="module")
def city():
    city = synthetic_city(users=120, places=240, checkins=4000, seed=3)
    city.checkins.loc[city.checkins.index % 3 > 0, ["text", "rating"]] = ["", np.nan]
    times = city.checkins["timestamp"]
    return Tables(city.checkins[times < times.min() + 200 * DAY].reset_index(), city.places)


@pytest.fixture(scope="module")
def recommender(city, tmp_path_factory):
    path = tmp_path_factory.mktemp("data")
    write_dataset(path / "city", city, {})
    settings = {"task": "next", "query_time": "target", "signals": list(GROUPS)}
    settings |= {"shortlist_size": 24, "epochs": 3, "refit": True, "show_progress": False}
    result = recbole_poi.run("Locus", "city", data_path=path, output=path / "run", **settings)
    return recbole_poi.load(result.output)


@pytest.fixture(scope="module")
def told(recommender):
    """A row for each sentence that any group could offer, whatever its effect on the score."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(explain, "_MIN_SCORE_DROP", -np.inf)
        patch.setattr(explain, "_MAX_REASONS", 99)
        answer = recommender.recommend_many(recommender.users[:40], at=AT, reasons=True)
    return answer.explode("reasons").dropna(subset="reasons")


def sentences(told, city, pattern):
    """Yield each match, the user's own rows, the others' rows and the recommended place."""
    rows = city.checkins.astype({"user_id": str, "item_id": str})
    rows["local"] = pd.to_datetime(rows["timestamp"] + 60 * rows["utc_offset"], unit="s")
    matching = told[told["reasons"].str.fullmatch(pattern)]
    assert len(matching) > 5
    for row in matching.itertuples():
        own = rows["user_id"] == row.user_id
        yield re.fullmatch(pattern, row.reasons), rows[own], rows[~own], row.item_id


def id_in(name):
    return "p" + name.split()[-1]


def visitors(rows, place):
    return set(rows["user_id"][rows["item_id"] == place])


def test_an_opinion_is_that_of_three_other_people(told, city):
    for _, _, others, place in sentences(told, city, "Its visitors like it more.*"):
        assert len(visitors(others.dropna(subset="rating"), place)) >= 3


def test_a_likeness_of_words_is_that_of_three_other_writers_or_of_none(told, city):
    for match, _, others, place in sentences(told, city, "It is described .* for (.*)[.]"):
        for compared in (place, id_in(match[1])):
            assert len(visitors(others[others["text"] != ""], compared)) not in (1, 2)


def test_shared_visitors_are_counted(told, city):
    for match, _, others, place in sentences(
        told, city, r"(\d+) visitors of (.*) came here too[.]"
    ):
        assert (
            int(match[1]) == len(visitors(others, place) & visitors(others, id_in(match[2]))) >= 3
        )


def test_moves_are_counted_by_person(told, city):
    for match, _, others, place in sentences(
        told, city, r"(\d+) people came here .* after (.*)[.]"
    ):
        people = 0
        for _, tour in others.groupby("user_id")["item_id"]:
            here, there = (np.flatnonzero(tour == p) for p in (place, id_in(match[2])))
            people += (np.abs(here[:, None] - there) <= 4).any()
        assert int(match[1]) == people >= 3


def test_newcomers_are_those_of_the_datas_last_months_which_are_named(told, city):
    end = city.checkins["timestamp"].max()
    for match, _, others, place in sentences(told, city, r"(\d+) people came for .* to (.*)[.]"):
        firsts = others[others["item_id"] == place].groupby("user_id")["timestamp"].min()
        assert int(match[1]) == (firsts > end - 90 * DAY).sum() >= 3
        assert match[2] == pd.Timestamp(end, unit="s").strftime("%B %Y")


def test_a_routine_is_that_of_the_hour_asked_for(told, city):
    for match, own, _, place in sentences(told, city, r"You have come here (\d+) times on (.*)[.]"):
        times = own["local"][own["item_id"] == place].dt
        assert match[2] == "weekday mornings"
        assert int(match[1]) == (times.hour.between(5, 11) & (times.day_of_week < 5)).sum()


def test_a_distance_is_a_short_one(told, city):
    positions = city.places.set_index("item_id")[["latitude", "longitude"]]
    for match, _, _, place in sentences(told, city, r"([\d.]+) (k?m) from (.*)[.]"):
        km = distance_km(*positions.loc[[place, id_in(match[3])]].to_numpy())
        assert km <= 2
        assert float(match[1]) / (1 if match[2] == "km" else 1000) == pytest.approx(km, abs=0.05)


def test_no_reason_leans_on_a_place_that_the_user_disliked(told, city):
    leaning = r"(?:.*(?:like|for|from|as|of) (\w+ \w+ \d+)(?: came here too)?|You .*)[.]"
    for match, own, _, place in sentences(told, city, leaning):
        ratings = own["rating"][own["item_id"] == (id_in(match[1]) if match[1] else place)].dropna()
        assert ratings.empty or ratings.iloc[-1] >= 3


def test_a_rating_given_with_a_visit_keeps_a_disliked_place_out_of_reasons(recommender):
    def named(rating):
        visits = pd.DataFrame({"item_id": ["p3"], "rating": [rating], "mood": ["fine"]})
        answer = recommender.recommend(visited=visits, new_only=True)
        assert "These columns of the visits change no score: mood." in answer.attrs["notes"]
        return " 3." in " ".join(answer["reasons"].sum())

    assert named(5) and not named(1)


@pytest.mark.parametrize(
    "options",
    [{"category": "Museum"}, {"near": "p7", "radius_km": 0.8}, {"new_only": True, "top": 24}],
)
def test_filtered_places_are_scored_by_the_network_and_have_reasons(recommender, options):
    answer = recommender.recommend_many(reasons=True, **options)
    assert answer.groupby("user_id").size().min() >= 10
    assert answer["score"].min() >= -60  # Places off the shortlist are near -100.
    assert answer["reasons"].map(bool).mean() > 0.5
