"""How fast `implicit`'s BPR reaches stock RecBole's validation NDCG@10, on the same cases.

STOCK is the output of `benchmarks/stock.py` for BPR. As on the other two sides, every epoch is
validated, here by `implicit`'s own top ten. It needs `pip install implicit`.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from implicit.cpu.bpr import BayesianPersonalizedRanking
from threadpoolctl import threadpool_limits

from recbole_poi.data.columns import VALID
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.train import cases_of

DISCOUNTS = 1 / np.log2(np.arange(2, 12))
MOST_EPOCHS = 150


def small_indices(matrix):
    parts = matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sp.csr_matrix(parts, shape=matrix.shape)


def ndcg(model, cases):
    top, _ = model.recommend(cases.histories.user, small_indices(cases.masked), filter_items=[0])
    hits = cases.targets[np.arange(len(top))[:, None], top].toarray()
    ideal = DISCOUNTS.cumsum()[np.minimum(np.diff(cases.targets.indptr), 10) - 1]
    return (hits @ DISCOUNTS / ideal).mean()


class Reached(Exception):
    """Ends training once the goal is met."""


def race(visited, cases, goal, rate, penalty):
    model = BayesianPersonalizedRanking(
        64, rate, penalty, iterations=MOST_EPOCHS, random_state=2020
    )
    scores, training, start = [], [], time.perf_counter()

    def validate(epoch, elapsed, *_):
        training.append(elapsed)
        scores.append(ndcg(model, cases))
        if scores[-1] >= goal:
            raise Reached

    try:
        model.fit(visited, show_progress=False, callback=validate)
        outcome = "never reaches it"
    except Reached:
        outcome = "reaches it"
    print(
        f"learning rate {rate}, penalty {penalty}: {outcome}; "
        f"{len(scores)} epochs, best {max(scores):.4f}, "
        f"{time.perf_counter() - start:.1f} s, of which training {sum(training):.2f} s",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("stock", type=Path)
    args = parser.parse_args()
    goal = max(json.loads(args.stock.read_text())["curve"])
    config = plan_run(
        {"model": "BPR", "data_path": args.folder.parent, "dataset": args.folder.name}
    )
    data = load_data(config.settings, with_text=False)
    with threadpool_limits(1, "blas"):  # As implicit asks.
        for point in product((0.01, 0.003, 0.05), (0.01, 0.001, 0.05)):  # Its defaults first.
            race(small_indices(data.training.visited), cases_of(config, data, VALID), goal, *point)
