import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas._libs.parsers import STR_NA_VALUES

from recbole_poi import UserError
from recbole_poi.data.storage.atomic import FileSettings
from recbole_poi.data.storage.manifest import read_manifest
from recbole_poi.data.store import read_dataset, write_dataset
from recbole_poi.data.tables import Tables

AWKWARD = [*sorted(STR_NA_VALUES), "[PAD]", "007", '"', "a\tb", "a\nb", " ", "%41", "%", "\ufeffx"]
TEXT = st.one_of(st.sampled_from(AWKWARD), st.text(max_size=6))


def small():
    checkins = {
        "user_id": ["ann", "bo", "ann"],
        "item_id": ["p1", "p2", "p2"],
        "timestamp": [1_600_000_001, 1_600_000_002, -5],
        "utc_offset": [-240, 330, 0],
        "rating": [4.5, np.nan, 1.0],
        "split": ["train", "valid", "test"],
        "text": ['said "hi"\nthen left', "", "é"],
    }
    places = {
        "item_id": ["p1", "p2", "unvisited"],
        "name": ["Café One", "", "NA"],
        "categories": [["Tea Room", "Bar"], [], ["50%"]],
        "latitude": [40.73359624463056, np.nan, -1e-7],
        "longitude": [-74.0, np.nan, 180.0],
    }
    return Tables(pd.DataFrame(checkins), pd.DataFrame(places))


def assert_same(first, second):
    for one, other in ((first.checkins, second.checkins), (first.places, second.places)):
        pd.testing.assert_frame_equal(one.astype(object), other.astype(object), check_exact=True)


def foreign(tmp_path, **files):
    folder = tmp_path / "city"
    folder.mkdir()
    for suffix, content in files.items():
        (folder / f"city.{suffix.replace('_', '.')}").write_bytes(content.encode())
    return folder


@pytest.fixture
def folder(tmp_path):
    write_dataset(tmp_path / "city", small(), {"synthetic": True})
    return tmp_path / "city"


def test_round_trip(folder):
    assert_same(read_dataset(folder, with_text=True), small())
    assert "text" not in read_dataset(folder).checkins
    assert read_manifest(folder).items() >= {"synthetic": True, "format_version": 1}.items()


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(TEXT, TEXT, TEXT, st.lists(TEXT, max_size=3)), min_size=1, max_size=8))
def test_any_text_round_trips_and_survives_recboles_parser(tmp_path_factory, rows):
    rows = pd.DataFrame(rows, columns=["user_id", "item_id", "text", "tags"])
    places = rows.drop_duplicates("item_id", ignore_index=True).rename(columns={"text": "name"})
    tables = Tables(rows.drop(columns="tags"), places.drop(columns="user_id"))
    folder = tmp_path_factory.mktemp("sets") / "any"
    write_dataset(folder, tables, {})
    assert_same(read_dataset(folder, with_text=True), tables)

    # The call that RecBole makes.
    seen = pd.read_csv(folder / "any.inter", delimiter="\t", dtype=str, engine="python")
    for name in ("user_id", "item_id"):
        codes, tokens = pd.factorize(seen[f"{name}:token"])
        assert codes.tolist() == pd.factorize(rows[name])[0].tolist()
        assert "[PAD]" not in tokens


def test_replaces_its_own_data_set_and_cache(folder):
    (folder / "cache").mkdir()
    write_dataset(folder, Tables(small().checkins.drop(columns="text"), small().places), {})
    assert {path.name for path in folder.iterdir()} == {"city.inter", "city.item", "manifest.json"}
    assert [path.name for path in folder.parent.iterdir()] == ["city"]


def test_never_destroys_a_file_kept_beside_a_data_set(folder):
    (folder / "source.csv").write_text("mine")
    with pytest.raises(UserError, match=r"source\.csv"):
        write_dataset(folder, small(), {})
    assert (folder / "source.csv").read_text() == "mine"


def test_never_destroys_foreign_atomic_files(tmp_path):
    folder = foreign(tmp_path, inter="mine")
    (folder / "manifest.json").write_text('{"format_version": 1, "files": ["city.inter"]}')
    with pytest.raises(UserError, match="did not write"):
        write_dataset(folder, small(), {})
    assert (folder / "city.inter").read_text() == "mine"


def test_foreign_ids_are_opaque(tmp_path):
    inter = '\ufeffuser_id:token\titem_id:token\r\nNA\t007\r\nnull\t"a\r\n%41\t7\r\n'
    folder = foreign(tmp_path, inter=inter)
    tables = read_dataset(folder, with_text=True)
    assert tables.checkins["user_id"].tolist() == ["NA", "null", "%41"]
    assert tables.places.to_dict("list") == {"item_id": ["007", '"a', "7"]}
    assert read_manifest(folder) == {}


def test_foreign_field_names_and_unlisted_places(tmp_path):
    folder = foreign(
        tmp_path,
        inter="user_id:token\tvenue:token\tdate:float\nu\ta\t1333476009.0\nu\tb\t1333476010\n",
        item="venue:token\titem_name:token_seq\tcategories:token_seq\na\tThe Inn\tpub  food\n",
    )
    tables = read_dataset(folder, settings=FileSettings({"item_id": "venue", "timestamp": "date"}))
    assert tables.checkins["timestamp"].tolist() == [1333476009, 1333476010]
    assert tables.checkins["utc_offset"].tolist() == [0, 0]
    assert tables.places.to_numpy().tolist() == [["a", "The Inn", ["pub", "food"]], ["b", "", []]]
    with pytest.raises(UserError, match="no field 'stars'"):
        read_dataset(folder, settings=FileSettings({"item_id": "venue", "rating": "stars"}))


def test_benchmark_files_become_the_split(tmp_path):
    head = "user_id:token\titem_id:token\n"
    folder = foreign(
        tmp_path, a_inter=head + "u\t1\nv\t1\n", b_inter=head + "u\t2\n", c_inter=head + "v\t3\n"
    )
    checkins = read_dataset(folder, benchmark_filename=["a", "b", "c"]).checkins
    assert checkins["item_id"].tolist() == ["1", "1", "2", "3"]
    assert checkins["split"].tolist() == ["train", "train", "valid", "test"]
    with pytest.raises(UserError, match="three suffixes"):
        read_dataset(folder, benchmark_filename=["a", "b"])
    with pytest.raises(UserError, match="need benchmark_filename"):
        read_dataset(folder)


@pytest.mark.parametrize(
    ("inter", "message"),
    [
        ("", "tab-separated header"),
        ("user_id:token,item_id:token\nu,p\n", "tab-separated header"),
        ("user_id:token\titem_id:token\n", "no check-ins"),
        ("user_id:token\titem_id:token\nu\tp\tx\n", "Expected 2 columns"),
        ("user_id:token\titem_id:token\nu\tp\n\tp\n", "row 2: user_id is empty"),
        ("user_id:token\titem_id:token\ttimestamp:float\nu\tp\t\n", "timestamp is missing"),
        ("user_id:token\titem_id:token\tsplit:token\nu\tp\tdev\n", "not train, valid or test"),
    ],
)
def test_bad_foreign_files(tmp_path, inter, message):
    with pytest.raises(UserError, match=message):
        read_dataset(foreign(tmp_path, inter=inter))


def test_a_missing_data_set_names_the_path_and_the_command(folder):
    with pytest.raises(UserError, match=r"cityy\.inter.*Did you mean city.*convert table"):
        read_dataset(folder.with_name("cityy"))


@pytest.mark.parametrize(
    ("order", "message"), [([0, 2, 1, 3], "not as convert wrote it"), ([0, 1, 2], "cut short")]
)
def test_edited_rows_are_noticed(folder, order, message):
    lines = (folder / "city.inter").read_bytes().splitlines(keepends=True)
    (folder / "city.inter").write_bytes(b"".join(lines[index] for index in order))
    with pytest.raises(UserError, match=message):
        read_dataset(folder, with_text=True)


@pytest.mark.parametrize("name", ["city.text.parquet", "city.item", "manifest.json"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_bytes(b"\xff\x00 damaged")
    with pytest.raises(UserError, match=name):
        read_dataset(folder, with_text=True)


def test_a_catalogue_cut_short_is_noticed(folder):
    header = (folder / "city.item").read_bytes().splitlines(keepends=True)[0]
    (folder / "city.item").write_bytes(header)
    with pytest.raises(UserError, match=r"city\.item has 0 rows"):
        read_dataset(folder)


def test_a_newer_format_is_refused(folder):
    newer = {**read_manifest(folder), "format_version": 2}
    (folder / "manifest.json").write_text(json.dumps(newer))
    with pytest.raises(UserError, match="newer recbole-poi"):
        read_dataset(folder)


@pytest.mark.parametrize("name", ["city.inter", "city.item"])
def test_one_edited_cell_is_noticed_and_other_line_ends_are_not_an_edit(folder, name):
    written = (folder / name).read_bytes()
    (folder / name).write_bytes(written.replace(b"\n", b"\r\n"))
    assert_same(read_dataset(folder, with_text=True), small())
    digit = max(written.rfind(b"%d" % number) for number in range(1, 9))
    (folder / name).write_bytes(written[:digit] + b"9" + written[digit + 1 :])
    with pytest.raises(UserError, match=f"{name} is not as convert wrote it"):
        read_dataset(folder)


def test_converting_again_keeps_the_permissions(folder):
    folder.chmod(0o700)
    (folder / "city.inter").chmod(0o600)
    write_dataset(folder, small(), {})
    assert folder.stat().st_mode & 0o777 == 0o700
    assert (folder / "city.inter").stat().st_mode & 0o777 == 0o600
