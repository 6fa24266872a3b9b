"""Train Locus without the training rows' last month, update it with that month, and score it."""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import recbole_poi
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.data.cases import Protocol, make_cases
from recbole_poi.data.columns import VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.training.trainer import make_trainer

_MONTH = 30 * 86_400


def mrr(recommender, cases):
    with tempfile.TemporaryDirectory() as folder:
        recommender.save(folder)
        run = read_run(Path(folder))
    return make_trainer(run.model, run.dataset).evaluate(cases)["mrr"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a data set that is split by one cut in time")
    parser.add_argument("output", type=Path, help="where to save the run that is to be updated")
    args = parser.parse_args()
    data = recbole_poi.Dataset.load(args.folder.name, args.folder.parent)
    rows = data.checkins[data.checkins["split"] == "train"].drop(columns="split")
    is_late = rows["timestamp"] > rows["timestamp"].max() - _MONTH
    early = recbole_poi.Dataset(replace(data.tables, checkins=rows[~is_late]), "early")
    stale = recbole_poi.fit("Locus", early, task="next", eval_step=0, show_progress=False)
    stale.save(args.output)

    start = time.perf_counter()
    fresh = stale.update(rows[is_late])
    print(f"Updating with {is_late.sum():,} rows took {time.perf_counter() - start:.1f} s.")

    known = data.checkins[data.checkins["user_id"].isin(fresh.users)]
    split = SplitData.from_tables(replace(data.tables, checkins=known))
    cases = make_cases(split, VALID, Protocol("next", known_only=True))
    print(f"Its MRR on every following check-in of the validation rows: {mrr(fresh, cases):.4f}")
    print("`train --model=Locus --task=next --known_only=True` gives that of a full training.")
