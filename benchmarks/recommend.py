"""Time recommendations from a run folder, and RecBole's `full_sort_topk` on the same data.

    python benchmarks/recommend.py RUN_FOLDER [--stock_python=PYTHON --data_path=dataset]

`--stock_python` is the Python of an environment that has unmodified RecBole. It
scores with BPR, untrained since weights do not change the time, and as wide as the run's model.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

QUERIES = 500
REPEATS = 3
TOP = 10
STOCK_BATCH = 64
_LISTED = 100  # Places to exclude, or to rank.


def milliseconds(call, cases):
    """Return the median and the 99th percentile of one call, after a warm-up."""
    for case in cases[:10]:
        call(case)
    spent = []
    for case in cases:
        start = time.perf_counter()
        call(case)
        spent.append(1000 * (time.perf_counter() - start))
    return statistics.median(spent), statistics.quantiles(spent, n=100)[-1]


def users_per_second(call, n_users):
    """Return the median rate of a call that serves `n_users`."""
    rates = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        call()
        rates.append(n_users / (time.perf_counter() - start))
    return statistics.median(rates)


def stock(folder, width):
    """Run in RecBole's own environment, and print users per second."""
    from recbole.config import Config
    from recbole.data import create_dataset, data_preparation
    from recbole.utils import get_model
    from recbole.utils.case_study import full_sort_topk

    settings = {
        "data_path": str(folder.parent),
        "load_col": {"inter": ["user_id", "item_id"], "item": ["item_id"]},
        "embedding_size": width,
    }
    config = Config(model="BPR", dataset=folder.name, config_dict=settings)
    dataset = create_dataset(config)
    train, _, test = data_preparation(config, dataset)
    model = get_model("BPR")(config, train._dataset)
    users = test.uid_list.tolist()[: 4 * QUERIES]

    def in_batches():
        for start in range(0, len(users), STOCK_BATCH):
            full_sort_topk(users[start : start + STOCK_BATCH], model, test, TOP)

    print(json.dumps(users_per_second(in_batches, len(users))))


def stock_rate(python, folder, width):
    command = [python, str(Path(__file__).resolve()), "--as_stock", str(folder), str(width)]
    with tempfile.TemporaryDirectory() as scratch:  # RecBole writes to the working directory.
        done = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def single_queries(recommender, saved, users):
    """Yield the name and the call of each kind of query that the run can answer."""
    places, visits = saved.data.training.places, saved.data.visits
    recent = {}
    for user in users:
        rows = visits.user == saved.dataset.field2token_id["user_id"][user]
        recent[user] = [places.ids[place] for place in visits.place[rows][-10:]]
    yield "known user", recommender.recommend
    if recommender.serves_new_users:
        yield "new user, 10 visits", lambda user: recommender.recommend(visited=recent[user])
    located = places.table.reindex(columns=["latitude", "longitude"]).dropna()
    if len(located):
        near = {"near": tuple(located.iloc[len(located) // 2]), "radius_km": 5}
        yield "known user, within 5 km", lambda user: recommender.recommend(user, **near)
    listed = places.ids[1 :: max(len(places.ids) // _LISTED, 1)]
    filters = {"exclude": listed, "candidates": listed, "per_name": 1}
    if named := next(filter(None, places.names), None):
        filters["words"] = named.split()[0]
    for name, value in filters.items():
        yield f"known user, {name}", partial(recommender.recommend, **{name: value})
    yield "similar places", lambda user: recommender.similar(recent[user][-1])


def main():
    import numpy as np

    from recbole_poi import Recommender
    from recbole_poi.artifacts.run_folder import read_run

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stock_python", type=os.path.abspath)
    parser.add_argument("--data_path", type=Path, default=Path("dataset"))
    parser.add_argument("--batch_users", type=int, default=10_000)
    args = parser.parse_args()

    start = time.perf_counter()
    saved = read_run(args.folder)
    recommender = Recommender(saved)
    loading, result = time.perf_counter() - start, recommender.result
    print(f"{result.model} on {result.dataset}, {saved.dataset.item_num - 1:,} places")
    print(f"{'load, after imports':<28}{loading:8.2f} s")
    users = np.random.default_rng(0).permutation(recommender.users).tolist()
    for name, call in single_queries(recommender, saved, users[:QUERIES]):
        median, tail = milliseconds(call, users[:QUERIES])
        print(f"{name:<28}{median:8.2f} ms median, {tail:.2f} ms at the 99th percentile")

    many, some = users[: args.batch_users], users[: args.batch_users // 5]
    ours = users_per_second(lambda: recommender.recommend_many(many), len(many))
    print(f"{'batch':<28}{ours:8,.0f} users/s")
    rate = users_per_second(lambda: recommender.recommend_many(some, reasons=True), len(some))
    print(f"{'batch, with reasons':<28}{rate:8,.0f} users/s")
    if args.stock_python:
        width = saved.dataset.config.settings.get("embedding_size", 64)
        theirs = stock_rate(args.stock_python, (args.data_path / result.dataset).resolve(), width)
        print(f"{'full_sort_topk, in batches':<28}{theirs:8,.0f} users/s (BPR, {width} wide)")
        print(f"{'batch over full_sort_topk':<28}{ours / theirs:8.1f} times")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as_stock"]:
        folder, width = Path(sys.argv[2]), int(sys.argv[3])
        del sys.argv[1:]  # RecBole reads settings from it.
        stock(folder, width)
    else:
        main()
