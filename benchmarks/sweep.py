"""Time a CARec sweep over ranking settings against the same trials as separate, cold runs.

It works on a temporary copy of a converted data set, so that every start has an empty cache.
"""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from measure import PROGRAM, measure, without_cache

import recbole_poi

SPACE = """
learning_rate: {loguniform: [0.002, 0.02]}
user_penalty: {loguniform: [0.001, 0.1]}
place_penalty: {loguniform: [0.001, 0.1]}
order_weight: {loguniform: [0.3, 3]}
"""


def cold(source, home, *arguments):
    """Run a command on a fresh copy of the data set, and return its seconds."""
    common = ["--model=CARec", *without_cache(source, home)]
    common += [f"--output={home / 'out'}", "--show_progress=False"]
    return measure(*PROGRAM, *arguments, *common).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a converted data set with text")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--cold_runs", type=int, help="time only this many, and scale their mean")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "space.yaml").write_text(SPACE)
        options = [f"--space={scratch / 'space.yaml'}", f"--trials={args.trials}"]
        sweep = cold(args.folder, scratch / "sweep", "tune", *options)
        trials = [
            asdict(t) for t in recbole_poi.tune(resume=True, output=scratch / "sweep/out").trials
        ]
        runs = []
        for trial in trials[: args.cold_runs]:
            flags = [f"--{key}={value}" for key, value in trial["point"].items()]
            runs.append(cold(args.folder, scratch / str(trial["number"]), "train", *flags))
    separate = sum(runs) / len(runs) * len(trials)
    computed = {s: sum(s not in t["cached"] for t in trials) for s in ("sentiment", "topics")}
    report = {
        "sweep_seconds": round(sweep, 1),
        "pruned": sum(trial["status"] == "pruned" for trial in trials),
        "times_computed": computed,
        "cold_run_seconds": [round(seconds, 1) for seconds in runs],
        "separate_seconds": round(separate, 1),
        "share": round(sweep / separate, 2),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
