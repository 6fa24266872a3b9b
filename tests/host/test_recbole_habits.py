"""RecBole's settings mean here what they mean there. RecBole's own loader is the reference."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import trained
from recbole.config import Config
from recbole.data import create_dataset

import recbole_poi
from recbole_poi import UserError
from recbole_poi.data.store import read_dataset
from recbole_poi.evaluation.scoring import case_batches
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.tuning.space import read_space

USUAL = """
field_separator: "\\t"
seq_separator: ' '
NEG_PREFIX: neg_
LIST_SUFFIX: _items
load_col: {inter: [user_id, item_id, rating, timestamp]}
val_interval: {rating: '[3,inf)'}
user_inter_num_interval: '[5,inf)'
train_neg_sample_args: ~
neg_sampling: ~
embedding_size: 32
eval_batch_size: 4096
log_wandb: false
state: INFO
gpu_id: '0'
eval_args: {split: {LS: valid_and_test}, order: TO, group_by: user, mode: uni100}
metrics: [Recall, MRR]
topk: [10]
valid_metric: MRR@10
"""
ROWS = ["user_id", "item_id", "rating", "timestamp"]
FILTERS = [
    {"val_interval": {"rating": "[3,inf)"}, "item_inter_num_interval": "[10,inf)"},
    {"val_interval": {"rating": "[1,2);(4,5]"}, "user_inter_num_interval": "(20,100]"},
    {
        "load_col": {
            "inter": ROWS,
            "item": ["item_id", "release_year"],
            "user": ["user_id", "gender"],
        },
        "val_interval": {"release_year": ["1995", "1996"], "gender": ["F"]},
        "item_inter_num_interval": "[1,inf)",
    },
]


def loaded(**settings):
    return load_data(plan_run({"model": "BPR", **settings}).settings, with_text=False)


@pytest.mark.parametrize("settings", FILTERS)
def test_filters_keep_the_rows_that_recbole_keeps(settings, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["test"])
    stock = create_dataset(Config("BPR", "ml-100k", config_dict=settings))
    theirs = [stock.id2token(name, stock.inter_feat[name].to_numpy()) for name in ROWS[:2]]
    ours = loaded(dataset="ml-100k", **settings).tables.checkins
    assert sorted(zip(*theirs, strict=True)) == sorted(zip(ours.user_id, ours.item_id, strict=True))


@pytest.mark.parametrize("model", ["SASRec", "BPR", "EASE"])
def test_a_usual_file_runs_unedited(model, run, tmp_path):
    (tmp_path / "usual.yaml").write_text(USUAL)
    result = run(model, config_file_list=[tmp_path / "usual.yaml"], config_dict={"seed": 5})
    assert (result.seed, result.protocol["ranking"]) == (5, "uni100")
    assert result.split.startswith("LS valid_and_test, order TO (by time), group_by user: ")
    notes = " ".join(result.notes)
    assert "Ranking is sampled (uni100)" in notes
    assert "LIST_SUFFIX" in notes and "NEG_PREFIX" not in notes
    assert ("embedding_size" in notes) == (model != "BPR")


def test_a_comparison_takes_it_too_and_says_what_differs(data_path, tmp_path):
    models = {"ours": "GRU4Rec", "theirs": {"model": "GRU4Rec", "sequence_batches": "prefixes"}}
    settings = {"data_path": data_path, "epochs": 1, "output": tmp_path}
    recbole_poi.compare(models, "town", config_dict=yaml.safe_load(USUAL), **settings)
    for name in ("results.md", "report.html"):
        text = (tmp_path / name).read_text("utf-8")
        assert "theirs‡" in text and "ours‡" not in text and "sampled" in text


def test_another_models_setting_is_an_error_as_a_flag(run):
    with pytest.raises(UserError, match="no setting 'embedding_size'"):
        run("SASRec", embedding_size=32)


def test_all_that_cannot_be_honoured_is_in_one_message(run):
    given = {
        "log_wandb": True,
        "shuffle": False,
        "eval_args": {"mode": "labeled"},
        "metrics": ["AUC"],
    }
    with pytest.raises(UserError, match=r"labeled.*AUC.*log_wandb.*shuffle"):
        run("FM", config_dict=given)


def test_a_partial_split_is_stated_whole(run):
    split = run("Pop", eval_args={"split": {"RS": [8, 1, 1]}}).split
    assert split.startswith("RS [0.8, 0.1, 0.1], order TO (by time), group_by user: ")


def test_separators_positions_duplicates_and_absent_fields(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/set.inter").write_text(
        "user_id:token,item_id:token,rating:float,timestamp:float,latitude:float,longitude:float\n"
        "u,a,1,30,40,10\nu,b,2,20,41,11\nu,a,3,10,40,10\n"
    )
    (tmp_path / "set/set.item").write_text("item_id:token,class:token_seq\na,Thai Food|Bar\nb,\n")
    files = {"dataset": "set", "data_path": tmp_path, "field_separator": ",", "seq_separator": "|"}
    places = loaded(**files).training.places
    assert places.categories == [[], ["Thai Food", "Bar"], []]
    assert places.coordinates[1:].tolist() == [[40, 10], [41, 11]]
    assert loaded(**files, rm_dup_inter="first").rating.tolist() == [3, 2]
    assert loaded(**files, rm_dup_inter="last").rating.tolist() == [2, 1]
    assert loaded(**files, RATING_FIELD="~").rating is None
    assert loaded(**files, load_col={"inter": ROWS[:2]}).visits.time is None
    with pytest.raises(UserError, match="load_col names stars"):
        loaded(**files, load_col={"inter": ["stars"]})


def test_load_col_does_not_make_a_home_public(tmp_path):
    checkins = pd.DataFrame({"user_id": list("aaabbb"), "item_id": ["home", *"xyxyz"]})
    places = pd.DataFrame({"item_id": ["home", *"xyz"], "categories": ["Home (private)", *"ccc"]})
    checkins.to_csv(tmp_path / "rows.csv", index=False)
    places.to_csv(tmp_path / "places.csv", index=False)
    files = {"dataset": "set", "data_path": tmp_path}
    recbole_poi.convert_data(
        "table", tmp_path / "rows.csv", places=tmp_path / "places.csv", **files
    )
    assert "categories" in read_dataset(tmp_path / "set").places
    table = loaded(**files, load_col={"inter": ROWS[:2]}).training.places.table
    assert table.to_dict("list") == {"item_id": ["home", *"xyz"], "private": [1, 0, 0, 0]}


def test_popularity_counts_rows_and_the_tail_has_a_ratio(run, data_path):
    metrics = {"metrics": ["AveragePopularity", "TailPercentage", "NDCG"], "topk": [10]}
    result = run("Pop", tail_ratio=0.9, **metrics)
    data = loaded(dataset="town", data_path=data_path)
    rows = pd.Series(data.training.counts.sum(axis=0), data.training.places.ids)
    lists = result.predictions().drop_duplicates("case")["top"]
    expected = np.mean([rows[top].mean() for top in lists])
    assert result.test["averagepopularity@10"] == pytest.approx(expected)
    assert result.test["tailpercentage@10"] > run("Pop", **metrics).test["tailpercentage@10"]


@pytest.mark.parametrize(("given", "size"), [(64, 64), (4_000_000, 2048)])
def test_eval_batch_size_counts_sequences_in_bounded_memory(given, size, town):
    dataset = trained(town, "GRU4Rec", eval_batch_size=given)[0].dataset
    assert case_batches(dataset, 10**5)[0] == slice(0, size)


def test_a_hyper_test_file_is_a_space(tmp_path):
    file = tmp_path / "hyper.test"
    file.write_text("a loguniform -8, 0\n\nb choice ['[64,64]','[32]']\nc quniform 2, 6, 2\n")
    assert read_space(file) == {
        "a": {"loguniform": [math.exp(-8), 1]},
        "b": {"choice": [["64", "64"], ["32"]]},
        "c": {"choice": ["2", "4", "6"]},
    }
    file.write_text("a uniform\n")
    with pytest.raises(UserError, match="Cannot read"):
        read_space(file)


def test_recboles_own_entry_point_works_after_ours_is_used(data_path, tmp_path):
    settings = {"data_path": str(data_path), "epochs": 1, "load_col": {"inter": ROWS[:2]}}
    program = (
        "import recbole_poi; recbole_poi.run; from recbole.quick_start import run_recbole; "
        f"print(run_recbole('BPR', 'town', config_dict={settings})['test_result']['hit@10'])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert 0 < float(done.stdout) < 1
