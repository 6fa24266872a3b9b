"""Time and peak memory of each feature, as users call it.

REAL is a small converted data set with reviews. Everything is written under SCRATCH, and every
command starts with an empty cache. "command" is a whole process, imports included; "Python" is the
part of it spent inside `recbole_poi.run`. Nothing else should be running.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
PROGRAM = HERE.parent / "run_recbole_poi.py"
# Users, places and check-ins of the synthetic cities, and whether they borrow real reviews.
CITIES = {
    "tenth": (2_000, 4_000, 30_000, False),
    "city": (20_000, 4_000, 300_000, False),
    "yelp-size": (5_577, 6_900, 520_000, True),
    "instagram-size": (78_233, 13_187, 2_216_631, False),
    "wide": (100_000, 100_000, 1_000_000, False),
}
MODELS = """Pop MostVisited EASE ItemKNN UCF USG PMF HPM CoSoLoRec BPRkNN BPR LightGCN CARec Locus
GRU LSTM STELLAR STRNN Flashback SASRec GRU4Rec GRU+SG GRU+POI2Vec GRU+GeoTeaser GRU+CAPE"""
ONE = "--epochs=1"


class Bench:
    def __init__(self, real, scratch):
        self.real, self.scratch = real, scratch
        scratch.mkdir(parents=True, exist_ok=True)

    def process(self, label, *arguments):
        """Run Python with these arguments, and print its wall time and its peak memory."""
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
        failed = f"  exit {os.waitstatus_to_exitcode(status)}" if status else ""
        print(f"{label:44} command {seconds:7.2f} s {gigabytes:5.2f} GB{failed}", flush=True)

    def dataset(self, name):
        """Return the flags that name a data set, having made it if it is not there yet."""
        folder = self.scratch / name
        if not folder.exists() and name == self.real.name:
            shutil.copytree(self.real, folder)
        elif not folder.exists():
            *sizes, borrows = CITIES[name]
            maker = [HERE / "make_city.py", folder, *map(str, sizes)]
            subprocess.run(
                [sys.executable, *maker, *[f"--texts={self.real}"] * borrows], check=True
            )
        return [f"--data_path={self.scratch}", f"--dataset={name}"]

    def command(self, name, *arguments, warm=False):
        """Run a command that writes an output folder, and return that folder."""
        flags, output = self.dataset(name), self.scratch / "output"
        for stale in [output] + [self.scratch / name / "cache"] * (not warm):
            shutil.rmtree(stale, ignore_errors=True)
        flags += [f"--output={output}", "--show_progress=False"]
        self.process(f"{name} {' '.join(arguments)}".replace("--", ""), PROGRAM, *arguments, *flags)
        if (output / "result.json").exists():
            result = json.loads((output / "result.json").read_text())
            stages = result["seconds"]
            slow = ", ".join(f"{k} {v:.1f}" for k, v in stages.items() if k != "total" and v > 0.1)
            print(f"{'':44} Python  {stages['total']:7.2f} s: {slow}; cached {result['cached']}")
        return output

    def convert(self, name):
        self.dataset(name)
        table = self.scratch / f"{name}.csv"
        flags = ["--dataset=converted", f"--data_path={self.scratch}"]
        self.process(f"{name} convert table", PROGRAM, "convert", "table", table, *flags)

    def small(self, name=None):
        name = name or self.real.name
        self.process("--help", PROGRAM, "--help")
        for model in MODELS.split():
            self.command(name, f"--model={model}", ONE)
        self.command(name, "compare", "--models=CARec,BPR,EASE,Pop", ONE)
        run = self.command(name, "--model=CARec", ONE, warm=True)
        self.process(
            f"{name} recommend all_users", PROGRAM, "recommend", run, "--all_users", "--format=csv"
        )

    def large(self):
        self.small("city")

    def carec(self):
        self.command(self.real.name, "--model=CARec")
        self.command("yelp-size", "--model=CARec")
        self.command("yelp-size", "--model=CARec", "--order_weight=2", ONE, warm=True)

    def cape(self):
        self.command(
            "instagram-size",
            "--model=GRU+CAPE",
            "--embedding_size=300",
            ONE,
            "--eval_step=0",
            "--targets=trajectory_end",
        )

    def papers(self):
        self.command("yelp-size", "--model=Locus", ONE)
        for model in ("CARec", "SASRec", "Locus"):
            self.command("instagram-size", f"--model={model}", ONE)

    def growth(self):
        for name in ("tenth", "city"):
            self.convert(name)
            for model in ("CARec", "GRU+CAPE", "Locus"):
                self.command(name, f"--model={model}", ONE)

    def wide(self):
        for model in ("EASE", "BPRkNN", "CARec", "Locus"):
            self.command("wide", f"--model={model}", ONE)


SECTIONS = ["small", "large", "carec", "cape", "papers", "growth", "wide"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    args = parser.parse_args()
    for section in args.only:
        getattr(Bench(args.real, args.scratch), section)()
