"""Rows that were exported twice."""

import numpy as np
import pytest

import recbole_poi

HEADER = "user,place,time\n"


def test_rows_equal_in_user_place_and_clock_time_are_one_visit(table):
    result = table(
        HEADER + "a,p,2024-05-01 10:00\n" * 3 + "b,p,2024-05-01 10:00\na,q,2024-05-01 10:00"
    )
    assert result.checkins["user_id"] == ["a", "b", "a"]
    step = result.summary.steps[-1]
    assert (step.reason, step.dropped, step.kept) == ("repeats a row's user, place and time", 2, 3)


def test_the_row_that_stays_is_the_training_one_with_text(table):
    rows = "user,place,time,split,text\na,p,5,test,Fine\na,p,5,train,\na,p,5,train,Good\n"
    checkins = table(rows).checkins
    assert (checkins["split"], checkins["text"]) == (["train"], ["Good"])


@pytest.mark.parametrize("zone", [{}, {"timezone": "Asia/Tokyo"}])
@pytest.mark.parametrize("time", ["2024-05-01", "1714521600"])
def test_repeats_with_only_a_date_stay(table, time, zone):
    assert table(HEADER + f"a,p,{time}\n" * 2, **zone).summary.checkins == 2


def test_repeats_with_no_time_stay(table):
    assert table("user,place\na,p\na,p\n").summary.checkins == 2


def test_midnight_is_a_clock_time_among_other_hours(table):
    rows = "".join(f"a,p,2024-05-01 {hour:02}:00\n" * 2 for hour in range(24))
    assert table(HEADER + rows).summary.checkins == 24


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
@pytest.mark.parametrize("clock", ["", " 12:30"])
def test_random_visits_score_at_chance_with_any_share_repeated(table, tmp_path, share, clock):
    rng = np.random.default_rng(0)
    rows = [
        f"u{user},p{rng.integers(200)},2024-05-{day:02}{clock}\n" * (1 + (rng.random() < share))
        for user in range(200)
        for day in range(1, 16)
    ]
    folder = table(HEADER + "".join(rows)).summary.folder
    where = {"data_path": folder.parent, "output": tmp_path / "run"}
    assert recbole_poi.run("MostVisited", folder.name, **where).test["recall@1"] < 0.02


@pytest.mark.parametrize("cut", ["2024-05-01 10:07", "2024-05-01"])
def test_a_copy_with_a_coarser_time_is_the_same_visit(table, cut):
    rows = "".join(f"a,p{n},{cut}\na,p{n},2024-05-01 10:07:{n}\n" for n in range(10, 20))
    checkins = table(f"{HEADER}{rows}a,q,{cut}\n").checkins
    assert [time % 60 for time in checkins["timestamp"]] == [*range(10, 20), 0]
