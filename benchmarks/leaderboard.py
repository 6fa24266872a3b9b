"""Run the manual's comparisons, and store their figures and winning settings in `results/`.

`make docs` then writes the manual's tables from those files. The run folders go to SCRATCH, so a
comparison that was stopped continues where it was.
"""

import argparse
import json
import logging
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from comparisons import COMPARISONS, RESULTS

import recbole_poi


def figures_of(comparison, name):
    """Return what is kept of one row. It holds nothing of any user."""
    measures, tuning = comparison.measures, comparison.tuning.get(name)
    valid = [run.valid[comparison.metric] for run in comparison.runs[name] if run.valid]
    return {
        "seeds": len(comparison.runs[name]),
        "valid": fmean(valid) if valid else None,
        "test": {metric: asdict(own) for metric, own in measures.estimates[name].items()},
        "by_seed": measures.by_seed[comparison.metric][name],
        "slices": {part.name: asdict(part.recall[name]) for part in measures.slices},
        "training_seconds": comparison.training_seconds(name),
        "tuning": tuning and asdict(tuning),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_path", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", nargs="+", choices=COMPARISONS, default=list(COMPARISONS))
    parser.add_argument("--gpus_per_trial", type=float, help="the share of a GPU for each run")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("recbole_poi").setLevel(logging.INFO)
    RESULTS.mkdir(exist_ok=True)
    for title in args.only:
        settings = COMPARISONS[title] | {
            "data_path": args.data_path,
            "output": args.scratch / title,
        }
        if callable(settings.get("models")):
            settings["models"] = settings["models"]()
        if args.gpus_per_trial:
            settings["gpus_per_trial"] = args.gpus_per_trial
        comparison = recbole_poi.compare(**settings)
        if comparison.failures:
            raise SystemExit(f"{title} is not stored: {comparison.failures}")
        rows = {name: figures_of(comparison, name) for name in comparison.runs}
        rounded = json.loads(json.dumps(rows), parse_float=lambda text: float(f"{float(text):.6g}"))
        lines = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rounded.items()]
        (RESULTS / f"{title}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
