import pytest

from recbole_poi import UserError

MOMENT = 1585938600  # 2020-04-03 18:30 UTC
NEW_YORK = {"timezone": "America/New_York"}


@pytest.fixture
def times(table):
    def times(*cells, heading="timestamp", **options):
        rows = "".join(f"a;b;{cell}\n" for cell in cells)
        checkins = table(f"user;place;{heading}\n{rows}", **options).checkins
        return list(zip(checkins["timestamp"], checkins["utc_offset"], strict=True))

    return times


@pytest.mark.parametrize(
    ("cell", "options", "offset"),
    [
        ("2020-04-03 18:30", {}, 0),
        ("2020/4/3 18:30:00.9", {}, 0),
        ("2020-04-03T18:30:00Z", {}, 0),
        ("2020-04-03 18:30:00 UTC", NEW_YORK, -240),
        ("2020-04-03T14:30:00-04:00", {}, -240),
        ("2020-04-04 00:00:00+0530", {}, 330),
        ("2020-04-03 20:30:00.123+02", NEW_YORK, -240),
        ("2020-04-03 14:30:00", NEW_YORK, -240),
        ("1585938600", {}, 0),
        ("1585938600,5", NEW_YORK, -240),
        ("1585938600999", {}, 0),
        ("Fri Apr 03 18:30:00 +0000 2020", {}, 0),
        ("03/04/2020 18:30", {"time_format": "%d/%m/%Y %H:%M"}, 0),
        ("04/03/2020 2:30 PM", {"time_format": "%m/%d/%Y %I:%M %p", **NEW_YORK}, -240),
        ("03.04.2020 20:30 +02:00", {"time_format": "%d.%m.%Y %H:%M %z"}, 120),
        ("43924,7708333333", {"time_format": "excel"}, 0),
        ("2020-04-03;18:30", {"heading": "Date;Time"}, 0),
        ("2020-04-03 18:30", {"heading": "time_utc", **NEW_YORK}, -240),
        ("1585938600;540", {"heading": "time;timezoneOffset"}, 540),
        ("2020-04-03 19:30;60", {"heading": "time;utc_offset"}, 60),
    ],
)
def test_one_moment_in_many_notations(times, cell, options, offset):
    assert times(cell, **options) == [(MOMENT, offset)]


def test_notations_may_mix(times):
    assert times(MOMENT, "2020-04-03 19:31+01:00", "2020-04-03 18:32") == [
        (MOMENT, 0),
        (MOMENT + 60, 60),
        (MOMENT + 120, 0),
    ]


def test_small_numbers_still_order_rows(times):
    assert times(1, 2) == [(1, 0), (2, 0)]


def test_hours_that_summer_time_repeats_or_skips(times):
    # 05:30 and 07:30 UTC.
    assert times("2020-11-01 01:30", "2020-03-08 02:30", **NEW_YORK) == [
        (1604208600, -240),
        (1583652600, -240),
    ]


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("03/04/2020", {}, "'03/04/2020'.*--time_format=%d/%m/%Y"),
        ("20200403", {}, "--time_format=%Y%m%d"),
        ("43924", {}, "--time_format=excel"),
        ("1.58594E+09", {}, "not a valid time"),
        ("2020-02-30", {}, "not a valid time"),
        ("1585938600000000", {}, "outside the years"),
        ("0001-01-01", NEW_YORK, "outside the years"),
        ("", {}, "timestamp is empty"),
        ("now", {"time_format": "%d/%m/%Y"}, "does not fit"),
        ("3", {"time_format": "%Q"}, "is not valid"),
        ("1585938600;-4", {"heading": "time;utc_offset"}, "not an offset in minutes"),
    ],
)
def test_never_guesses(times, cell, options, message):
    with pytest.raises(UserError, match=message):
        times(cell, **options)
