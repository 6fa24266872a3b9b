"""Train RecTools' SASRec on exported rows, and print its validation NDCG@10 after each epoch.

Run it with the Python of RecTools' own environment. It imports nothing from this project.
RecTools learns from each user's latest check-ins alone, so users are cut into windows here.
The seconds are those of training, without validation.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pytorch_lightning import seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel

WIDTH = 50
TOP = 10


def as_dataset(sequences):
    """Make each list of places a user of its own."""
    places = pd.Series(sequences).explode()
    rows = pd.DataFrame({Columns.User: places.index, Columns.Item: places.to_numpy()})
    rows[Columns.Weight] = 1.0
    rows[Columns.Datetime] = pd.to_datetime(np.arange(len(rows)), unit="s")
    return Dataset.construct(rows)


def training_windows(folder):
    """Return windows in which every check-in but a user's first is a target once."""
    histories = pd.read_parquet(folder / "train.parquet").groupby("user_id")["item_id"].agg(list)
    return [
        places[start : start + WIDTH + 1]
        for places in histories
        for start in range(0, len(places) - 1, WIDTH)
    ]


def ndcg(model, cases, targets):
    listed = model.recommend(
        targets.index, cases, k=TOP, filter_viewed=False, on_unsupported_targets="ignore"
    )
    is_hit = listed[Columns.Item] == listed[Columns.User].map(targets)
    return (1 / np.log2(listed[Columns.Rank][is_hit] + 1)).sum() / len(targets)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the output of export --task=next")
    parser.add_argument("--learning_rate", type=float, default=0.003)
    parser.add_argument("--dropout", type=float, default=0.2)
    parser.add_argument("--patience", type=int, default=3)
    args = parser.parse_args()
    seed_everything(0, verbose=False)
    training = as_dataset(training_windows(args.folder))
    histories = pd.read_json(args.folder / "valid_cases.jsonl", lines=True)["history"]
    cases = as_dataset(histories.str[-WIDTH:])
    targets = pd.read_json(args.folder / "valid_targets.jsonl", lines=True)["places"].str[0]
    model = SASRecModel(
        n_blocks=2,
        n_heads=2,
        n_factors=64,
        session_max_len=WIDTH,
        loss="softmax",
        batch_size=32,
        lr=args.learning_rate,
        dropout_rate=args.dropout,
    )
    scores, seconds = [], 0.0
    while not scores or len(scores) - np.argmax(scores) <= args.patience:
        start = time.perf_counter()
        model.fit_partial(training, min_epochs=1, max_epochs=1)
        seconds += time.perf_counter() - start
        scores.append(ndcg(model, cases, targets))
        print(f"epoch {len(scores)}: {scores[-1]:.4f} after {seconds:.1f} s", flush=True)
