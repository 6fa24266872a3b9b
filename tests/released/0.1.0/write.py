"""Wrote this folder. It ran here, with commit c0205ee as the installed package."""

import json
import shutil
import tempfile
from pathlib import Path

import recbole_poi
from recbole_poi.data.store import read_dataset
from recbole_poi.data.synthetic import synthetic_city

LOCUS = {"hidden_size": 16, "shortlist_size": 48, "epochs": 30, "stopping_step": 30}
SASREC = {"hidden_size": 16, "inner_size": 32, "n_layers": 1, "MAX_ITEM_LIST_LENGTH": 10}
QUICK = {"epochs": 20, "learning_rate": 0.02}
RUNS = {
    "carec": {"model": "CARec", "embedding_size": 16, "n_topics": 10, **QUICK},
    "locus-discover": {"model": "Locus", **LOCUS},
    "locus-next": {"model": "Locus", "task": "next", "query_time": "target", **LOCUS},
    "locus-undated": {"model": "Locus", "dataset": "undated", "refit": True, **LOCUS},
    "gru-cape": {"model": "GRU+CAPE", "embedding_size": 16, "cape_min_places": 2, **QUICK},
    "sasrec": {"model": "SASRec", **SASREC, **QUICK},
    "ease": {"model": "EASE", "reg_weight": 20},
}
KINDS = ["Cafe", "Bar", "Park", "Gym", "Museum"]


def write_datasets():
    city = synthetic_city(users=60, places=80, checkins=1000, seed=7)
    with tempfile.TemporaryDirectory() as scratch:
        visits, places = Path(scratch, "visits.parquet"), Path(scratch, "places.parquet")
        city.checkins.to_parquet(visits)
        city.places.to_parquet(places)
        recbole_poi.convert_data("table", visits, places=places, dataset="town", split="time")
        town = read_dataset(Path("dataset/town")).checkins
        town[["user_id", "item_id", "split"]].to_parquet(visits)
        city.places[["item_id"]].to_parquet(places)
        recbole_poi.convert_data("table", visits, places=places, dataset="undated")


def questions(name):
    """Yield the kind and the keywords of each call whose answer is kept."""
    for number in range(0, 60, 5):
        user, places = f"u{number}", [f"p{number + step}" for step in (1, 3, 8)]
        yield "known user", {"user": user}
        yield "new user", {"visited": places}
        if name != "locus-undated":
            yield "category", {"user": user, "category": KINDS}
            yield "radius", {"user": user, "near": places[0], "radius_km": 1.5}
        if name == "locus-next":
            yield "time", {"user": user, "at": "2025-06-06T20:00"}


def main():
    write_datasets()
    for name, settings in RUNS.items():
        folder = recbole_poi.run(**{"dataset": "town", **settings}, output=f"saved/{name}").output
        recommender, lines = recbole_poi.load(folder), []
        for kind, keywords in questions(name):
            answer = recommender.recommend(**keywords)
            places, scores = answer["item_id"].tolist(), answer["score"].round(4).tolist()
            line = {"kind": kind, "keywords": keywords, "places": places, "scores": scores}
            lines.append(json.dumps(line))
        Path("answers").mkdir(exist_ok=True)
        Path(f"answers/{name}.jsonl").write_text("\n".join(lines) + "\n")
    for cache in Path("dataset").glob("*/cache"):
        shutil.rmtree(cache)


if __name__ == "__main__":
    main()
