"""Write atomic files that both this project and unmodified RecBole read, with one split.

`movies` is RecBole's ml-100k, split by time for each user. `places` is a converted data set, with
a knowledge graph of its categories. Times are replaced by their ranks, so that no two are equal.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import recbole

from recbole_poi.data.columns import PARTS
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.store import read_dataset

MOVIES = Path(recbole.__file__).parent / "dataset_example/ml-100k"


def write(folder, suffix, columns):
    pd.DataFrame(columns).to_csv(folder / f"{folder.name}.{suffix}", sep="\t", index=False)


def write_rows(folder, source, categories):
    folder.mkdir(parents=True, exist_ok=True)
    data = SplitData.from_tables(read_dataset(source))
    ids = np.array(data.training.places.ids)
    rows = {
        "user_id:token": data.visits.user,
        "item_id:token": ids[data.visits.place],
        "timestamp:float": np.arange(len(data.visits)),
        "split:token": np.array(PARTS)[data.part],
    }
    write(folder, "inter", rows)
    write(
        folder,
        "item",
        {"item_id:token": ids[1:], "categories:token_seq": categories[ids[1:]].values},
    )


def movies(folder):
    items = pd.read_csv(MOVIES / "ml-100k.item", sep="\t", dtype=str, index_col=0)
    write_rows(folder, MOVIES, items["class:token_seq"])
    for suffix in ("kg", "link"):
        shutil.copy(MOVIES / f"ml-100k.{suffix}", folder / f"{folder.name}.{suffix}")


def places(folder, source):
    lists = read_dataset(source).places.set_index("item_id")["categories"]
    lists = lists.map(lambda names: [name.replace(" ", "_") for name in names])
    write_rows(folder, source, lists.str.join(" "))
    edges = lists.explode().dropna()
    graph = {"head_id:token": edges.index, "relation_id:token": "is", "tail_id:token": edges.values}
    write(folder, "kg", graph)
    write(folder, "link", {"item_id:token": lists.index, "entity_id:token": lists.index})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", type=Path, help="a converted data set with categories")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    movies(args.output / "movies")
    places(args.output / "places", args.places)
