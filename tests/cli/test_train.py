import subprocess
import sys
from pathlib import Path

import pytest

from recbole_poi.cli.flags import parse_flags
from recbole_poi.cli.main import main

SCRIPT = Path(__file__).parents[2] / "run_recbole_poi.py"


def test_both_spellings_of_a_flag():
    flags = parse_flags(
        ["--epochs", "5", "--topk=[1, 2]", "--known_only", "-m", "BPR", "--x", "-1"]
    )
    assert flags == {
        "epochs": "5",
        "topk": "[1, 2]",
        "known_only": "True",
        "model": "BPR",
        "x": "-1",
    }


def test_the_main_job_runs_on_the_built_in_city_from_any_folder(tmp_path):
    command = [sys.executable, SCRIPT, "--model=CARec", "--epochs=2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    [folder] = (tmp_path / "saved").iterdir()
    assert "synthetic" in done.stdout
    assert "ndcg@10" in done.stdout
    assert done.stdout.rstrip().endswith(folder.name)
    assert "epoch   2" in done.stderr
    assert "Warning" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dataset", "saved"]


@pytest.mark.parametrize(
    "arguments",
    [["--model=CARek"], ["--epoch=3"], ["trian"], ["train", "CARec"], ["--seed=1", "--seed=2"]],
)
def test_a_mistake_is_one_line_and_status_two(arguments, capsys):
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_help_lists_a_models_settings(capsys):
    assert main(["train", "--model=GRU+CAPE", "--help"]) == 0
    assert "--cape_alpha" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["", "train", "convert", "compare", "tune", "recommend"])
def test_help_loads_no_heavy_library(command):
    code = (
        "import sys, contextlib; from recbole_poi.cli.main import main\n"
        f"with contextlib.suppress(SystemExit): main('{command} --help'.split())\n"
        "assert not {'torch', 'pandas', 'ray'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "usage:" in done.stdout
