import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recbole_poi import UserError

CLEAN = (
    "user_id,item_id,timestamp,rating,text\n"
    'NA,007,2020-04-03 18:30:00,4.5,"Good, ""very""\ngood"\n'
    "null,7,2020-04-04 09:00:00,,Café\n"
)
EXPECTED = {
    "user_id": ["NA", "null"],
    "item_id": ["007", "7"],
    "timestamp": [1585938600, 1585990800],
    "utc_offset": [0, 0],
    "rating": [4.5, None],
    "text": ['Good, "very"\ngood', "Café"],
}
HEAD, BODY = CLEAN.split("\n", 1)


def saved(separator=",", quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting).writerows(csv.reader(io.StringIO(CLEAN)))
    return out.getvalue()


AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "semicolons and decimal commas": saved(";").replace("4.5", "4,5"),
    "tabs": saved("\t"),
    "pipes": saved("|"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "title": 'Visits by user, "2020\nsep=,\n,,,,\n' + CLEAN,
    "empty rows": f"\n{HEAD}\n\n,,,,\n{BODY}  \n\n",
    "other headings": "User ID, Venue_Id ,DATE,Stars,Review\n" + BODY,
    "spaces": CLEAN.replace(",4.5,", " , 4.5, ").replace("null,7", "null , 7"),
    "trailing separator": CLEAN.replace("text\n", "text,\n").replace("Café", "Café,"),
    "missing marker": CLEAN.replace(",,", ",NULL,"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it(table, form):
    assert table(AS_SAVED[form]).checkins == EXPECTED


def test_rows_that_span_blocks(table, small_blocks):
    result = table("user,place,text\n" + 'a,b,"one\n\ntwo, and some more\nthree"\nc,d,e\n' * 3)
    assert result.checkins["text"] == ["one\n\ntwo, and some more\nthree", "e"] * 3


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_by_the_user(table, encoding):
    with pytest.raises(UserError, match=r"line [14]: the text is not UTF-8.*--encoding"):
        table(CLEAN.encode(encoding))
    assert table(CLEAN.encode(encoding), encoding=encoding).checkins == EXPECTED


def test_json_lines_keep_long_numbers_lists_and_late_keys(table, small_blocks):
    lines = (
        '{"user": 108000000000000000001, "gmap_id": 7, "time": 1585938600000}\n\n'
        '{"user": "b", "gmap_id": "x", "time": 1585990800, "rating": 4, "text": "cut \\ud83d",'
        ' "category": ["Bar", "Books, Mags"]}\n'
    )
    result = table(lines, name="visits.jsonl")
    assert result.checkins["user_id"] == ["108000000000000000001", "b"]
    assert result.checkins["timestamp"] == EXPECTED["timestamp"]
    assert result.checkins["rating"] == [None, 4]
    assert result.checkins["text"] == ["", "cut ?"]
    assert result.places["categories"] == [[], ["Bar", "Books, Mags"]]


@pytest.mark.parametrize(
    "later",
    [
        '{"user": 8, "place": "2020-01-01", "rating": 3, "seen": null}',
        '{"user": 108000000000000000001, "place": "b", "rating": NaN}',
        '{"user": 8.50, "place": 1e3, "rating": "4"}',
        '{"user": 8, "place": "b", "text": "late"}',
        '{}\n{"place": "b", "user": 8, "rating": 0.1}',
    ],
)
@pytest.mark.parametrize("user", ["7", "7.10"])
def test_json_lines_read_alike_at_either_speed(table, user, later):
    lines = f'{{"user": {user}, "place": "007", "rating": 4.5, "seen": true}}\n{later}\n'
    fast, slow = (table(blank + lines, name="visits.jsonl") for blank in ("", "\n"))
    assert (fast.checkins, fast.places) == (slow.checkins, slow.places)
    assert fast.checkins["user_id"][0] == user


def test_parquet_types(table):
    times = pd.to_datetime(["2020-04-03 14:30:00.25", "2020-04-04 05:00:00.00"])
    frame = {
        "user": pd.Categorical(["a", "b"]),
        "place": [12345678901.0, 2.0],
        "timestamp": times.tz_localize("America/New_York"),
        "rating": [4, None],
        "categories": [["Bar"], None],
    }
    result = table(pd.DataFrame(frame).to_parquet(), name="visits.PARQUET")
    assert result.checkins == {
        "user_id": ["a", "b"],
        "item_id": ["12345678901", "2"],
        "timestamp": EXPECTED["timestamp"],
        "utc_offset": [-240, -240],
        "rating": [4, None],
    }
    assert result.places["categories"] == [["Bar"], []]


TEXT = st.one_of(st.sampled_from(["NA", "007", '"', "a\nb", "%20", "=1+1"]), st.text(max_size=8))


@settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(TEXT.filter(bool), TEXT.filter(bool), TEXT), min_size=1, max_size=6))
def test_any_ids_and_text_round_trip(table, rows):
    names = ["user_id", "item_id", "text"]
    rows = [dict(zip(names, row, strict=True)) for row in [*rows, ("a", "b", "c")]]
    frame = pd.DataFrame(rows)
    assert table("\n".join(map(json.dumps, rows)), name="a.jsonl").checkins == frame.to_dict("list")
    assert table(frame.to_parquet(), name="a.parquet").checkins == frame.to_dict("list")
    # A CSV cell loses the spaces around it, and its line ends become line feeds.
    frame = "<" + frame.replace("\r", "\n", regex=True) + ">"
    assert table(frame.to_csv(index=False)).checkins == frame.to_dict("list")


def test_places_file_keeps_unvisited_places_and_gains_unlisted_ones(table):
    places = "Places\nid;Name;Category;Lat;Lng\nq;Quay;Bar | Pub;1,5;-2,5\nz;Zoo;;;\nq;Again;;;\n"
    result = table("user,place,name\na,p,Ann\na,q,Ann\n", places)
    assert result.places == {
        "item_id": ["q", "z", "p"],
        "name": ["Quay", "Zoo", ""],
        "categories": [["Bar", "Pub"], [], []],
        "latitude": [1.5, None, None],
        "longitude": [-2.5, None, None],
    }
    notes = " ".join(result.summary.notes)
    assert "other details: 1" in notes
    assert "lacks: 1" in notes
    assert "not used: name" in notes


def test_places_described_in_the_check_ins(table):
    rows = "user,place,name,lat,lon\na,q,,1,10\nb,p,Pub,,\nc,q,Quay,2,20\nd,q,Key,60,21\n"
    assert table(rows).places == {
        "item_id": ["q", "p"],
        "name": ["Quay", "Pub"],
        "latitude": [2, None],
        "longitude": [20, None],
    }


def test_mapping_renames_and_leaves_out_columns(table):
    result = table(
        "who,where,rating,place\na,b,good,c\n", columns="user_id=Who,item_id=where,rating="
    )
    assert result.checkins == {"user_id": ["a"], "item_id": ["b"]}


def test_list_separator(table):
    rows = 'user,place,categories\na,b,"Bar, Pub"\n'
    assert "--list_separator" in table(rows).summary.notes[-1]
    assert table(rows, list_separator=",").places["categories"] == [["Bar", "Pub"]]


def test_one_spelling_of_a_category(table):
    rows = "user,place,category\na,b,Cafe\u0301\xa0Bar\na,c,Caf\xe9 Bar\n"
    assert table(rows, category="cafe\u0301 bar").places["categories"] == [["Caf\xe9 Bar"]] * 2


def test_ids_that_look_alike_stay_apart_with_a_note(table):
    result = table("user,place\nZo\xeb,1\nzoe\u0308,1.0\n")
    assert (result.summary.users, result.summary.places) == (2, 2)
    assert sum("are kept apart" in note for note in result.summary.notes) == 2


def test_split_names(table):
    result = table("user,place,split\na,b,Train\na,c,validation\na,d,TEST\n")
    assert result.checkins["split"] == ["train", "valid", "test"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("c,d,1,2", "5 cells are expected, and the row has 4"),
        ("c,d,1,2,x,y", "5 cells are expected, and the row has 6"),
        (",d,1,2,x", "user_id is empty"),
        ("c,d,91,2,x", "latitude '91' is impossible"),
        ("c,d,1,-181,x", "longitude '-181' is impossible"),
        ("c,d,1,,x", "longitude is missing"),
        ("c,d,north,2,x", "latitude 'north' is not a number"),
        ('c,d,"1,5",2,x', "latitude '1,5' is not a number"),
        ("c,d,inf,2,x", "number"),
        ('c,d,1,2,"open', "quote is not closed"),
        ('c,d,1,2,"Great" food', "text follows its end"),
        ("user,place,lat,lon,text", "repeats the header"),
    ],
)
@pytest.mark.parametrize("tiny", [False, True])
def test_a_bad_line_stops_or_is_counted(table, request, bad, message, tiny):
    if tiny:
        request.getfixturevalue("small_blocks")
    rows = f'user,place,lat,lon,text\n\na,b,1,2,"two\nlines"\n{bad}\ne,f,1,2,plain\ng,h,1,2,"z"\n'
    with pytest.raises(UserError, match=rf"visits\.csv, line 5: .*{message}.*--skip_bad_lines"):
        table(rows)
    result = table(rows, skip_bad_lines=True)
    assert result.checkins["text"] == ["two\nlines", "plain", "z"]
    assert [(step.dropped, step.kept) for step in result.summary.steps] == [(0, 4), (1, 3)]


def test_stray_quotes_never_merge_the_rows_of_a_tsv(table):
    rows = 'user\tplace\ttext\na\tb\t"Best in town\nc\td\tfine\ne\tf\tget the 12"\n'
    with pytest.raises(UserError, match=r"line 2.*--quotes=False"):
        table(rows)
    assert table(rows, quotes=False).checkins["text"] == ['"Best in town', "fine", 'get the 12"']


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "user,place\n", {}, "has a header and no rows"),
        ("a.csv", "who;place\na;b\n", {}, "no column for user_id.*'who', 'place'.*--columns"),
        ("a.csv", "user,venue_id,poi_id\na,b,c\n", {}, "both 'venue_id' and 'poi_id'"),
        ("a.csv", "user,place,lat\na,b,1\n", {}, "no column for longitude"),
        ("a.csv", CLEAN, {"columns": {"rating": "mark"}}, "no column 'mark'"),
        ("a.csv", CLEAN, {"columns": {"ratin": "x"}}, "Did you mean rating"),
        ("a.csv", CLEAN, {"places": "id,name\n7.0,x\n"}, "lists none of the visited"),
        ("a.csv", CLEAN, {"places": "id,name\n"}, "has a header and no rows"),
        ("a.csv", "user,place,sentiment\na,b,0.3\n", {}, "level from 1 to 5"),
        ("a.csv", "user,place,split\na,b,other\n", {}, "not train, valid or test"),
        ("a.json", '[\n{"user": 1, "place": 2},\n{"user"', {}, "line 3: this is not valid JSON"),
        ("a.jsonl", '{"user": [1], "place": 2}', {}, "user_id .* is not text"),
        ("a.parquet", "user,place", {}, "as Parquet"),
        ("a.xlsx", "PK", {}, "as a workbook"),
    ],
)
def test_one_clear_message(table, name, content, options, message):
    with pytest.raises(UserError, match=message):
        table(content, name=name, **options)


@pytest.mark.parametrize(
    ("heading", "of_user", "column"),
    [
        ("name", "Person {0}", "name"),
        ("category", "Tier {0}", "categories"),
        ("lat,lon", "40.{0},9.{0}", "latitude"),
    ],
)
@pytest.mark.parametrize("shared", [True, False])
def test_a_column_that_follows_the_user_is_not_the_places(table, heading, of_user, column, shared):
    def rows(value):
        pairs = [(u, (u + n) % 9 if shared else 3 * u + n) for u in range(9) for n in range(3)]
        cells = (f"u{user},p{place},{value(user, place)}\n" for user, place in pairs)
        return f"user,place,{heading}\n" + "".join(cells)

    assert column in table(rows(lambda user, place: of_user.format(place))).places
    if shared or column != "categories":  # With no shared place, a user may just have one taste.
        result = table(rows(lambda user, place: of_user.format(user)))
        assert column not in result.places
        assert any("follow the user" in note for note in result.summary.notes)


def test_private_is_stored_wherever_any_row_says_so(table):
    rows = "user,place,is_private\na,p,no\nb,p,TRUE\nc,q,0\nd,r,\n"
    assert table(rows).places["private"] == [1, 0, None]
    assert table(rows, "id,private\np,false\nq,0\nq,yes\nr,\n").places["private"] == [1, 1, None]
    with pytest.raises(UserError, match="line 2: private 'perhaps' is not true or false"):
        table("user,place,private\na,p,perhaps\n")


def test_an_option_with_nothing_to_act_on_is_noted(table):
    notes = table("user,place\na,p\n", timezone="Asia/Tokyo").summary.notes
    assert "--timezone had no effect: the source has no timestamp." in notes


def test_any_row_that_calls_a_place_a_home_makes_it_private(table):
    rows = "user,place,category\na,p,Office\na,p,Home (private)\nb,q,Bar\n"
    assert table(rows, "id,category\np,Other\nq,Bar\n").places["private"] == [1, None]
