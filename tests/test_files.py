"""A full disk or a kill gives one message, loses nothing, and the same command then works."""

import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from recbole_poi import UserError
from recbole_poi.cli.main import main
from recbole_poi.data.store import read_dataset, write_dataset
from recbole_poi.files import create_folder, is_empty, write_text

PROGRAM = sys.executable, Path(__file__).parents[1] / "run_recbole_poi.py"
ON_TOWN = ["--dataset=town", "--data_path=.", "--epochs=1", "--show_progress=False"]
COMMANDS = {
    "convert": ["convert", "table", "visits.csv", "--dataset=town", "--data_path=."],
    "demo": ["--model=Pop", "--output=out", "--show_progress=False"],
    "train": ["--model=CARec", "--output=out", *ON_TOWN],
    "compare": ["compare", "--models=Pop,EASE", "--output=out", *ON_TOWN],
    "map": ["recommend", "run", "--user=u1", "--map=map.html"],
}
# Dies, as under kill -9, at the given rename.
KILLED = """
import os, sys
from recbole_poi.files import create_folder, replace_folder
from pathlib import Path

left, rename = int(sys.argv[2]), os.rename

def dying(*paths):
    global left
    if (left := left - 1) < 0:
        os._exit(9)
    rename(*paths)

os.rename = dying
town = Path("town")
with replace_folder(town) if sys.argv[1] == "replace" else create_folder(town, last="c") as draft:
    for name in "abc":
        (draft / name).write_text(name)
"""


@contextmanager
def full_disk(room):
    """No file can grow past `room` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def home(town, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "town", town, {})
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("room", [0, 3000])
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_full_disk(home, town, capsys, command, room):
    town.checkins.to_csv("visits.csv", index=False)
    main(["--model=CARec", "--output=run", "--n_topics=3", *ON_TOWN])
    main(COMMANDS["map"])
    Path("out").mkdir()
    before, _ = contents(home), capsys.readouterr()
    with full_disk(room):
        status = main(command)
    lines = capsys.readouterr().err.splitlines()
    [message] = [line for line in lines if not line.startswith("Computing")]
    assert status == 2 and message.startswith("error: Cannot write")
    assert contents(home).items() >= before.items()
    assert not list(home.rglob("*.partial")) + list(home.rglob("*.draft"))
    assert main(command) == 0


def test_a_cache_that_cannot_be_written_stops_no_run(home):
    Path("town/cache").write_text("Not a folder.")
    assert main(COMMANDS["train"]) == 0


def test_a_full_standard_output():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*PROGRAM, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "error: Cannot write the output: No space left on device.\n"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_while_training_into_an_empty_folder(home, how):
    Path("out").mkdir()
    endless = [
        "--model=BPR",
        "--output=out",
        *ON_TOWN[:2],
        "--epochs=99999",
        "--stopping_step=99999",
    ]
    with subprocess.Popen([*PROGRAM, *endless], stderr=subprocess.PIPE, text=True) as process:
        while "epoch" not in process.stderr.readline():
            assert process.poll() is None
        process.send_signal(how)
        said = [line for line in process.stderr if not line.startswith("epoch")]
    assert said == (["Interrupted.\n"] if how == signal.SIGTERM else [])
    assert main(["--model=Pop", "--output=out", *ON_TOWN]) == 0
    assert not list(home.rglob("*.partial"))


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_while_a_data_set_is_replaced_keeps_the_old_one(home, renames):
    assert subprocess.run([sys.executable, "-c", KILLED, "replace", str(renames)]).returncode == 9
    assert len(read_dataset(Path("town")).checkins) == 1200


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_kill_while_files_move_into_a_folder_leaves_it_empty(tmp_path, renames):
    (tmp_path / "town").mkdir()
    command = [sys.executable, "-c", KILLED, "create", str(renames)]
    assert subprocess.run(command, cwd=tmp_path).returncode == 9
    assert is_empty(tmp_path / "town")
    assert not any((tmp_path / "town").iterdir())


def test_a_live_commands_work_is_left_alone(tmp_path):
    with create_folder(tmp_path / "one", last="a") as one:
        with create_folder(tmp_path / "other", last="a") as other:
            (other / "a").touch()
        (one / "a").touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "other"]


def test_files_that_appear_in_the_folder_meanwhile_are_kept(tmp_path):
    with create_folder(tmp_path, last="result") as draft:
        (tmp_path / "notes").write_text("mine")
        (draft / "result").write_text("first")
    with (
        pytest.raises(UserError, match="meanwhile"),
        create_folder(tmp_path, last="result") as draft,
    ):
        (draft / "result").write_text("second")
    assert sorted(contents(tmp_path).values()) == [b"first", b"mine", b"second"]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    file = tmp_path / "map.html"
    file.touch(0o600)
    write_text(file, "new")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o600)
