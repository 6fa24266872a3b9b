from collections import Counter
from datetime import date

import numpy as np
import pytest

from recbole_poi import UserError
from recbole_poi.data.storage.manifest import read_manifest

PLACES = (
    "id,city,categories,lat,lon\n"
    'p,Arden,"Books, Mags|Tea",1e-9,0\n'
    "q,arden ,Bar,0,1\nr,Bree,Tea,0,3\nfar,Cove,,0,179.5\nlost,,,,\n"
)
VISITS = (
    "user,place,time,text\n"
    "a,p,2020-01-01T23:00-05:00,one\n"
    "a,q,2020-01-01T23:30-05:00,\n"
    "a,r,2020-01-02T10:00-05:00,three\n"
    "a,p,2020-01-03T10:00-05:00,four\n"
    "b,p,2020-01-03T11:00-05:00,five\n"
    "b,far,2020-01-04T10:00-05:00,six\n"
)
DEGREE_KM = 111.195


@pytest.mark.parametrize(
    ("options", "texts", "places"),
    [
        ({"city": "ARDEN"}, "one  four five", "p q"),
        ({"city": "Bree,Cove"}, "three six", "r far"),
        ({"category": ["Books, Mags", "bar"]}, "one  four five", "p q"),
        ({"bbox": (-1, 0.5, 1, 3)}, " three", "q r"),
        ({"bbox": "-1,179,1,-179"}, "six", "far"),
        ({"since": "2020-01-02", "until": date(2020, 1, 3)}, "three four five", "p q r far lost"),
        ({"min_user_checkins": 3}, "one  three four", "p q r far lost"),
        # Dropping the rare places leaves b with one check-in.
        ({"min_user_checkins": 2, "min_place_checkins": 2}, "one four", "p"),
    ],
)
def test_filters(table, options, texts, places):
    result = table(VISITS, PLACES, **options)
    assert " ".join(result.checkins["text"]) == texts
    assert " ".join(result.places["item_id"]) == places
    steps = read_manifest(result.summary.folder)["steps"]
    assert (
        steps[-1]["kept"] == 6 - sum(step["dropped"] for step in steps) == result.summary.checkins
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (VISITS, {"city": "Ardn"}, "Did you mean [Aa]rden"),
        (VISITS, {"min_user_checkins": 5}, "No check-in is left.*under 5 check-ins per user"),
        ("user,place\na,p\n", {"since": "2020-01-01"}, "--since needs the column timestamp"),
        ("user,place\na,p\n", {"split": "time"}, "--split=random"),
    ],
)
def test_a_selection_that_cannot_be_made(table, rows, options, message):
    with pytest.raises(UserError, match=message):
        table(rows, PLACES, **options)


def test_summary_against_a_hand_count(table):
    summary = table(VISITS, PLACES, category="Tea,Bar").summary
    assert (summary.users, summary.places, summary.checkins, summary.pairs) == (2, 3, 5, 4)
    assert (summary.text_share, summary.revisit_share) == pytest.approx((0.8, 0.2))
    assert (summary.first_day, summary.last_day) == (date(2020, 1, 1), date(2020, 1, 3))
    assert summary.user_km == pytest.approx((1 + 3 + 2) / 3 * DEGREE_KM, rel=1e-5)
    assert summary.day_km == pytest.approx(DEGREE_KM, rel=1e-5)
    assert summary.any_km == pytest.approx(summary.user_km)


def test_sampled_distance_is_close_to_the_exact_one(table):
    longitudes = np.linspace(0, 3, 1000)
    rows = "".join(f"a,{place},0,{longitude}\n" for place, longitude in enumerate(longitudes))
    exact = np.abs(longitudes[:, None] - longitudes).sum() / (1000 * 999) * DEGREE_KM
    assert table("user,place,lat,lon\n" + rows).summary.user_km == pytest.approx(exact, rel=0.005)


def grid(size):
    rows = [f"u{user},p{place},{100 - place}\n" for user in range(size) for place in range(size)]
    return "user,place,time\n" + "".join(rows) + "rare,p0,1\n"


def test_cape_preset_filters_and_splits_by_time(table):
    checkins = table(grid(10), preset="cape").checkins
    assert checkins["split"] == (["test"] * 2 + ["valid"] + ["train"] * 7) * 10


@pytest.mark.parametrize(("preset", "size"), [("carec", 10), ("carec-yelp", 40)])
def test_carec_presets_split_at_random(table, preset, size):
    parts = table(grid(size), preset=preset).checkins["split"]
    tenth = size * size // 10
    assert Counter(parts) == {"train": 7 * tenth, "valid": tenth, "test": 2 * tenth}
    assert parts[:size] != parts[size : 2 * size]


def test_options_outrank_files_which_outrank_the_preset(write, table):
    files = [write("mine.yaml", "min_user_checkins: 1\nmin_place_checkins: 99\n")]
    result = table(grid(10), preset="cape", config_files=files, min_place_checkins=1)
    assert result.summary.checkins == 101
