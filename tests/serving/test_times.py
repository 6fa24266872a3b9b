"""What a model is told of time."""

import time
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from recbole_poi import UserError
from recbole_poi.data.tables import Tables
from recbole_poi.data.visits import UndatedVisits
from recbole_poi.serving import ranker as module
from recbole_poi.serving.clock import parse_time

TOLD = {"task": "next", "query_time": "target"}
CHICAGO = {"options": {"timezone": "America/Chicago"}}


def seconds(text):
    return int(pd.Timestamp(text, tz="UTC").timestamp())


@pytest.fixture
def told(monkeypatch):
    """Recommend, and return the histories that were scored."""
    seen, score_places = [], module.score_places

    def spy(model, dataset, histories):
        seen.append(histories)
        return score_places(model, dataset, histories)

    def told(recommender, *args, **options):
        recommender.recommend(*args, **options)
        return seen[-1]

    monkeypatch.setattr(module, "score_places", spy)
    return told


def local_query_time(history):
    last = history.stop[0] - 1
    return history.visits.local_time[last] + history.query_time[0] - history.visits.time[last]


@pytest.mark.parametrize(
    ("manifest", "at"),
    [
        (None, "2030-07-01T20:00"),
        (None, "2030-07-02 02:00Z"),  # The town's clock is six hours behind UTC.
        (None, "2030-07-01T20:00-05:00"),
        (CHICAGO, "2030-07-01 20:00"),
        (CHICAGO, "2030-07-02T01:00Z"),  # In summer, Chicago's is five behind.
        (CHICAGO, seconds("2030-07-02 01:00")),
    ],
)
def test_the_model_sees_the_local_hour_that_was_asked_for(loaded, town, told, manifest, at):
    recommender = loaded("STELLAR", town, manifest, **TOLD)
    assert local_query_time(told(recommender, "u1", at=at)) == seconds("2030-07-01 20:00")


def test_dated_visits_are_local_and_sorted_into_the_history(loaded, town, told, visits_of):
    newer = [("p1", "2030-07-01 09:00"), ("p2", "2030-01-01 09:00"), ("p3", "2001-01-01")]
    visits = told(loaded("STELLAR", town, CHICAGO, **TOLD), "u1", newer).visits
    assert visits.time[1:-2].tolist() == visits_of("u1")["timestamp"].tolist()
    assert visits.time[-2:].tolist() == [seconds("2030-01-01 15:00"), seconds("2030-07-01 14:00")]
    assert visits.local_time[-1] == seconds("2030-07-01 09:00")
    assert not isinstance(visits, UndatedVisits)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="It sets the process's time zone.")
def test_now_is_on_the_users_clock_wherever_the_machine_is(loaded, town, told, monkeypatch):
    recommender = loaded("GRU", **TOLD)
    with monkeypatch.context() as machine:
        machine.setenv("TZ", "JST-9")
        time.tzset()
        history = told(recommender, visited="p1@now", at="now")
    time.tzset()
    in_town = pytest.approx(time.time() - 6 * 3600, abs=60)
    assert history.visits.local_time[-1] == in_town
    assert local_query_time(history) == in_town


def test_data_with_no_zone_takes_a_visits_clock_as_written(loaded, town, told, visits_of):
    zoneless = Tables(town.checkins.assign(utc_offset=0), town.places)
    hour_later = int(visits_of("u1")["timestamp"].max()) + 3600
    written = f"{pd.Timestamp(hour_later, unit='s').isoformat()}+09:00"
    visits = told(loaded("STELLAR", zoneless, **TOLD), "u1", [("p1", written)]).visits
    assert (visits.time[-1], visits.local_time[-1]) == (hour_later, hour_later)


def test_undated_visits_keep_their_order_and_are_marked(loaded, town, told, visits_of):
    recommender, ids = loaded("GRU", **TOLD), ["[PAD]", *sorted(town.places["item_id"])]
    visits = told(recommender, visited=["p9", "p1", "p5"]).visits
    assert isinstance(visits, UndatedVisits)
    assert [ids[place] for place in visits.place] == ["p9", "p1", "p5"]
    assert visits.time[-1] == town.checkins["timestamp"].max()
    assert (np.diff(visits.time) > 0).all()

    last = visits_of("u1")["timestamp"].max()
    history = told(recommender, "u1", ["p9", "p1"], at=last + 90)
    assert (history.visits.time[-3:] - last).tolist() == [0, 30, 60]
    assert "no times" in recommender.recommend(visited=["p9"]).attrs["notes"][0]


def test_at_changes_the_answer_or_the_answer_says_that_it_cannot(loaded):
    stellar, gru = loaded("STELLAR", **TOLD), loaded("GRU", **TOLD)
    early, late = (stellar.recommend("u1", at=f"2030-03-01 {hour}:00") for hour in ("08", "22"))
    assert early["score"].tolist() != late["score"].tolist()
    assert early.attrs["notes"] == []
    assert "With no at" in stellar.recommend("u1").attrs["notes"][0]
    assert "at changes nothing" in gru.recommend("u1", at="now").attrs["notes"][0]
    assert gru.recommend("u1").attrs["notes"] == []
    assert stellar.recommend_many([], at="now").empty
    with pytest.raises(UserError, match="2001-01-01 00:00 local time, before a visit"):
        stellar.recommend_many(at="2001-01-01")


@pytest.mark.parametrize(
    "value", ["2024-05-01", " 20240501", 20240501, date(2024, 5, 1), np.datetime64("2024-05-01")]
)
def test_a_date_is_its_local_midnight(value):
    assert parse_time(value) == datetime(2024, 5, 1)


@pytest.mark.parametrize("value", ["1714521600", 1714521600.0, np.int64(1714521600), 1714521600000])
def test_a_long_number_counts_seconds(value):
    assert parse_time(value) == datetime(2024, 5, 1, tzinfo=UTC)


@pytest.mark.parametrize("value", ["01/05/2024", "20:00", 20, True, pd.NaT, "", np.inf])
def test_a_doubtful_time_is_refused(value):
    with pytest.raises(UserError, match="as a time"):
        parse_time(value)
