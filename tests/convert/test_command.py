import os
import shlex
import subprocess
import sys

import pytest

from recbole_poi.cli.main import main

ROWS = "user,place,time,text\né,p,2020-04-03 18:30,très\nb,p,Fri Apr 03 18:30:00 +0000 2020,ok\n"


@pytest.fixture
def command(write, tmp_path):
    source = write("visits.csv", ROWS)
    return ["convert", "table", str(source), f"--data_path={tmp_path / 'my sets'}", "--dataset=a"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_prints_the_summary_and_the_next_command(command, tmp_path, capsys):
    command.insert(2, "--skip_bad_lines")
    assert main([*command, "--min_place_checkins", "2", "--show_progress", "False"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"users 2", "with text 100.0%", "under 2 check-ins per place 0 2"} <= set(lines)
    assert shlex.split(lines[-1])[-2:] == ["--dataset=a", f"--data_path={tmp_path / 'my sets'}"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("--timezon=UTC", "Did you mean timezone?"),
        ("--timezone=America/NewYork", "Did you mean America/New_York?"),
        ("--min_user_checkins=-1", "must be in [0, inf)"),
        ("--min_user_checkins=9", "No check-in is left"),
        ("--bbox=1,2,3", "south,west,north,east"),
        ("--since=03/04/2020", "2019-12-31"),
        ("--encoding=zip", "cp1252"),
        ("--tips", "is for convert yelp"),
        ("--preset=nope", "cape, carec"),
        ("--places=nowhere.csv", "no file or folder nowhere.csv"),
        ("--config_files=nowhere.yaml", "nowhere.yaml"),
        ("--dataset=demo", "built-in city"),
        ("--dataset=../up", "plain name"),
        ("--dataset", "needs a value"),
    ],
)
def test_a_mistake_is_one_message_and_loses_nothing(command, tmp_path, capsys, extra, message):
    main(command)
    before = contents(tmp_path)
    capsys.readouterr()
    others = [word for word in command if word.partition("=")[0] != extra.partition("=")[0]]
    assert main([*others, extra]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error
    assert contents(tmp_path) == before


def test_a_data_set_is_never_converted_onto_itself(command, tmp_path, capsys):
    main(command)
    command[2] = str(tmp_path / "my sets" / "a" / "a.inter")
    assert main(command) == 2
    assert "would replace its source" in capsys.readouterr().err


def test_same_bytes_in_any_time_zone_and_locale(command, tmp_path):
    main(command)
    here = contents(tmp_path)
    elsewhere = {
        "TZ": "Asia/Kathmandu",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    program = "import sys; from recbole_poi.cli.main import main; sys.exit(main())"
    subprocess.run(
        [sys.executable, "-c", program, *command], env=os.environ | elsewhere, check=True
    )
    assert contents(tmp_path) == here


def test_help_imports_no_heavy_library():
    program = (
        "import atexit, sys; from recbole_poi.cli.main import main;"
        "atexit.register(lambda: print({'pandas', 'pyarrow', 'torch'} & set(sys.modules)));"
        "main(['convert', '--help'])"
    )
    out = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "--min_user_checkins" in out
    assert out.endswith("set()\n")
