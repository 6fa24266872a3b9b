"""Run comparisons of the leaderboard, and store their figures and winning settings in `results/`.

`make docs` then writes the manual's tables from those files. The run folders go to SCRATCH, so a
comparison that was stopped continues where it was.
"""

import argparse
import json
import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import fmean

from cold_baselines import CategoryLikeness, Nearness

import recbole_poi
from recbole_poi.models.locus.features.registry import default_groups

RESULTS = Path(__file__).with_name("results")
TRIALS = 20  # For each model, unless its `time_budget_s` ends first.

_CAREC_TEXT = {
    "CARec": {},
    "CARec without text": {"model": "CARec", "use_sentiment": False, "use_topics": False},
}
_NO_TEXT = [name for name in default_groups("discover") if name not in ("text", "description")]
_LOCUS_TEXT = {"Locus": {}, "Locus without text": {"model": "Locus", "signals": _NO_TEXT}}
_PLAIN = {"Nearness": {"model": Nearness}, "Likeness of categories": {"model": CategoryLikeness}}
_CHICAGO = {"dataset": "chicago"}
_COLD = _CHICAGO | {"cold_places": 0.1}
_NYC = {"dataset": "nyc", "task": "next", "targets": "trajectory_end", "known_only": True}


def best_five(title, unfit=()):
    """Return the models with the best validation scores in a stored comparison."""
    rows = json.loads((RESULTS / f"{title}.json").read_text("utf-8"))
    fitting = [name for name in rows if name not in unfit]
    return sorted(fitting, key=lambda name: -rows[name]["valid"])[:5]


COMPARISONS = {
    "chicago": {
        "models": [
            *("Locus", "CARec", "UCF", "BPRkNN", "PMF", "HPM", "CoSoLoRec", "USG"),
            *("ChebyCF", "ALS", "RankGeoFM", "TimeKNN", "LightGCN", "BPR", "EASE", "ItemKNN"),
        ],
        **_CHICAGO,
        "trials": TRIALS,
        "time_budget_s": 900,
        "seeds": 3,
    },
    "nyc": {
        "models": {
            **{name: {} for name in ("Locus", "MostVisited", "GETNext", "STHGCN", "ROTAN")},
            **{name: {} for name in ("PLSPL", "STAN", "DeepMove", "PRME")},
            **{f"{name}+CAPE": {} for name in ("GRU", "LSTM", "STRNN", "STELLAR")},
            **{name: {"stopping_step": 5} for name in ("SASRec", "GRU4Rec", "STAMP", "FPMC")},
        },
        **_NYC,
        "trials": TRIALS,
        "time_budget_s": 240,
    },
    "yelp-geo": {
        "models": partial(best_five, "chicago", unfit=["TimeKNN"]),
        "dataset": "yelp-geo",
        "trials": TRIALS,
        "time_budget_s": 300,
    },
    "gowalla-lightgcn": {  # It has no validation rows to tune on.
        "models": ["Locus", "ChebyCF", "ALS", "ItemKNN", "UCF"],
        "dataset": "gowalla-lightgcn",
    },
    "petaling-jaya": {
        "models": partial(best_five, "nyc"),
        "dataset": "petaling-jaya",
        "task": "next",
        "trials": TRIALS,
        "time_budget_s": 240,
    },
    "carec-text": {"models": _CAREC_TEXT, "against": "CARec", "seeds": 3, **_CHICAGO},
    "carec-cold": {"models": _CAREC_TEXT, "against": "CARec", "seeds": 3, **_COLD},
    "locus-text": {"models": _LOCUS_TEXT, "against": "Locus", **_CHICAGO},
    "locus-cold": {"models": _LOCUS_TEXT | _PLAIN, "against": "Locus", **_COLD},
}


def figures_of(comparison, name):
    """Return what is kept of one row. It holds nothing of any user."""
    measures, tuning = comparison.measures, comparison.tuning.get(name)
    valid = [run.valid[comparison.metric] for run in comparison.runs[name] if run.valid]
    return {
        "seeds": len(comparison.runs[name]),
        "valid": fmean(valid) if valid else None,
        "test": {metric: asdict(own) for metric, own in measures.estimates[name].items()},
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
        if callable(settings["models"]):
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
