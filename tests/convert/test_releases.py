"""Every published layout, with invented content."""

import json
from collections import Counter

import pytest

from recbole_poi import UserError

BUSINESS = {"business_id": "-b1", "name": "Inn", "city": "Arden", "latitude": 1.5, "longitude": 2}
LEAKS = {"stars": 4.5, "review_count": 9}
REVIEW = {"review_id": "r", "user_id": "u1", "business_id": "-b1", "text": 'Fine\n"tea"'}
DAY = 1343779200  # 2012-08-01


def json_lines(*objects):
    return "".join(json.dumps(item) + "\n" for item in objects)


@pytest.mark.parametrize(
    ("prefix", "categories", "review", "seconds"),
    [
        ("yelp_training_set_", ["Tea", "Bars"], {"stars": 4, "date": "2012-08-01", "votes": {}}, 0),
        ("", ["Tea", "Bars"], {"stars": 4, "date": "2012-08-01", "useful": 0}, 0),
        ("yelp_academic_dataset_", "Tea, Bars", {"stars": 4.0, "date": "2012-08-01 00:01:02"}, 62),
    ],
)
@pytest.mark.parametrize("blank_line", ["", "\n"])  # A blank line takes the line-by-line path.
def test_yelp_editions(write, convert, prefix, categories, review, seconds, blank_line):
    first = {**BUSINESS, **LEAKS, "categories": categories, "hours": None}
    second = {**BUSINESS, "business_id": "b2", "categories": None, "hours": {"Monday": "9-5"}}
    write(f"{prefix}business.json", blank_line + json_lines(first, second))
    write(f"{prefix}tip.json", "not asked for")
    source = write(f"{prefix}review.json", blank_line + json_lines(REVIEW | review))
    result = convert("yelp", source)
    assert result.checkins == {
        "user_id": ["u1"],
        "item_id": ["-b1"],
        "timestamp": [DAY + seconds],
        "utc_offset": [0],
        "rating": [4],
        "text": ['Fine\n"tea"'],
    }
    assert result.places == {
        "item_id": ["-b1", "b2"],
        "name": ["Inn", "Inn"],
        "categories": [["Tea", "Bars"], []],
        "latitude": [1.5, 1.5],
        "longitude": [2, 2],
    }


@pytest.mark.parametrize(
    ("date", "options", "seconds", "offsets"),
    [
        ("2012-08-01 00:01:02", {}, 62, [-240, -420, -240, -240]),
        ("2012-08-01 00:01:02", {"timezone": "America/Chicago"}, 62, [-300] * 4),
        ("2012-08-01", {}, 0, [0] * 4),
        ("2012-08-01", {"timezone": "America/Chicago"}, 5 * 3600, [-300] * 4),
    ],
)
def test_yelps_clock_times_are_utc_and_its_dates_local(
    write, convert, date, options, seconds, offsets
):
    positions = {"philly": (39.95, -75.16), "reno": (39.53, -119.81), "camden": (39.93, -75.12)}
    listed = [
        BUSINESS | {"business_id": name, "latitude": north, "longitude": east, "categories": ""}
        for name, (north, east) in positions.items()
    ]
    write("business.json", json_lines(*listed))
    reviews = [
        REVIEW | {"business_id": name, "stars": 4, "date": date} for name in [*positions, "gone"]
    ]
    checkins = convert("yelp", write("review.json", json_lines(*reviews)), **options).checkins
    assert (checkins["timestamp"], checkins["utc_offset"]) == ([DAY + seconds] * 4, offsets)


def test_yelp_kaggle_with_tips(write, convert):
    write(
        "yelp_business.csv",
        "business_id,name,neighborhood,city,latitude,longitude,stars,review_count,categories\n"
        'b1,"""Inn""",,Arden,1.5,2,4.5,9,"Books, Mags;Tea"\n',
    )
    write("yelp_business_hours.csv", "business_id,monday\n")
    write("yelp_review.csv", 'user_id,business_id,stars,date,text\nu1,b1,4,2012-08-01,"A\nB"\n')
    tips = write("yelp_tip.csv", "text,date,likes,business_id,user_id\nGo,2012-08-01,0,b1,u2\n")
    result = convert("yelp", tips.parent, tips=True)
    assert (result.checkins["text"], result.checkins["rating"]) == (["A\nB", "Go"], [4, None])
    assert result.places["name"] == ["Inn"]
    assert result.places["categories"] == [["Books, Mags", "Tea"]]


def test_yelp_text_follows_its_rows_through_skips_and_filters(write, convert, small_blocks):
    write("business.json", json_lines(BUSINESS, {**BUSINESS, "business_id": "b2", "city": "Bree"}))
    reviews = [
        {**REVIEW, "business_id": ["-b1", "b2"][n % 2], "date": "2012-08-01", "text": str(n)}
        for n in range(8)
    ]
    source = write("review.json", json_lines(*reviews[:5]) + '{"cut\n' + json_lines(*reviews[5:]))
    with pytest.raises(UserError, match=r"review\.json, line 6: this is not a JSON object"):
        convert("yelp", source)
    result = convert("yelp", source, city="bree", skip_bad_lines=True)
    assert result.checkins["text"] == ["1", "3", "5", "7"]
    assert [step.kept for step in result.summary.steps] == [9, 8, 4]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("business.json", ""),
        ("business.csv", "business_id,name,city,latitude,longitude,categories"),
    ],
)
def test_yelp_without_a_business_is_refused(write, convert, name, content):
    write(name, content)
    with pytest.raises(UserError, match=f"{name} has no rows"):
        convert("yelp", write("review.json", json_lines(REVIEW | {"date": "2012-08-01"})))


def test_yelp_with_a_spreadsheets_dates_points_to_the_option_that_reads_them(write, convert):
    source = write("review.csv", "user_id,business_id,stars,date,text\nu,b,4,41134,A\n")
    with pytest.raises(UserError, match="--time_format=excel"):
        convert("yelp", source)


TSMC = "7\tv1\tc1\tCafé, Bar\t40.5\t-74.25\t-240\tWed Aug 01 00:00:09 +0000 2012\n"
TSMC_CSV = (
    "userId,venueId,venueCategoryId,venueCategory,latitude,longitude,timezoneOffset,utcTimestamp\n"
    '7,v1,c1,"Café, Bar",40.5,-74.25,-240,Wed Aug 01 00:00:09 +0000 2012\n'
)
VISIT = {"user_id": ["7"], "item_id": ["v1"], "timestamp": [DAY + 9], "utc_offset": [-240]}
VENUE = {
    "item_id": ["v1"],
    "categories": [["Café, Bar"]],
    "latitude": [40.5],
    "longitude": [-74.25],
}


@pytest.mark.parametrize(
    ("suffix", "content"), [("txt", TSMC.encode("latin-1")), ("csv", TSMC_CSV)]
)
def test_tsmc_one_city_at_a_time(write, convert, suffix, content):
    write(f"dataset_TSMC2014_TKY.{suffix}", "not read")
    source = write(f"dataset_TSMC2014_NYC.{suffix}", content)
    for result in (convert("foursquare", source), convert("foursquare", source.parent, city="NYC")):
        assert (result.checkins, result.places) == (VISIT, VENUE)
        assert str(result.summary.first_day) == "2012-07-31"
    with pytest.raises(UserError, match=r"NYC.*TKY.*cannot be read together"):
        convert("foursquare", source.parent)


def test_tsmc_without_its_times_is_refused(write, convert):
    with pytest.raises(UserError, match="no column for timestamp"):
        convert("foursquare", write("dataset_TSMC2014_NYC.csv", "userId,venueId\n7,v1\n"))


@pytest.mark.parametrize(
    ("checkins", "venues", "options"),
    [
        ("dataset_TIST2015_Checkins.txt", "dataset_TIST2015_POIs.txt", {"city": "Arden"}),
        ("dataset_WWW_Checkins_anonymized.txt", "raw_POIs.txt", {"bbox": "40,-75,41,-74"}),
    ],
)
def test_global_foursquare(write, convert, checkins, venues, options):
    write(
        venues, "v0\t40.5\t-74.2\tGym\tUS\nv1\t40.5\t-74.25\tCafé, Bar\tUS\nv2\t42\t-74\tGym\tUS\n"
    )
    write("dataset_TIST2015_Cities.txt", "Arden\t40.6\t-74.1\tUS\tUnited States\tOther\n")
    when = "Wed Aug 01 00:00:09 +0000 2012\t-240"
    source = write(checkins, f"7\tv1\t{when}\n8\tv2\t{when}\n9\tv1\tWed Aug 01 00:0\t-240\n")
    with pytest.raises(UserError, match=r"line 3: timestamp .* not a valid time"):
        convert("foursquare", source)
    result = convert("foursquare", source, skip_bad_lines=True, **options)
    assert (result.checkins, result.places) == (VISIT, VENUE)


def test_ubicomp_tips_are_rows_of_their_own(write, convert):
    write("dataset_ubicomp2013_tags.txt", "5\t\n6\tcafé,tea room\n".encode("gbk"))
    write("dataset_ubicomp2013_tips.txt", '1\t5\tCalled the \\\n2\t6\t"crème\n'.encode("latin-1"))
    result = convert("foursquare", write("dataset_ubicomp2013_checkins.txt", "1\t5\n1\t5\n").parent)
    assert result.checkins == {
        "user_id": ["1", "1", "1", "2"],
        "item_id": ["5", "5", "5", "6"],
        "text": ["", "", "Called the \\", '"crème'],
    }
    assert result.places["tags"] == [[], ["café", "tea room"]]


@pytest.fixture
def instagram(write):
    write("word_index.txt", '0\tnull\n1\t"nyc\n2\t#pizza\n')
    write("poi_index.txt", "0\tNA\n1\tPier\n")
    write(
        "train.txt",
        "u\t40\t-74\t2012-08-01 00:00:01\t1\t2 0 1\nu\t41\t-73\t2012-08-01 00:00:02\t1\t\n",
    )
    write("validation.txt", "u\t10\t20\t2012-08-01 00:00:03\t0\n")
    return write("test.txt", "u\t10\t20\t2012-08-01 00:00:04\t0\t0\n").parent


@pytest.mark.parametrize("header", ["", "index\tvalue\n"])
def test_instagram(convert, instagram, header):
    for path in instagram.glob("*_index.txt"):
        path.write_text(header + path.read_text())
    result = convert("instagram", instagram, preset="cape")
    assert result.checkins["text"] == ['#pizza null "nyc', "", "", "null"]
    assert result.checkins["split"] == ["train", "train", "valid", "test"]
    assert result.checkins["timestamp"] == [DAY + 1, DAY + 2, DAY + 3, DAY + 4]
    assert result.places == {
        "item_id": ["0", "1"],
        "name": ["NA", "Pier"],
        "latitude": [10, 40],
        "longitude": [20, -74],
    }


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ("", "train.txt has no rows"),
        ("1\tu\t2 0\t1\t8\t3\t0\n", "seven columns.*DeepPIM"),
        ("u\t40\t-74\t2012-08-01 00:00:01\t1\t2 9\n", "line 1.*word_index.txt lacks"),
    ],
)
def test_instagram_faults(write, convert, instagram, train, message):
    write("train.txt", train)
    with pytest.raises(UserError, match=message):
        convert("instagram", instagram)


@pytest.fixture
def carec(write):
    write("yelp_checkins_train.txt", "".join(f"0 {place} 2 \n" for place in range(8)))
    write("yelp_reviews_train.txt", "".join(f"0 {place} 3\n" for place in range(8)))
    write("yelp_reviews_test.txt", "1 0 1\n0 9 5\n")
    return write("yelp_checkins_test.txt", "0 9 3 \n1 0 1 \n").parent


def test_carec_counts_levels_and_split(convert, carec):
    checkins = convert("carec", carec).checkins
    assert checkins["item_id"][16:] == ["9", "9", "9", "0"]
    assert checkins["sentiment"] == [3] * 16 + [5, 5, 5, 1]
    assert Counter(checkins["split"]) == {"train": 14, "valid": 2, "test": 4}
    assert checkins["split"][:16:2] == checkins["split"][1:16:2]
    assert "text" not in checkins


@pytest.mark.parametrize(("name", "score"), [("reviews", ""), ("reviewsScores", "0.5 ")])
def test_carec_text(write, convert, carec, name, score):
    write(f"yelp_{name}.txt", f'0 9 {score}so "good\n5 5 {score}spare\n0 9 {score}went back\n')
    result = convert("carec", carec)
    assert result.checkins["text"] == [""] * 16 + ['so "good', "went back", "", ""]
    assert "no check-in is theirs: 1" in result.summary.notes[-1]


@pytest.mark.parametrize(("count", "message"), [("0", "line 1: count"), ("99999999999", "limit")])
def test_carec_bad_counts(write, convert, carec, count, message):
    write("yelp_checkins_test.txt", f"0 9 {count}\n")
    with pytest.raises(UserError, match=message):
        convert("carec", carec)


@pytest.mark.parametrize("kind", ["yelp", "foursquare", "instagram", "carec"])
def test_a_source_of_another_kind_names_the_files_wanted(write, convert, kind):
    with pytest.raises(UserError, match=r"holds no .*\.(json|txt)"):
        convert(kind, write("visits.csv", "user,place\na,b\n"))


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("tips", "", "has no rows"),
        ("tips", "1\t5\tgood\r2\t5\tbad\r", "runs into the next rows"),
        ("tags", "My tags\n5\ttea\n", "not a whole number"),
    ],
)
def test_a_damaged_release_file_is_refused(write, convert, part, content, message):
    write(f"dataset_ubicomp2013_{part}.txt", content)
    with pytest.raises(UserError, match=message):
        convert("foursquare", write("dataset_ubicomp2013_checkins.txt", "1\t5\n").parent)
