"""Train models here and in unmodified RecBole, on one split, and print them side by side.

Each run's outcome is kept in OUTPUT, so the command can be stopped and started again. Seconds come
from short runs of their own (`--only=speed`), so the long ones may share the machine.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

_SHORT = {"MAX_ITEM_LIST_LENGTH": 20, "train_batch_size": 256}
_SELDOM = {"eval_step": 5, "stopping_step": 2}  # They score one pair at a time.
MODELS = {
    **{name: {} for name in ("BPR", "LightGCN", "MultiVAE", "MultiDAE")},
    **dict.fromkeys(("GRU4Rec", "SASRec"), _SHORT),
    **dict.fromkeys(("FM", "DeepFM"), _SELDOM),
    **{name: {} for name in ("CKE", "CFKG")},
}
SETS = ("movies", "places")
# These have long plateaus, so ten epochs with no gain do not show that they have converged.
_PATIENT = {
    ("movies", "MultiVAE"): {"stopping_step": 50},
    ("movies", "MultiDAE"): {"stopping_step": 50},
    ("places", "LightGCN"): {"stopping_step": 30},
}
_TIMED_VALIDATIONS = 2


def train_here(folder, model, settings):
    """Return what `stock.py` prints, for our run of the same model."""
    from recbole_poi.data.columns import TEST, VALID
    from recbole_poi.experiment.loading import load_data
    from recbole_poi.experiment.plan import plan_run
    from recbole_poi.experiment.train import cases_of
    from recbole_poi.training.trainer import train_model

    common = {"metrics": ["Recall", "NDCG"], "topk": [10], "valid_metric": "ndcg@10"}
    files = {"dataset": folder.name, "data_path": folder.parent}
    config = plan_run(
        {"model": model, "stopping_step": 10, "show_progress": False} | common | files | settings
    )
    data = load_data(config.settings, with_text=False)
    trainer = train_model(config, data, cases_of(config, data, VALID))
    return {
        "curve": [point.valid for point in trainer.curve],
        "seconds": np.diff([0, *(point.seconds for point in trainer.curve)]).tolist(),
        "test": trainer.evaluate(cases_of(config, data, TEST)),
    }


def run_once(args, side, name, model, label, settings):
    file = args.output / f"{side}-{name}-{model}-{label}.json"
    if file.exists() and file.stat().st_size:
        return
    folder, settings = args.data / name, MODELS[model] | _PATIENT.get((name, model), {}) | settings
    if side == "ours":
        file.write_text(json.dumps(train_here(folder, model, settings)))
    else:
        script = Path(__file__).with_name("stock.py")
        command = [args.stock_python, script, folder, model, f"--settings={json.dumps(settings)}"]
        file.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(file.name, file=sys.stderr)


def read(output, side, name, model, label):
    files = sorted(output.glob(f"{side}-{name}-{model}-{label}.json"))
    return [json.loads(file.read_text()) for file in files if file.stat().st_size]


def table_row(output, name, model):
    """The time to a score is the epochs to reach it, times the fastest timed epoch."""
    runs = {side: read(output, side, name, model, "[0-9]") for side in ("stock", "ours")}
    row = {"data": name, "model": model}
    if not all(runs.values()):
        return row
    goal = min(max(run["curve"]) for run in runs["stock"])
    shared = min(len(run["curve"]) for own in runs.values() for run in own)
    early = [np.mean([max(run["curve"][:shared]) for run in own]) for own in runs.values()]
    seconds = {}
    for side, own in runs.items():
        scores = [run["test"]["ndcg@10"] for run in own]
        row[side] = f"{np.mean(scores):.4f} ({min(scores):.4f} to {max(scores):.4f}, {len(own)})"
        epochs = [next((n for n, v in enumerate(r["curve"], 1) if v >= goal), np.inf) for r in own]
        timed = [min(run["seconds"]) for run in read(output, side, name, model, "speed")]
        seconds[side] = min(timed, default=np.nan) * np.array([1, np.median(epochs)])
    an_epoch, to_score = seconds["stock"] / seconds["ours"]
    return row | {
        "at equal epochs": "{:.4f}, {:.4f}".format(*early),
        "an epoch": f"{an_epoch:.1f}",
        "score": f"{goal:.4f}",
        "stock's seconds": f"{seconds['stock'][1]:.0f}",
        "to the score": f"{to_score:.1f}" if to_score else "not reached",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the output of parity_data.py")
    parser.add_argument("output", type=Path)
    parser.add_argument("--stock_python")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="*", default=["ours", "stock", "speed"])
    args = parser.parse_args()
    args.output.mkdir(exist_ok=True)
    pairs = [(name, model) for model in args.models for name in SETS]
    for seed in range(1, args.seeds + 1):
        for side in {"ours", "stock"}.intersection(args.only):
            for pair in pairs:
                run_once(args, side, *pair, seed, {"seed": seed})
    for pair in pairs if "speed" in args.only else []:
        epochs = _TIMED_VALIDATIONS * MODELS[pair[1]].get("eval_step", 1)
        for side in ("stock", "ours"):
            run_once(args, side, *pair, "speed", {"epochs": epochs})
    rows = pd.DataFrame([table_row(args.output, *pair) for pair in pairs])
    print(rows.to_markdown(index=False, disable_numparse=True))
