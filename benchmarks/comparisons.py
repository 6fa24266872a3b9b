"""The comparisons that the manual reports, each as the arguments of `recbole_poi.compare`."""

import json
from functools import partial
from pathlib import Path

from cold_baselines import CategoryLikeness, Nearness

from recbole_poi.config.yaml_files import read_preset
from recbole_poi.models.locus.features.registry import default_groups

RESULTS = Path(__file__).with_name("results")
TRIALS = 20  # For each model, unless its `time_budget_s` ends first.

_CHICAGO = {"dataset": "chicago"}
_COLD = {"cold_places": 0.1}


def best_five(title):
    """Return the models with the best validation scores in a stored comparison."""
    rows = _stored(title)
    return sorted(rows, key=lambda name: -rows[name]["valid"])[:5]


def winners(title):
    """Return the best five models of a stored comparison, each with the settings that won."""
    return {name: _stored(title)[name]["tuning"]["point"] for name in best_five(title)}


def _stored(title):
    return json.loads((RESULTS / f"{title}.json").read_text("utf-8"))


_LEADERBOARD = {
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
        "dataset": "nyc",
        "task": "next",
        "targets": "trajectory_end",
        "known_only": True,
        "trials": TRIALS,
        "time_budget_s": 240,
    },
    "yelp-geo": {
        "models": ["Locus", "RankGeoFM", "CARec", "ALS", "USG", "BPR"],
        "dataset": "yelp-geo",
        "trials": TRIALS,
        "time_budget_s": 300,
    },
    "gowalla-lightgcn": {  # It has no validation rows to tune on.
        "models": ["Locus", "ChebyCF", "ALS", "ItemKNN", "UCF"],
        "dataset": "gowalla-lightgcn",
    },
    "petaling-jaya": {  # One run of STHGCN takes over 20 minutes, so none is tuned.
        "models": partial(best_five, "nyc"),
        "dataset": "petaling-jaya",
        "task": "next",
    },
}

_CAREC_TEXT = {
    "models": {
        "CARec": {},
        "CARec without text": {"model": "CARec", "use_sentiment": False, "use_topics": False},
    },
    "against": "CARec",
    "seeds": 3,
    **_CHICAGO,
}
_CAREC = {
    "carec-text": _CAREC_TEXT,
    "carec-cold": _CAREC_TEXT | _COLD,
    "carec-modules": {"preset": "carec-ablation", "seeds": 3, **_CHICAGO},
    "carec-published": {
        "models": {"CARec as published": read_preset("train", "carec-paper"), "Pop": {}},
        **_CHICAGO,
    },
    "carec-ubicomp": {"models": ["CARec"], "dataset": "ubicomp"},
    "carec-foursquare": {"models": ["CARec"], "dataset": "carec-foursquare"},
}

_EMBEDDINGS = {
    "models": {
        "GRU+CAPE": {},
        "GRU+CAPE without text": {"model": "GRU+CAPE", "cape_alpha": 0},
        "GRU+SG": {},
        "GRU+Random": {},
    },
    "against": "GRU+CAPE",
    "task": "next",
    "epochs": 40,
    "seeds": 3,
}
_TUNED_NYC = {"dataset": "nyc", "tuned": str(Path(__file__).with_name("tuned") / "nyc")}
_CAPE_CHICAGO = _EMBEDDINGS | _CHICAGO | {"embedding_scale": 0.1}
_CAPE_NYC = _EMBEDDINGS | _TUNED_NYC | {"stopping_step": 2}
_CAPE = {
    "cape-chicago": _CAPE_CHICAGO,
    "cape-chicago-cold": _CAPE_CHICAGO | _COLD,
    "cape-nyc": _CAPE_NYC,
    "cape-nyc-cold": _CAPE_NYC | _COLD,
}

_NO_TEXT = [name for name in default_groups("discover") if name not in ("text", "description")]
_LOCUS_TEXT = {"Locus": {}, "Locus without text": {"model": "Locus", "signals": _NO_TEXT}}
_PLAIN = {"Nearness": {"model": Nearness}, "Likeness of categories": {"model": CategoryLikeness}}
_LOCUS = {
    "locus-text": {"models": _LOCUS_TEXT, "against": "Locus", **_CHICAGO},
    "locus-cold": {"models": _LOCUS_TEXT | _PLAIN, "against": "Locus", **_CHICAGO, **_COLD},
    "one-cut": {
        "models": partial(winners, "chicago"),
        "eval_args": {"group_by": "none"},
        **_CHICAGO,
    },
}

COMPARISONS = _LEADERBOARD | _CAREC | _CAPE | _LOCUS
