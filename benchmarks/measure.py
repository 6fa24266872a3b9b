"""Running a command, and reading its time and peak memory."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PROGRAM = [sys.executable, Path(__file__).resolve().parents[1] / "run_recbole_poi.py"]


@dataclass(frozen=True)
class Cost:
    """`gigabytes` is the peak of the largest single process, workers included."""

    seconds: float
    gigabytes: float
    printed: str

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.gigabytes:5.2f} GB"


def measure(*command, expected_status=0):
    """Run a command in a fresh process. Any other exit status ends the benchmark."""
    os.sync()  # Otherwise this run pays for the writes of the one before.
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    printed = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if child.returncode != expected_status:
        sys.exit(f"{' '.join(map(str, command))} ended with {child.returncode}:\n{printed}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e9, printed)


def without_cache(folder, home):
    """Copy a data set into `home`, less its cache, and return the flags that name the copy."""
    shutil.copytree(folder, Path(home, folder.name), ignore=shutil.ignore_patterns("cache"))
    return [f"--dataset={folder.name}", f"--data_path={home}"]
