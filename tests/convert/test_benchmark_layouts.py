"""The layouts of next-place and top-N benchmarks, with invented content."""

import gzip
import json

import pytest

import recbole_poi
from recbole_poi import UserError

MOMENT = 1610460000  # 2021-01-12 14:00 UTC
GETNEXT = (
    "user_id,POI_id,POI_catid,POI_catid_code,POI_catname,latitude,longitude,timezone,UTC_time,"
    "local_time,trajectory_id\n"
    "1,aa,c1,7,Tea House,40.7,-73.9,-300,2021-01-12 14:00:0{0}+00:00,"
    "2021-01-12 09:00:0{0}+00:00,1_{0}\n"
)
STEPS = (
    "trail_id,user_id,venue_id,latitude,longitude,name,address,venue_category,venue_city,"
    "venue_city_latitude,venue_city_longitude,timestamp\n"
    '9{0},1,aa,40.7,-73.9,Inn,1 Way,"Tea, Cake",Arden,40,-73,2021-01-12 14:00:0{0}\n'
    "9{0},1,bb,,,,,Pier,Arden,40,-73,2021-01-12 15:00:0{0}\n"
)
REVIEW = {"user_id": "1", "name": "A. Writer", "time": 1000 * MOMENT, "rating": 4, "gmap_id": "0x1"}
META = {"name": "Inn", "gmap_id": "0x1", "latitude": 40.7, "longitude": -73.9, "category": ["Tea"]}
LAYOUTS = {
    "gowalla": {
        "loc-gowalla_totalCheckins.txt": "1\t2021-01-12T14:00:00Z\t40.7\t-73.9\t5\n"
        "1\t2021-01-12T15:00:00Z\t35.7\t139.7\t6\n2\t2021-01-12T16:00:00Z\t0.0\t0.0\t7\n"
        "3\t2021-01-12T16:00:00Z\t405.7\t1\t8\n4\t\t\t\t\n",
        "spots.txt": "\ufeffspotid\tspotname\tgeo-coordinates\n"
        "5\tInn\tPOINT(-73.9 40.7)\n9\tFar\tPOINT(1 2)\n",
    },
    "getnext": {
        f"NYC_{part}.csv": GETNEXT.format(n) for n, part in enumerate(["train", "val", "test"])
    },
    "steps": {
        f"arden_checkins{part}.csv": STEPS.format(n)
        for n, part in enumerate(["_train", "_validation", "_test", ""])
    },
    "google": {
        "review-Arden_10.json": "".join(
            json.dumps(REVIEW | more) + "\n"
            for more in (
                {"text": None, "resp": None},
                {"user_id": None},
                {"user_id": "2", "text": "Good"},
            )
        ),
        "meta-Arden.json": json.dumps(META | {"avg_rating": 4.5, "price": "$$"}) + "\n",
    },
    "libcity": {
        "town.dyna": "dyna_id,type,time,entity_id,location\n"
        "0,trajectory,2021-01-12T14:00:00Z,1,5\n",
        "town.geo": 'geo_id,type,coordinates,venue_category_name\n5,Point,"[-73.9,40.7]",Tea\n',
    },
    "capri": {
        "train.txt": "1\t5\t2\n",
        "tune.txt": "1\t6\t1\n",
        "test.txt": "1\t7\t1\n",
        "poiCoos.txt": "5\t40.7\t-73.9\n",
        "poiCategories.txt": "5\t1\n5\t2\n",
    },
    "lightgcn": {"train.txt": "0 11 12 15\n1 12\n", "test.txt": "0 13\n1\n"},
}


@pytest.fixture
def layout(write):
    return lambda kind, change=str: [write(n, change(text)) for n, text in LAYOUTS[kind].items()]


def test_gowalla_has_each_citys_own_hours_and_counts_its_bad_rows(layout, convert):
    result = convert("gowalla", layout("gowalla")[0])
    assert result.checkins["timestamp"] == [MOMENT, MOMENT + 3600, MOMENT + 7200]
    assert result.checkins["utc_offset"][:2] == [-300, 540]
    assert result.places["name"] == ["Inn", "", ""]
    assert result.places["latitude"] == [40.7, 35.7, None]
    assert [step.kept for step in result.summary.steps] == [5, 4, 3]


def test_getnext(layout, convert):
    result = convert("getnext", layout("getnext")[2])
    assert result.checkins["timestamp"] == [MOMENT, MOMENT + 1, MOMENT + 2]
    assert result.checkins["utc_offset"] == [-300] * 3
    assert result.checkins["split"] == ["train", "valid", "test"]
    assert result.checkins["trajectory_id"] == ["1_0", "1_1", "1_2"]
    assert result.places["categories"] == [["Tea House"]]


def test_a_split_with_no_training_part_is_read_and_evaluation_says_so(write, convert, tmp_path):
    for n, part in enumerate(["val", "test"]):
        header, row = GETNEXT.format(n).splitlines(keepends=True)
        rows = (row.replace("aa", f"p{n}{place}") for place in range(5))
        source = write(f"NYC_{part}.csv", header + "".join(rows))
    summary = convert("getnext", source.parent).summary
    assert summary.parts == {"train": 0, "valid": 5, "test": 5}
    where = {"data_path": summary.folder.parent, "output": tmp_path / "run"}
    with pytest.raises(UserError, match="no training rows") as caught:
        recbole_poi.run("Pop", "city", **where)
    advice = str(caught.value).split("--eval_args='")[1].split("'")[0]
    assert recbole_poi.run("Pop", "city", eval_args=advice, **where).test


def test_steps_reads_its_parts_and_not_the_file_of_all_rows(layout, convert, tmp_path):
    result = convert("steps", layout("steps")[0].parent)
    assert result.checkins["split"] == ["train"] * 2 + ["valid"] * 2 + ["test"] * 2
    assert result.checkins["trajectory_id"] == ["90", "90", "91", "91", "92", "92"]
    assert (result.checkins["timestamp"][0], result.checkins["utc_offset"][0]) == (MOMENT, 0)
    assert result.places["categories"] == [["Tea, Cake"], ["Pier"]]
    assert result.places["latitude"] == [40.7, None]
    where = {"data_path": result.summary.folder.parent, "output": tmp_path / "run"}
    assert "not in time order" in recbole_poi.run("MostVisited", "city", **where).notes[0]


def test_google_keeps_the_reviewers_name_and_all_time_ratings_out(layout, convert):
    source = layout("google")[0]
    result = convert("google", source, keep="price")
    assert result.checkins == {
        "user_id": ["1", "2"],
        "item_id": ["0x1"] * 2,
        "timestamp": [MOMENT] * 2,
        "utc_offset": [-300] * 2,
        "rating": [4, 4],
        "text": ["", "Good"],
    }
    assert (result.places["name"], result.places["price"]) == (["Inn"], ["$$"])
    with pytest.raises(UserError, match="sums up held-out rows"):
        convert("google", source, keep="avg_rating")


def test_libcity(layout, convert):
    result = convert("libcity", layout("libcity")[0].parent)
    assert [column[0] for column in result.checkins.values()] == ["1", "5", MOMENT, -300]
    assert [column[0] for column in result.places.values()] == ["5", ["Tea"], 40.7, -73.9]


def test_capri(layout, convert):
    result = convert("capri", layout("capri")[0].parent)
    assert result.checkins["item_id"] == ["5", "5", "6", "7"]
    assert result.checkins["split"] == ["train", "train", "valid", "test"]
    assert [column[0] for column in result.places.values()] == ["5", ["1", "2"], 40.7, -73.9]


def test_lightgcn(layout, convert):
    assert convert("lightgcn", layout("lightgcn")[0].parent).checkins == {
        "user_id": ["0", "0", "0", "1", "0"],
        "item_id": ["11", "12", "15", "12", "13"],
        "split": ["train"] * 4 + ["test"],
    }


@pytest.mark.parametrize("kind", LAYOUTS)
@pytest.mark.parametrize("whole_folder", [False, True])
def test_convert_table_names_the_right_kind(layout, convert, kind, whole_folder):
    source = layout(kind)[0]
    try:
        said = " ".join(convert("table", source.parent if whole_folder else source).summary.notes)
    except UserError as error:
        said = str(error)
    assert f"`convert {kind}`" in said


SAVED = {
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text.lstrip("\ufeff"),
    "empty lines": lambda text: text.replace("\n", "\n\n"),
    "no final line end": lambda text: text.removesuffix("\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("kind", LAYOUTS)
@pytest.mark.parametrize("form", SAVED)
def test_a_layout_as_people_save_it(layout, convert, kind, form):
    clean = convert(kind, layout(kind)[0].parent)
    saved = convert(kind, layout(kind, SAVED[form])[0].parent)
    assert (saved.checkins, saved.places) == (clean.checkins, clean.places)
