"""Locus without each group of signals in turn, on validation rows, with fewer cases and epochs."""

import argparse
from pathlib import Path

from recbole_poi.data.columns import VALID
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.train import cases_of
from recbole_poi.training.trainer import train_model

QUICK = {"training_cases": 15_000, "epochs": 4, "eval_step": 4, "show_progress": False}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("task")
    args = parser.parse_args()
    where = {"data_path": args.folder.parent, "dataset": args.folder.name}
    settings = {"model": "Locus", "task": args.task, **where, **QUICK}
    data = load_data(plan_run(settings).settings, with_text=True)

    def score(label, **changes):
        config = plan_run(settings | changes)
        trainer = train_model(config, data, cases_of(config, data, VALID))
        print(f"{label:18} {trainer.best_valid_result[config['valid_metric']]:.4f}", flush=True)
        return trainer.model.extractor.groups

    groups = score("all")
    for group in groups:
        score(f"without {group}", signals=[other for other in groups if other != group])
