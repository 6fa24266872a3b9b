"""Epoch time, and time to reach stock RecBole's validation MRR, with RecBole's own defaults.

STOCK is the output of `benchmarks/stock.py` for the same model and data set. Stock's time is taken
as its epochs times its fastest epoch, so that noise on the machine cannot count in our favour.
"""

import argparse
import contextlib
import json
from pathlib import Path

from recbole_poi.data.columns import VALID
from recbole_poi.experiment.fitting import fit
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.train import cases_of


class Reached(Exception):
    """Ends training once the goal is met."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model")
    parser.add_argument("stock", type=Path)
    args = parser.parse_args()
    stock = [json.loads(line) for line in args.stock.read_text().splitlines()]
    metric = "mrr" if "mrr" in stock[0] else "ndcg@10"
    best = max(stock, key=lambda epoch: epoch[metric])
    stock_train = min(epoch["train_seconds"] for epoch in stock)
    stock_valid = min(epoch["valid_seconds"] for epoch in stock)
    stock_total = best["epoch"] * (stock_train + stock_valid)

    where = {"data_path": args.folder.parent, "dataset": args.folder.name}
    config = plan_run({"model": args.model, "show_progress": False, **where})
    data = load_data(config.settings, with_text=True)
    curve = []

    def on_epoch(point):
        curve.append(point)
        if point.valid >= best[metric]:
            raise Reached

    with contextlib.suppress(Reached):
        fit(config, data, cases_of(config, data, VALID), on_epoch)
    last = curve[-1]
    valid = data.training.stages.seconds["evaluation"] / len(curve)
    train = last.seconds / len(curve) - valid
    print(f"{args.model}: stock reaches {metric} {best[metric]:.4f} at epoch {best['epoch']}")
    print(f"ours has {last.valid:.4f} at epoch {last.epoch}")
    for work, theirs, ours in [
        ("training epoch", stock_train, train),
        ("validation", stock_valid, valid),
        ("to that score", stock_total, last.seconds),
    ]:
        print(f"{work:15} stock {theirs:7.2f} s  ours {ours:6.2f} s  {theirs / ours:5.1f}x")


if __name__ == "__main__":
    main()
