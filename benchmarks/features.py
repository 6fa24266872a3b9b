"""Time and peak memory of each feature as users call it, with peers beside it.

REAL is a small converted data set with reviews and a split. Everything is written under SCRATCH,
and a command starts with an empty cache unless it is marked warm. "command" is a whole process,
imports included; "Python" is the library call alone. Nothing else should be running.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from measure import PROGRAM, measure

HERE = Path(__file__).resolve().parent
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
IN_RECBOLE = ("Pop", "EASE", "ItemKNN", "BPR", "LightGCN", "SASRec", "GRU4Rec")
_NEW_CHECKINS = 1000
LIBRARY_CALL = """import time
from recbole_poi import {0}
start = time.perf_counter()
{0}{1}
print(time.perf_counter() - start)"""


def flags(settings):
    return [f"--{key}={value}" for key, value in settings.items()]


def library_seconds(function, arguments):
    cost = measure(sys.executable, "-c", LIBRARY_CALL.format(function, arguments))
    return float(cost.printed.split()[-1])


def show(label, cost, python=None, peer=None, note=""):
    line = f"{label:46} command {cost}" + (f"  Python {python:7.2f} s" if python else "")
    line += f"  peer {peer} {peer.seconds / cost.seconds:5.1f}x" if peer else ""
    print(f"{line}  {note}".rstrip(), flush=True)


class Bench:
    def __init__(self, real, scratch, stock_python):
        self.real, self.scratch, self.stock_python = real, scratch.resolve(), stock_python
        self.output = self.scratch / "output"
        scratch.mkdir(parents=True, exist_ok=True)

    def script(self, name, *arguments):
        subprocess.run([sys.executable, HERE / f"{name}.py", *map(str, arguments)], check=True)

    def dataset(self, name):
        """Return a data set's folder, having made it if it is not there yet."""
        folder = self.scratch / name
        if not folder.exists() and name == self.real.name:
            shutil.copytree(self.real, folder)
        elif not folder.exists():
            *sizes, borrows = CITIES[name]
            self.script("make_city", folder, *sizes, *[f"--texts={self.real}"] * borrows)
        return folder

    def fresh(self, name, warm=False):
        """Clear the output and, unless `warm`, the cache. Return the settings that name them."""
        for stale in [self.output] + [self.dataset(name) / "cache"] * (not warm):
            shutil.rmtree(stale, ignore_errors=True)
        paths = {"data_path": str(self.scratch), "output": str(self.output)}
        return {"dataset": name, "show_progress": False, **paths}

    def train(self, name, model, *, warm=False, beside_stock=False, **settings):
        cost = measure(*PROGRAM, f"--model={model}", *flags(settings | self.fresh(name, warm)))
        stages = json.loads((self.output / "result.json").read_text())["seconds"]
        total, peer = stages.pop("total"), None
        if beside_stock and self.stock_python:
            stock = [self.stock_python, HERE / "stock.py", self.dataset(name), model]
            peer = measure(*stock, f"--settings={json.dumps(settings)}")
        slow = ", ".join(f"{stage} {spent:.1f}" for stage, spent in stages.items() if spent > 0.1)
        show(f"{name} {model}{' warm' * warm} {' '.join(flags(settings))}", cost, total, peer, slow)

    def both_ways(self, name, command, **settings):
        cost = measure(*PROGRAM, command, *flags(settings | self.fresh(name)))
        python = library_seconds(command, f"(**{settings | self.fresh(name)!r})")
        show(f"{name} {command}", cost, python)

    def recommend(self, name, model):
        """Time the run that was trained last."""
        with (self.dataset(name) / f"{name}.inter").open() as rows:
            user = [next(rows), next(rows)][1].split("\t")[0]
        asked = {f"--user={user}": f"recommend({user!r})", "--all_users": "recommend_many()"}
        for flag, call in asked.items():
            cost = measure(*PROGRAM, "recommend", self.output, flag, "--format=csv")
            python = library_seconds("load", f"({str(self.output)!r}).{call}")
            show(f"{name} recommend {model} {flag}", cost, python)

    def keep_current(self, name):
        """Time what an app does with a run of Locus, and the export of its cases."""
        self.train(name, "Locus", epochs=1)
        self.script("recommend", self.output)
        stored = pd.read_parquet(self.output / "checkins.parquet")
        newer = stored[["user_id"]].sample(_NEW_CHECKINS, random_state=0)
        newer["item_id"] = stored["item_id"].sample(_NEW_CHECKINS, random_state=1).array
        newer["timestamp"] = stored["timestamp"].max() + 3600
        today = self.scratch / "today.csv"
        newer.to_csv(today, index=False)
        changes = {"checkins": str(today), "forget": stored["user_id"].iloc[0]}
        cost = measure(*PROGRAM, "update", self.output, *flags(changes), f"--output={today}.run")
        python = library_seconds("load", f"({str(self.output)!r}).update(**{changes!r})")
        show(f"{name} update", cost, python)
        shutil.rmtree(f"{today}.run")
        answers, page = self.output / "answers.parquet", self.output / "report.html"
        everyone = measure(*PROGRAM, "recommend", self.output, "--all_users", f"--output={answers}")
        show(f"{name} recommend --all_users --output", everyone)
        show(f"{name} report", measure(*PROGRAM, "report", self.output, f"--output={page}"))
        settings = self.fresh(name, warm=True)
        show(f"{name} export", measure(*PROGRAM, "export", *flags(settings)))

    def convert(self, name, layouts=None):
        folder = self.scratch / "layouts"
        self.script("layouts", self.dataset(name), folder)
        jobs = json.loads((folder / "jobs.json").read_text())
        for layout in layouts or jobs:
            kind, source, peer = jobs[layout].values()
            where = {"dataset": f"from-{layout}", "data_path": str(folder)}
            cost = measure(*PROGRAM, "convert", kind, source, *flags(where))
            python = library_seconds("convert_data", f"({kind!r}, {source!r}, **{where!r})")
            plain = [sys.executable, HERE / "plain_convert.py", json.dumps(peer), folder / "plain"]
            show(f"{name} convert {layout}", cost, python, measure(*plain))
        shutil.rmtree(folder)

    def everything(self, name):
        for model in MODELS.split():
            self.train(name, model, beside_stock=model in IN_RECBOLE, epochs=1)
            if model in ("CARec", "Locus"):
                self.recommend(name, model)
        self.both_ways(name, "compare", models="CARec,BPR,EASE,Pop", epochs=1)
        self.both_ways(name, "tune", model="BPR", trials=4, epochs=3)
        self.script("stages", self.dataset(name))

    def small(self):
        show("--help", measure(*PROGRAM, "--help"))
        self.convert(self.real.name)
        self.everything(self.real.name)
        for script in ("sentiment", "cape_text"):
            self.script(script, self.dataset(self.real.name))

    def large(self):
        self.convert("instagram-size")
        self.everything("city")

    def carec(self):
        for name in (self.real.name, "yelp-size"):
            self.train(name, "CARec")
            self.train(name, "CARec", warm=True, order_weight=2)

    def papers(self):
        self.train("yelp-size", "Locus", epochs=1)
        for model in ("CARec", "SASRec", "Locus"):
            self.train("instagram-size", model, epochs=1)
        self.train("instagram-size", "GRU+CAPE", embedding_size=300, epochs=1)

    def growth(self):
        for name in ("tenth", "city"):
            self.convert(name, ["table_csv"])
            for model in ("CARec", "GRU+CAPE", "Locus"):
                self.train(name, model, epochs=1)

    def app(self):
        for name in (self.real.name, "wide"):
            self.keep_current(name)

    def wide(self):
        for model in ("EASE", "BPRkNN"):
            command = [*PROGRAM, f"--model={model}", *flags(self.fresh("wide"))]
            cost = measure(*command, expected_status=2)
            show(f"wide {model}", cost, note=cost.printed.strip())
        for model in ("CARec", "Locus"):
            self.train("wide", model, epochs=1)


SECTIONS = ["small", "large", "carec", "papers", "growth", "app", "wide"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--stock_python", type=os.path.abspath, help="of unmodified RecBole")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    args = parser.parse_args()
    bench = Bench(args.real, args.scratch, args.stock_python)
    for model in ("CARec", "Locus"):  # numba compiles each kernel once, at its first use.
        measure(
            *PROGRAM, f"--model={model}", "--task=next", "--epochs=1", *flags(bench.fresh("tenth"))
        )
    for section in args.only:
        getattr(bench, section)()
