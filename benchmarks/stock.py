"""Train unmodified RecBole, at its fastest settings, on atomic files that have a `split` column.

Run it with the Python of RecBole's own environment. It imports nothing from this project, and
prints one JSON object: the validation curve, each epoch's seconds, and the test metrics.
"""

import argparse
import copy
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

# The fastest evaluation batch of each family. RecBole counts scores, except for sequences.
EVAL_BATCH_SIZE = {"SEQUENTIAL": 256, "CONTEXT": 32_768}
SCORES_PER_BATCH = 1_000_000


def use_given_split(dataset):
    """Make RecBole take its three parts from the `split` column, which no model then sees."""

    def build():
        dataset._change_feat_format()
        rows = dataset.inter_feat
        codes = [dataset.token2id("split", part) for part in ("train", "valid", "test")]
        parts = [torch.nonzero(rows["split"] == code)[:, 0] for code in codes]
        for field in {"split", "split_list"} & set(rows.columns):
            dataset._del_col(rows, field)
        return [dataset.copy(rows[part]) for part in parts]

    dataset.build = build


def configure(folder, model, given):
    family = get_model(model).type.name
    columns = {"inter": ["user_id", "item_id", "split"], "item": ["item_id"]}
    settings = {
        "data_path": str(folder.parent),
        "load_col": columns,
        "eval_args": {"mode": "full", "order": "TO" if family == "SEQUENTIAL" else "RO"},
        "metrics": ["Recall", "NDCG"],
        "valid_metric": "NDCG@10",
        "metric_decimal_place": 6,
        "eval_batch_size": EVAL_BATCH_SIZE.get(family, SCORES_PER_BATCH),
        "train_neg_sample_args": {"distribution": "uniform", "sample_num": 1},
    }
    if family == "SEQUENTIAL":
        columns["inter"].append("timestamp")
        settings["train_neg_sample_args"] = None
    if family == "CONTEXT":
        columns["item"].append("categories")
    if family == "KNOWLEDGE":
        columns.update(kg=["head_id", "relation_id", "tail_id"], link=["item_id", "entity_id"])
    return Config(model=model, dataset=folder.name, config_dict=settings | given)


def train(folder, name, given):
    config = configure(folder, name, given)
    torch.autograd.set_detect_anomaly(False)  # Importing RecBole's SINE turns it on.
    init_seed(config["seed"], True)
    dataset = create_dataset(config)
    use_given_split(dataset)
    training, valid, test = data_preparation(config, dataset)
    model = get_model(name)(config, training._dataset)
    trainer = get_trainer(config["MODEL_TYPE"], name)(config, model)
    curve, seconds, best = [], [], {}
    trainer._save_checkpoint = lambda *_, **__: best.update(copy.deepcopy(model.state_dict()))

    def validated(_, score):
        curve.append(score)
        seconds.append(time.perf_counter() - start - sum(seconds))

    start = time.perf_counter()
    trainer.fit(training, valid, verbose=False, callback_fn=validated)
    model.load_state_dict(best)
    model.restore_user_e = model.restore_item_e = None  # They are those of the last epoch.
    return {"curve": curve, "seconds": seconds, "test": trainer.evaluate(test, False)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("model")
    parser.add_argument("--settings", type=json.loads, default={})
    args = parser.parse_args()
    del sys.argv[1:]  # RecBole reads settings from it.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # RecBole leaves logs in the working directory.
        print(json.dumps(train(args.folder, args.model, args.settings)))
