"""Real sweeps. Ray starts only inside a network namespace that has loopback alone."""

import csv
import ipaddress
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import yaml
from loopback import isolated

import recbole_poi
from recbole_poi import UserError
from recbole_poi.data.store import write_dataset

PROGRAM = sys.executable, Path(__file__).parents[2] / "run_recbole_poi.py"
ADDRESS = re.compile(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "(?:::ffff:)?([^"]+)"')
PATIENCE = 240


def journal(folder):
    """The trials that have ended, read straight from Optuna's journal."""
    file = folder / "sweep.jsonl"
    lines = file.read_text("utf-8").split("\n")[:-1] if file.exists() else []
    notes = (json.loads(line).get("user_attr", {}) for line in lines)
    return [note["outcome"] for note in notes if "outcome" in note]


def kill_after_two_trials(command, folder):
    with (
        # A killed sweep cannot remove Ray's temporary folder.
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch,
        subprocess.Popen(isolated("env", f"TMPDIR={scratch}", *command)) as process,
    ):
        deadline = time.monotonic() + PATIENCE
        while len(journal(folder)) < 2 and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    return journal(folder)


def test_a_killed_local_sweep_resumes_and_stays_on_loopback(town, tmp_path, monkeypatch):
    write_dataset(tmp_path / "town", town, {})
    rates, folder, trace = (
        [0.03, 0.01, 0.02, 1e-5, 1e-6, 1e-7],
        tmp_path / "sweep",
        tmp_path / "net",
    )
    (tmp_path / "space.yaml").write_text(f"learning_rate: {{grid: {rates}}}")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # One trial at a time, so the order is known.
    monkeypatch.chdir(tmp_path)
    flags = ["--model=CARec", "--dataset=town", "--data_path=.", "--space=space.yaml"]
    flags += ["--epochs=20", "--stopping_step=20", "--grace_epochs=10"]
    before = kill_after_two_trials([*PROGRAM, "tune", *flags, "--output=sweep"], folder)
    assert 2 <= len(before) < len(rates)

    tracer = ["strace", "-f", "--seccomp-bpf", "-s0", "-o", trace]
    tracer += ["-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"]
    command = [
        *tracer * bool(shutil.which("strace")),
        *PROGRAM,
        "tune",
        "--resume",
        "--output=sweep",
    ]
    done = subprocess.run(isolated(*command), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("The best of 6 trials")

    trials = journal(folder)
    assert trials[: len(before)] == before
    assert [trial["point"]["learning_rate"] for trial in trials] == rates
    assert (trials[0]["status"], len(trials[0]["curve"])) == ("complete", 20)
    assert (trials[-1]["status"], len(trials[-1]["curve"])) == ("pruned", 10)
    assert ["topics" in trial["cached"] for trial in trials] == [False] + [True] * 5
    with (folder / "trials.csv").open(newline="") as stream:
        best = max(csv.DictReader(stream), key=lambda row: float(row["valid_ndcg@10"]))
    settings = yaml.safe_load((folder / "best.yaml").read_bytes())
    assert settings["learning_rate"] == float(best["learning_rate"])
    again = recbole_poi.run(config_files=folder / "best.yaml", output="again")
    winner = json.loads((folder / "best/result.json").read_bytes())
    assert winner["test"] == pytest.approx(again.test, abs=1e-3)
    assert winner["valid"]["ndcg@10"] == pytest.approx(float(best["valid_ndcg@10"]), abs=1e-3)
    assert "topics" in winner["cached"]
    monkeypatch.setattr("ray.init", None)  # This process is not in the namespace.
    with pytest.raises(UserError, match="epochs was 20 and is now 5"):
        recbole_poi.tune(resume=True, output=folder, epochs=5)
    with pytest.raises(UserError, match="Add --resume"):
        recbole_poi.tune("CARec", output=folder)

    if not trace.exists():
        pytest.skip("strace is not installed, so the connections were not checked")
    addresses = {v4 or v6 for v4, v6 in ADDRESS.findall(trace.read_text())}
    assert addresses and all(ipaddress.ip_address(a).is_loopback for a in addresses), addresses


def test_sweeps_on_two_nodes(town, tmp_path):
    write_dataset(tmp_path / "town", town, {})
    command = isolated(sys.executable, Path(__file__).with_name("on_two_nodes.py"))
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    facts = json.loads(done.stdout.splitlines()[-1])

    trials = journal(tmp_path / "timed")
    assert {trial["node"] for trial in trials} == {facts["worker"][:8]}
    assert [trial["status"] for trial in trials] == [
        "complete",
        "failed",
        "complete",
        "out of time",
    ]
    assert ["topics" in trial["cached"] for trial in trials] == [False, False, True, True]
    assert (tmp_path / "timed/best/result.json").exists()

    assert facts["status"] == 2
    assert "Every trial failed. The first error: ValueError('13 is unlucky')" in done.stderr
    assert "Traceback" not in done.stderr
