"""`recbole-poi recommend`: its formats, its map, and the guide."""

import csv
import io
import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from examples import run_examples

from recbole_poi import load
from recbole_poi.cli.main import main
from recbole_poi.data.tables import Tables

NAMES = [
    "<script>document.title='ran'</script>",
    "</script><img src=x onerror=alert(1)><!--",
    "=1+1",
    " @SUM(A1)",
    "-2+3",
    "-5",
    'A "$title"\r=1\n[bold]\x1b[2J 寿司',
]


@pytest.fixture(scope="module")
def awkward(town, folder_of):
    places = town.places.copy()
    places.loc[: len(NAMES) - 1, "name"] = NAMES
    places.at[0, "categories"] = ["=<b>"]
    places.loc[8, ["latitude", "longitude"]] = np.nan
    return folder_of("EASE", Tables(town.checkins, places), task="next")


@pytest.fixture
def command(awkward, capsys):
    def command(*flags, status=0):
        capsys.readouterr()
        assert main(["recommend", str(awkward), *flags]) == status
        return capsys.readouterr()

    return command


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.links, self.texts = [], [], {}
        self.feed(file.read_bytes().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [(tag, value) for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.lasttag, []).append(data)


def test_json_is_the_python_answer_with_null_for_what_is_missing(command, awkward):
    rows = json.loads(command("--user", "u1", "--top=90", "--format=json").out)
    expected = load(awkward).recommend("u1", top=90).replace(np.nan, None)
    assert rows == expected.to_dict("records")
    assert {row["name"] for row in rows} >= set(NAMES)
    assert [row["latitude"] for row in rows if row["item_id"] == "p8"] == [None]


def test_csv_keeps_formulas_as_text(command):
    text = command("--all_users", "--top=90").out
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert len(rows) == 70 * 90
    cells = {row["item_id"]: row for row in rows}
    expected = [*NAMES[:2], "'=1+1", "' @SUM(A1)", "'-2+3", *NAMES[5:]]
    assert [cells[f"p{index}"]["name"] for index in range(len(NAMES))] == expected
    assert cells["p0"]["categories"] == "'=<b>"
    assert float(cells["p0"]["longitude"]) < 0


def test_the_table_shows_text_as_written_and_notes_go_to_standard_error(command):
    shown = command("--visited=p1,p2", "--top=90")
    assert NAMES[0] in shown.out and "[bold]" in shown.out and "\x1b" not in shown.out
    assert "no times" in shown.err and "no times" not in shown.out


@pytest.mark.parametrize(("layout", "lines"), [("json", 2), ("csv", 1), ("table", 0)])
def test_an_empty_answer_is_still_well_formed(command, layout, lines, tmp_path):
    flags = "--user=u1", "--near", "-33.9,151.2", "--radius_km=1", f"--map={tmp_path}/map.html"
    shown = command(*flags, f"--format={layout}")
    assert len(shown.out.splitlines()) == lines
    assert "No place qualifies" in shown.err


def test_the_map_holds_names_as_text_and_loads_nothing(command, tmp_path):
    command("--visited=p0,p1,p1", "--top=90", f"--map={tmp_path}/map.html")
    page = Page(tmp_path / "map.html")
    assert page.tags.count("script") == 3 and not {"img", "b"} & set(page.tags)
    assert set(page.texts["h3"]) >= set(NAMES)
    assert page.texts["li"] == [f"{NAMES[1]} (2 visits)", NAMES[0]]
    assert [link for link in page.links if link[0] != "a"] == [("link", "data:,")]
    shapes = json.loads(page.texts["script"][0])
    assert (
        len(page.texts["h3"]) == 90
        and sum(pick["at"] is not None for pick in shapes["picks"]) == 89
    )
    assert {pick["label"] for pick in shapes["picks"]} >= set(NAMES)


def test_the_map_replaces_an_earlier_map_and_no_other_page(command, tmp_path):
    for user in ("u1", "u2"):
        command(f"--user={user}", f"--map={tmp_path}/map.html")
    assert Page(tmp_path / "map.html").texts["h1"] == ["Places for user u2"]
    (tmp_path / "index.html").write_text("<p>Mine</p>")
    assert "is not a map" in command("--user=u1", f"--map={tmp_path}/index.html", status=2).err
    assert (tmp_path / "index.html").read_text() == "<p>Mine</p>"


def test_the_map_gives_the_reasons(carec, tmp_path):
    answer = carec.recommend("u3", top=90, map_file=tmp_path / "map.html")
    reasons = answer["reasons"].sum()
    assert reasons == [text for text in Page(tmp_path / "map.html").texts["p"] if "topic" in text]
    assert reasons


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--usr=u1", "Did you mean user"),
        ("--user=u1 --all_users", "do not go together"),
        ("--similar=p1 --visited=p2", "do not go together"),
        ("--format=xml", "format must be in"),
        ("--top=many", "top must be a whole number"),
        ("--new_only=perhaps", "True or False"),
        ("--user=u1 --map=visits.csv", "must end in .html"),
        ("--user=u1 --map=no/such/map.html", "Cannot write"),
        ("--user=u1 --at=2030-01-01", "never told"),
        ("--user=nobody", "no user 'nobody'"),
    ],
)
def test_a_mistake_ends_in_one_message(command, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = command(*flags.split(), status=2)
    assert message in shown.err
    assert not shown.out and not list(tmp_path.iterdir())


def test_help_imports_neither_pandas_nor_torch():
    program = (
        "import sys; from recbole_poi.cli.main import main; main(['recommend', '--help']);"
        "assert not {'pandas', 'torch'} & set(sys.modules)"
    )
    assert b"--radius_km" in subprocess.check_output([sys.executable, "-c", program])


def test_the_guide_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_examples(Path(__file__).parents[2] / "docs" / "guide.md")
    shown = capsys.readouterr()
    assert "Did you mean Corner Cafe" in shown.out and "No place qualifies" not in shown.err
    page = Page(tmp_path / "u1.html")
    assert len(page.texts["h3"]) == 5 and "Corner Cafe" in page.texts["li"]
