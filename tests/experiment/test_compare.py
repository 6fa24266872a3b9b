import csv
import shutil

import numpy as np
import pytest
from helpers import tables

import recbole_poi
from recbole_poi import UserError
from recbole_poi.artifacts.result import read_ranks
from recbole_poi.cli.main import main
from recbole_poi.config.yaml_files import PROPERTIES
from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.experiment.comparison import runner


@pytest.fixture
def compare(data_path, tmp_path):
    def compare(models=None, **settings):
        quick = {"dataset": "town", "data_path": data_path, "epochs": 1, "output": tmp_path / "c"}
        return recbole_poi.compare(models, **{**quick, **settings})

    return compare


def planned(**flags):
    return {entry.name: entry.config().settings for entry in runner._plan(flags)[0]}


def rows_of(file):
    with file.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("task", ["discover", "next"])
def test_each_figure_is_that_of_a_single_run_on_the_same_cases(compare, run, task):
    models = ["CARec", "LightGCN", "UCF", "GRU+CAPE"]
    comparison = compare(models, task=task, seeds=2, metrics="Recall,NDCG,MRR,Hit,ItemCoverage")
    rows = rows_of(comparison.output / "results.csv")
    assert [(r["model"], r["seed"]) for r in rows] == [
        (m, s) for m in models for s in ("2020", "2021")
    ]
    first = read_ranks(comparison.runs["UCF"][0].output)
    for model, row in zip(models, rows[1::2], strict=True):
        alone = run(model, task=task, seed=2021, metrics="Recall,NDCG,MRR,Hit,ItemCoverage")
        assert {name: float(row[name]) for name in list(row)[2:]} == alone.test
        ranks = read_ranks(comparison.runs[model][1].output)
        np.testing.assert_array_equal([ranks.case, ranks.place], [first.case, first.place])
        for metric, own in comparison.measures.estimates[model].items():
            mean = np.mean([result.test[metric] for result in comparison.runs[model]])
            assert own.mean == pytest.approx(mean, abs=1e-6)
            assert own.low is None if "coverage" in metric else own.low <= own.mean <= own.high


def test_a_model_compared_with_itself_is_not_significant(compare):
    estimates = compare("a=BPR,b=BPR").measures.estimates["b"].values()
    assert {own.p_value for own in estimates} == {1}


def test_slices_coverage_and_distance_by_hand(compare, tmp_path):
    # Pop ranks p00 to p09 first, and p10 and p11 last. Place k is k hundredths of a degree north.
    ids = [f"p{k:02}" for k in range(12)]
    rows = [("heavy", ids[k], 12 * t + k, "train") for k in range(10) for t in range(10 - k)]
    rows += [("heavy", "p00", 900, "test"), ("light", "p01", 1, "train")]
    rows += [("light", "p11", 2, "test"), ("light", "p11", 3, "test"), ("light", "p09", 4, "test")]
    places = {"item_id": ids, "latitude": np.arange(12) / 100, "longitude": 0.0}
    write_dataset(tmp_path / "tiny", tables(rows, places=places), {})
    measures = compare("Pop", dataset="tiny", data_path=tmp_path, task="next").measures
    assert {s.name: (s.targets, round(s.recall["Pop"].mean, 2)) for s in measures.slices} == {
        "Revisits": (2, 0.5),
        "New places": (2, 0.5),
        "Light users": (3, 0.33),
        "Heavy users": (1, 1),
        "Popular places": (1, 1),
        "Rare places": (3, 0.33),
    }
    steps = np.abs(np.subtract.outer([0, 1, 11, 11], np.arange(10)))
    assert measures.reach["Pop"].coverage == pytest.approx(10 / 12)
    assert measures.reach["Pop"].distance_km == pytest.approx(1.11195 * np.median(steps), rel=1e-4)
    assert measures.target_distance_km == pytest.approx(1.11195, rel=1e-4)


def test_data_and_text_work_are_done_once(compare, town, tmp_path, monkeypatch):
    write_dataset(tmp_path / "fresh", town, {})
    monkeypatch.setattr("recbole_poi.experiment.train.load_data", None)
    runs = compare("CARec,HPM,CoSoLoRec", dataset="fresh", data_path=tmp_path, seeds=2).runs
    assert {"sentiment", "topics"}.isdisjoint(runs["CARec"][0].cached)
    assert {"sentiment", "topics"} <= set(runs["CARec"][1].cached)
    assert (runs["HPM"][0].cached, runs["CoSoLoRec"][0].cached) == (["sentiment"], ["topics"])


@pytest.mark.parametrize("models", ["USG,Pop", "USG"])
def test_a_failure_is_reported_and_the_others_finish(town, tmp_path, capsys, models):
    write_dataset(tmp_path / "flat", Tables(town.checkins, town.places[["item_id"]]), {})
    flags = [f"--models={models}", "--dataset=flat", f"--data_path={tmp_path}"]
    assert main(["compare", *flags, f"--output={tmp_path / 'c'}"]) == 1
    assert "USG needs latitude and longitude" in capsys.readouterr().err
    assert [row["model"] for row in rows_of(tmp_path / "c/results.csv")] == models.split(",")[1:]
    assert "USG needs latitude" in (tmp_path / "c/report.html").read_text("utf-8")


def test_an_interrupted_comparison_resumes_and_can_grow(compare, monkeypatch):
    train, started = runner.train, []

    def interrupted_once(config, data):
        started.append(config["model"])
        if len(started) == 2:
            raise KeyboardInterrupt
        return train(config, data)

    monkeypatch.setattr(runner, "train", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        compare("Pop,BPR")
    assert list(compare("Pop,BPR,HPM", resume=True).runs) == ["Pop", "BPR", "HPM"]
    assert started == ["Pop", "BPR", "BPR", "HPM"]


def test_other_settings_or_data_are_not_mixed_in(compare, town, tmp_path):
    write_dataset(tmp_path / "town", town, {})
    before = (compare("BPR", data_path=tmp_path).output / "results.csv").read_bytes()
    with pytest.raises(UserError, match="epochs was 1 and is now 2"):
        compare("BPR", data_path=tmp_path, epochs=2)
    with pytest.raises(UserError, match="task was discover"):
        compare("Pop", data_path=tmp_path, task="next")
    shutil.rmtree(tmp_path / "town")
    write_dataset(tmp_path / "town", Tables(town.checkins[1:], town.places), {})
    with pytest.raises(UserError, match="data's hash"):
        compare("BPR", data_path=tmp_path)
    assert (tmp_path / "c/results.csv").read_bytes() == before


def test_a_folder_of_other_files_is_left_alone(compare, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(UserError, match="not an empty folder"):
        compare("Pop", output=tmp_path)


def test_names_stay_text(compare):
    name = r"=1+1 </script><b>&_%\input{x}|../.."
    folder = compare({name: "Pop", "UCF": {}}).output
    assert rows_of(folder / "results.csv")[0]["model"] == f"'{name}"
    assert "</script><b>" not in (folder / "report.html").read_text("utf-8")
    assert r"\&\_\%\textbackslash{}input\{x\}" in (folder / "results.tex").read_text("utf-8")
    assert r"\<b\>\&\_%\\input{x}\|" in (folder / "results.md").read_text("utf-8")
    assert len(list(folder.glob("runs/*/seed-2020"))) == 2


def test_settings_reach_the_models_that_know_them(tmp_path):
    (tmp_path / "own.yaml").write_text("model: BPR\ndataset: mine\nembedding_size: 8\nepochs: 7")
    rows = planned(models=f"own=BPR:{tmp_path}/own.yaml,BPR,ItemKNN", k=5, epochs=3)
    assert (rows["own"]["embedding_size"], rows["BPR"]["embedding_size"]) == (8, 64)
    assert (rows["ItemKNN"]["k"], "k" in rows["BPR"]) == (5, False)
    assert {(row["epochs"], row["dataset"]) for row in rows.values()} == {(3, "mine")}


def test_a_tuned_recommender_serves_every_embedding(tmp_path):
    (tmp_path / "GRU").mkdir()
    tuned = "model: GRU\npoi_embedding: SG\ndropout_prob: 0.11\ncontext_window: 4"
    (tmp_path / "GRU/best.yaml").write_text(tuned)
    (tmp_path / "GRU+CAPE.yaml").write_text("dropout_prob: 0.22")
    rows = planned(models="GRU,GRU+Random,GRU+SG,GRU+CAPE,LSTM", tuned=tmp_path)
    assert [row["dropout_prob"] for row in rows.values()][:4] == [0.11, 0.11, 0.11, 0.22]
    assert [row["poi_embedding"] for row in rows.values()] == [None, "Random", "SG", "CAPE", None]
    assert rows["GRU+SG"]["context_window"] == 4


def test_vary_changes_one_setting_at_a_time_and_trains_equal_rows_once(compare):
    vary = {"k": [5, 100], "shrink": [0, 9]}
    comparison = compare("ItemKNN,Pop", vary=vary, against="Pop")
    runs = comparison.runs
    assert list(runs) == [f"ItemKNN {k}={v}" for k in vary for v in vary[k]] + ["Pop"]
    assert runs["ItemKNN k=100"][0].output == runs["ItemKNN shrink=0"][0].output
    assert comparison.measures.estimates["ItemKNN k=5"]["ndcg@10"].against == "Pop"


@pytest.mark.parametrize("file", sorted(PROPERTIES.glob("preset/compare/*")), ids=lambda f: f.stem)
def test_every_preset_runs(compare, file):
    quick = {"embedding_epochs": 1} if "cape" in file.stem else {}
    comparison = compare(preset=file.stem, **quick)
    assert len(comparison.runs) >= 6 and not comparison.failures


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "compare needs models"),
        ({"models": "BPR,GRU"}, "give --task"),
        ({"models": "BPR,LightGNC"}, "Did you mean LightGCN"),
        ({"models": "BPR,bpr"}, "listed twice"),
        ({"models": "BPR+CAPE"}, "only sequential models"),
        ({"models": "BPR,Pop", "embeding_size": 4}, "Did you mean embedding_size"),
        ({"models": "BPR:absent.yaml"}, "Cannot read absent.yaml"),
        ({"models": "BPR", "seeds": 0}, "seeds must be in"),
        ({"models": "BPR", "against": "Pop"}, "not compared here"),
        ({"models": "BPR", "vary": {"dataset": ["a"]}}, "cannot be varied"),
        ({"models": {"BPR": {"known_only": True}, "Pop": {}}}, "must share it"),
        ({"model": "BPR"}, "takes --models"),
    ],
)
def test_mistakes_are_refused_before_any_work(flags, message):
    with pytest.raises(UserError, match=message):
        planned(**flags)


def test_settings_tuned_on_another_split_are_refused(compare, tmp_path):
    (tmp_path / "EASE.yaml").write_text("dataset: town\nreg_weight: 5")
    (tmp_path / "UCF.yaml").write_text("dataset: town\neval_args: {split: {RS: [5, 1, 4]}}")
    with pytest.raises(UserError, match="EASE were chosen on town with another eval_args"):
        compare("UCF,EASE", tuned=tmp_path)
    with pytest.raises(UserError, match="EASE were chosen on town with another eval_args"):
        compare("EASE", tuned=tmp_path, eval_args="{order: RO}")
    with pytest.raises(UserError, match="with another TIME_FIELD"):
        compare("EASE", tuned=tmp_path, TIME_FIELD=None)
    with pytest.raises(UserError, match="with another eval_args"):
        compare({"EASE": {"dataset": "town"}}, eval_args="{order: RO}")


def test_a_sweeps_settings_count_as_tuned_however_they_are_given(compare, tmp_path):
    (tmp_path / "EASE.yaml").write_text("dataset: town\nreg_weight: 5")
    models = {
        "file": f"EASE:{tmp_path / 'EASE.yaml'}",
        "inline": {"model": "UCF", "dataset": "town"},
    }
    comparison = compare(models | {"plain": "EASE"}, eval_args="{mode: uni20}")
    assert comparison.untuned() == {"plain"}


def test_tuned_settings_that_would_go_unused_are_refused(compare, tmp_path):
    with pytest.raises(UserError, match="for any of these models"):
        compare("EASE", tuned=tmp_path)
    (tmp_path / "EASE.yaml").write_text("reg_wieght: 5")
    with pytest.raises(UserError, match="Did you mean reg_weight"):
        compare("EASE", tuned=tmp_path)


def test_continuing_loses_no_row_and_a_false_start_blocks_nothing(compare):
    with pytest.raises(UserError, match="No test case"):
        compare("Pop", eval_args="{split: {RS: [8, 2, 0]}}")
    compare("Pop,EASE")
    with pytest.raises(UserError, match="also holds EASE, Pop"):
        compare("UCF")


def test_metrics_with_no_value_per_case_and_a_list_of_files(compare, tmp_path):
    (tmp_path / "a.yaml").write_text("reg_weight: 5")
    models = {"Pop": {}, "EASE": {"config_files": [tmp_path / "a.yaml"]}}
    comparison = compare(models, metrics="ItemCoverage", valid_metric="itemcoverage@10")
    assert comparison.ranking() == ["EASE", "Pop"]


def test_categories_split_in_another_way_are_other_data(compare, town, tmp_path):
    def convert(categories):
        places = town.places.assign(categories=[categories] * len(town.places))
        write_dataset(tmp_path / "town", Tables(town.checkins, places), {})

    convert(["Wine", "Bar"])
    compare("Pop", data_path=tmp_path)
    convert(["Wine Bar"])
    with pytest.raises(UserError, match="data's hash"):
        compare("Pop", data_path=tmp_path, seeds=2)


PLUGIN = """
import numpy as np
from recbole_poi import register_model
from recbole_poi.models.closed_form import ClosedForm

SIGN, seen = 1, []

def weigh(counts):
    return SIGN * counts ** 1

@register_model
class Mine(ClosedForm):
    reads_history = True

    def score(self, histories):
        seen.append(len(histories))
        return weigh(histories.visited(self.n_items).toarray()) + 0
"""


@pytest.mark.parametrize("edit", [("+ 0", "* 0"), ("** 1", "** 2"), ("= 1, []", "= -1, []")])
def test_an_edited_plugin_is_not_pooled_with_its_earlier_runs(compare, edit):
    exec(PLUGIN, {"__name__": "notebook"})
    compare("Mine")
    compare("Mine", seeds=2)
    exec("# A comment and other code change nothing.\nother = 5" + PLUGIN, {"__name__": "notebook"})
    assert len(compare("Mine", seeds=3).runs["Mine"]) == 3
    exec(PLUGIN.replace(*edit), {"__name__": "notebook"})
    with pytest.raises(UserError, match="code's hash has changed"):
        compare("Mine", seeds=4)
