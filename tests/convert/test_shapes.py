"""Tables in other shapes than one row per check-in under one header."""

import csv
import io
import json
from datetime import datetime, timedelta, timezone

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recbole_poi import UserError

VISITS = "User_Id,Place_Id\n1,1\n1,2\n2,1\n"
PROPERTY = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def test_columns_by_position(table):
    rows = "7\t2021-03-02T09:15:00Z\t48.21\t16.37\t501\n8\t2021-07-03T18:40:00Z\t48.2\t16.36\t502\n"
    columns = "user_id=1,timestamp=2,latitude=3,longitude=4,item_id=5"
    assert table(rows, header=False, columns=columns).checkins == {
        "user_id": ["7", "8"],
        "item_id": ["501", "502"],
        "timestamp": [1614676500, 1625337600],
        "utc_offset": [60, 120],
    }


def test_a_file_for_each_part_beside_the_places(write, convert):
    for part, place in (("test", "c"), ("train", "a"), ("val", "b")):
        folder = write(f"city_{part}.csv", f"user,place\nu,{place}\n").parent
    result = convert("table", folder, places=write("places.csv", "id,name\na,Inn\n"))
    assert result.checkins["item_id"] == ["a", "b", "c"]
    assert result.checkins["split"] == ["train", "valid", "test"]
    assert "split" not in convert("table", folder / "city_train.csv").checkins


def test_a_workbook_with_a_title_and_a_sheet_of_places(tmp_path, convert):
    file = tmp_path / "visits.xlsx"
    visits = {"user": [7, "007"], "place": [1, 2], "date": [datetime(2020, 4, 3, 18, 30)] * 2}
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"id": [1, 2], "name": ["Inn", "A\nB"]}).to_excel(book, sheet_name="Places")
        pd.DataFrame(visits).to_excel(book, sheet_name="Visits", index=False, startrow=2)
    result = convert("table", file, places=file)
    assert result.checkins["user_id"] == ["7", "007"]
    assert result.checkins["timestamp"] == [1585938600] * 2
    assert result.places["name"] == ["Inn", "A\nB"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [list, lambda rows: {"count": 2, "items": rows}])
def test_a_json_array_with_nested_keys(table, indent, wrap):
    venue = {
        "name": "Mill",
        "location": {"lat": 48.21, "lng": 16.37},
        "categories": [{"name": "Inn"}],
    }
    rows = [
        {"createdAt": 1615725000, "createdBy": {"id": f"u{n}"}, "venue": {"id": "v", **venue}}
        for n in (1, 2)
    ]
    result = table(json.dumps(wrap(rows), indent=indent), name="checkins.json")
    assert result.checkins["user_id"] == ["u1", "u2"]
    assert [column[0] for column in result.places.values()] == ["v", "Mill", ["Inn"], 48.21, 16.37]


@pytest.mark.parametrize("indent", [None, 2])
def test_geojson_places(write, convert, indent):
    point = {"type": "Point", "coordinates": [16.37, 48.21]}
    features = [
        {"type": "Feature", "id": 1, "properties": {"name": "Mill"}, "geometry": point},
        {"type": "Feature", "id": 2, "properties": {"name": "Pond"}, "geometry": None},
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features}, indent=indent)
    places = convert("table", write("v.csv", VISITS), places=write("p.geojson", text)).places
    assert (places["name"], places["latitude"]) == (["Mill", "Pond"], [48.21, None])


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("geometry", "POINT (16.37 48.21)"),
        ("coordinates", "[16.37,48.21]"),
        ("coordinates", "48.21, 16.37"),
        ("position", "(48.21, 16.37)"),
        ("lat_lng", "[48.21, 16.37]"),
        ("lonlat", "16.37,48.21"),
    ],
)
def test_a_position_in_one_cell(table, heading, cell):
    places = table(VISITS, f'id,{heading}\n1,"{cell}"\n2,\n').places
    assert (places["latitude"], places["longitude"]) == ([48.21, None], [16.37, None])


def test_a_position_that_is_a_rank_is_not_used(table):
    assert ("visits.csv", "position", "not used") in table(
        "user,place,position\na,b,3\n"
    ).summary.columns


def test_a_places_position_is_one_that_was_seen(table):
    rows = "user,place,lat,lon\na,p,40.7,-74\nb,p,0,0\na,q,0,0\na,r,1,9\nb,r,2,1\nc,r,9,2\n"
    places = table(rows).places
    assert (places["latitude"], places["longitude"]) == ([40.7, None, 2], [-74, None, 1])


def test_a_row_for_each_place_and_category(table):
    places = table(VISITS, "placeID,category\n1,Soup\n1,Bakery\n2,Bar\n1,Soup\n").places
    assert places["categories"] == [["Soup", "Bakery"], ["Bar"]]


def test_unnamed_last_columns(table):
    places = table(VISITS, "Place_Id,Lat,Long,,\n1,-6.1,106.8,-6.1,1\n2,-6.2,106.8,,\n").places
    assert places["latitude"] == [-6.1, -6.2]


def test_recboles_atomic_files(write, convert):
    visits = write("a.inter", "user_id:token\tbusiness_id:token\tstars:float\nu\tb\t4\n")
    header = "business_id:token\tbusiness_name:token_seq\tcategories:token_seq\n"
    places = convert(
        "table", visits, places=write("a.item", header + "b\tThe Inn\tSoup Bar\n")
    ).places
    assert (places["name"], places["categories"]) == (["The Inn"], [["Soup", "Bar"]])


@pytest.mark.parametrize("cell", ["Soup,Beer, Wine & Spirits", "Soup, Beer, Wine & Spirits"])
def test_yelps_categories_with_commas(write, convert, cell):
    write("yelp_business.csv", f'business_id,categories\nb,"{cell}"\n')
    source = write("yelp_review.csv", "business_id,date,user_id\nb,2020-02-03,u\n")
    assert convert("yelp", source).places["categories"] == [["Soup", "Beer, Wine & Spirits"]]


@pytest.mark.parametrize("columns", [{}, {"timestamp": "local_time", "utc_offset": "timezone"}])
def test_local_time_marked_as_utc(table, columns):
    rows = "user,place,timezone,UTC_time,local_time\n"
    rows += "a,b,-300,2021-01-12 14:00:00+00:00,2021-01-12 09:00:00+00:00\n"
    checkins = table(rows, columns=columns).checkins
    assert (checkins["timestamp"], checkins["utc_offset"]) == ([1610460000], [-300])


@pytest.mark.parametrize("time", ["2020-04-03,09:00-11:00", "2020-04-03,22:00-02:00"])
def test_a_span_of_hours_is_not_an_offset(table, time):
    with pytest.raises(UserError, match=r"line 2.*span of hours"):
        table(f"user,place,date,time\na,b,{time}\n", skip_bad_lines=True)


def test_prose_of_several_lines_is_one_cell(table):
    rows = 'user,place,review\na,b,"Good\nfood, nice, cheap"\n'
    assert table(rows).checkins["text"] == ["Good\nfood, nice, cheap"]


CELL = st.text(alphabet='ab ,;"\n\té', max_size=8).map(lambda text: f"<{text}>")


@PROPERTY
@given(
    st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_and_a_bad_line_is_named(
    table, small_blocks, rows, separator, quoting
):
    text = io.StringIO()
    names = ("user_id", "item_id", "text")
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([names, *rows])
    assert table(text.getvalue(), quotes=True).checkins == pd.DataFrame(
        rows, columns=names
    ).to_dict("list")
    line = text.getvalue().count("\n") + 1
    with pytest.raises(UserError, match=f"line {line}: "):
        table(text.getvalue() + "short\n", quotes=True)


@PROPERTY
@given(st.lists(st.text(alphabet='a,"  ', max_size=7), max_size=8))
def test_no_line_vanishes_uncounted(table, lines):
    rows = "user,place,text\nu,p,fine\n" + "".join(f"{line}\n" for line in lines)
    summary = table(rows, quotes=False, skip_bad_lines=True).summary
    assert summary.steps[0].kept == 1 + sum(bool(line.strip(", ")) for line in lines)


@PROPERTY
@given(st.datetimes(datetime(1975, 1, 1), datetime(2100, 1, 1)), st.integers(-44, 56))
def test_every_notation_of_a_moment_reads_alike(table, moment, quarters):
    utc = pd.Timestamp(moment.replace(microsecond=0), tz="UTC")
    local = utc.tz_convert(timezone(timedelta(minutes=15 * quarters)))
    written = [local.isoformat(), local.strftime("%a %b %d %H:%M:%S %z %Y"), int(utc.timestamp())]
    rows = "user,place,time\n" + "".join(f"a,{n},{cell}\n" for n, cell in enumerate(written))
    assert table(rows).checkins["timestamp"] == [utc.timestamp()] * 3


@pytest.mark.parametrize(
    "cell",
    ["40,7 -74,1", "40,7, -74,1", "LatLng(40.7, -74.1)", "lat: 40.7, -74.1", "Point (-74.1 40.7)"],
)
def test_a_position_with_decimal_commas_or_a_label(table, cell):
    places = table(f"user;place;position\nu;a;{cell}\n").places
    assert (places["latitude"], places["longitude"]) == ([40.7], [-74.1])


def test_a_real_date_beside_a_time_of_day(tmp_path, convert):
    rows = {"user": ["u"], "place": ["a"], "date": [datetime(2024, 5, 1)], "time": ["12:00:00"]}
    pd.DataFrame(rows).to_excel(tmp_path / "visits.xlsx", index=False)
    assert convert("table", tmp_path / "visits.xlsx").checkins["timestamp"] == [1714564800]


def test_merging_a_repeat_keeps_the_text_of_one_row_and_the_rating_of_the_other(table):
    rows = "user,place,time,rating,text\nu,a,2024-05-01 12:01,,Good\nu,a,2024-05-01 12:01,5,\n"
    checkins = table(rows).checkins
    assert (checkins["rating"], checkins["text"]) == ([5], ["Good"])


def test_a_pattern_can_keep_the_city(table):
    assert table("user,place,city\nu,a,Graz\n", keep="c*").places["city"] == ["Graz"]
