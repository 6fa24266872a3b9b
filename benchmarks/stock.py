"""Time unmodified RecBole on a converted data set that has its own split.

Run it with the Python of RecBole's own environment (docs/speed.md). It imports nothing from this
project and prints one JSON object per epoch.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.utils import get_model, get_trainer, init_seed


def use_given_split(dataset):
    """Make RecBole take its three parts from the `split` column."""

    def build():
        dataset._change_feat_format()
        rows = dataset.inter_feat
        codes = [dataset.token2id("split", part) for part in ("train", "valid", "test")]
        return [dataset.copy(rows[torch.nonzero(rows["split"] == code)[:, 0]]) for code in codes]

    dataset.build = build


@torch.no_grad()
def uncut_mrr(trainer, loader):
    """RecBole's own MRR stops at a cut-off, so the full one is computed here, off the clock."""
    ranks = []
    for batch in loader:
        _, scores, rows, targets = trainer._full_sort_batch_eval(batch)
        ranks.append((scores[rows] > scores[rows, targets][:, None]).sum(1) + 1)
    return torch.cat(ranks).reciprocal().mean().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model")
    parser.add_argument("--cap_seconds", type=float, default=600)
    parser.add_argument("--settings", type=json.loads, default={})
    args = parser.parse_args()
    folder = args.folder.resolve()
    sys.argv = sys.argv[:1]

    sequential = get_model(args.model).type.name == "SEQUENTIAL"
    columns = ["user_id", "item_id", "split"] + ["timestamp"] * sequential
    settings = {
        "data_path": str(folder.parent),
        "load_col": {"inter": columns, "item": ["item_id"]},
        "metrics": ["Recall", "NDCG"],
        "valid_metric": "NDCG@10",
        **({"train_neg_sample_args": None} if sequential else {}),
        **args.settings,
    }
    config = Config(model=args.model, dataset=folder.name, config_dict=settings)
    init_seed(config["seed"], True)
    dataset = create_dataset(config)
    use_given_split(dataset)
    train, valid, test = data_preparation(config, dataset)
    model = get_model(args.model)(config, train._dataset)
    trainer = get_trainer(config["MODEL_TYPE"], args.model)(config, model)

    elapsed = 0.0
    for epoch in range(trainer.epochs):
        start = time.perf_counter()
        trainer._train_epoch(train, epoch)
        trained = time.perf_counter()
        metrics = dict(trainer.evaluate(valid, load_best_model=False))
        end = time.perf_counter()
        elapsed += end - start
        if sequential and trainer.epochs > 1:
            metrics["mrr"] = uncut_mrr(trainer, valid)
        times = {"train_seconds": trained - start, "valid_seconds": end - trained}
        print(json.dumps({"epoch": epoch + 1, "elapsed": elapsed, **times, **metrics}), flush=True)
        if elapsed > args.cap_seconds:
            break
    if trainer.epochs == 1:
        print(json.dumps({"test": trainer.evaluate(test, load_best_model=False)}))


if __name__ == "__main__":
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as scratch:
        sys.argv[1:2] = [str(home / argument) for argument in sys.argv[1:2]]
        os.chdir(scratch)  # RecBole leaves logs in the working directory.
        main()
