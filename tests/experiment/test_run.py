import json
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path
from typing import ClassVar

import pytest
from helpers import tables, trained
from recbole.model.general_recommender import BPR, NGCF

import recbole_poi
from recbole_poi import UserError
from recbole_poi.artifacts.result import read_result
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.config.run_settings import RunSettings
from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.columns import VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.train import cases_of
from recbole_poi.models import registry
from recbole_poi.models.closed_form import require_square_table
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.folds import fit_tables
from recbole_poi.training.trainer import train_model


class Scaled(BPR):
    default_settings: ClassVar = {"scale": 1.0}

    def __init__(self, config, dataset):
        super().__init__(config, dataset)
        self.scale = config["scale"]


def test_the_result_file_has_the_contracts_keys(run):
    result = run("BPR", epochs=2)
    stored = json.loads((result.output / "result.json").read_text())
    assert [stored[key] for key in ("model", "dataset", "task", "seed")] == [
        "BPR",
        "town",
        "discover",
        2020,
    ]
    assert stored["cases"] == result.cases
    assert len(stored["test"]) == len(stored["valid"]) == 12
    assert (stored["synthetic"], stored["reads_history"]) == (True, False)
    assert stored["seconds"]["total"] >= stored["seconds"]["training"]
    assert read_result(result.output) == result


def test_the_saved_settings_repeat_the_run(run):
    first = run("GRU+SG", embedding_size=8, eval_args="{order: RO}", seed=5)
    assert run(None, config_files=first.output / "settings.yaml").test == first.test


def test_a_registered_model_runs_with_its_own_settings_and_reloads(run):
    recbole_poi.register_model(Scaled, "MyScaled")
    assert read_run(run("myscaled", scale="2.5", embedding_size=4).output).model.scale == 2.5
    with pytest.raises(UserError, match="taken"):
        recbole_poi.register_model(Scaled, "bpr")


def test_a_plugin_joins_by_entry_point(run, monkeypatch):
    plugin = EntryPoint(
        "Plugged", "recbole.model.general_recommender.bpr:BPR", "recbole_poi.models"
    )
    monkeypatch.setattr(
        registry, "entry_points", lambda group: EntryPoints([plugin]).select(group=group)
    )
    assert run("Plugged").test == run("BPR").test


def test_an_existing_folder_is_never_overwritten_and_a_failure_leaves_nothing(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="not an empty folder"):
        run("Pop", output=tmp_path)
    with pytest.raises(UserError, match="no longer finite"):
        run("CARec", output=tmp_path / "run", learner="sgd", learning_rate=1e30, epochs=5)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_default_cut_offs_work_on_a_tiny_catalogue_and_a_huge_one_is_refused(run, tmp_path):
    rows = [(f"u{user}", f"p{(user + step) % 6}", step) for user in range(6) for step in range(4)]
    write_dataset(tmp_path / "town", tables(rows, "user_id item_id timestamp"), {})
    assert run("CARec", data_path=tmp_path).test["recall@5"] == 1
    with pytest.raises(UserError, match="only 6 places"):
        run("Pop", data_path=tmp_path, topk=[10, 1000])


@pytest.mark.parametrize(
    ("model", "dropped", "message"),
    [
        ("GRU", ["timestamp", "utc_offset"], "needs timestamp"),
        ("STRNN", ["latitude", "longitude"], "STRNN needs latitude and longitude"),
        ("GRU+POI2Vec", ["latitude", "longitude"], "POI2Vec needs latitude and longitude"),
        ("SASRecF", ["categories"], "SASRecF needs categories"),
        ("CAPE", ["text", "name", "categories"], "CAPE needs text, names or categories"),
    ],
)
def test_a_missing_column_is_named(run, town, tmp_path, model, dropped, message):
    bare = (table.drop(columns=dropped, errors="ignore") for table in (town.checkins, town.places))
    write_dataset(tmp_path / "town", Tables(*bare), {})
    with pytest.raises(UserError, match=message):
        run(model, data_path=tmp_path)


def test_without_validation_rows_the_last_epoch_is_kept(run):
    result = run("BPR", epochs=3, eval_args={"split": {"RS": [8, 0, 2]}})
    assert (result.valid, result.best_epoch) == ({}, 3)
    assert "no validation case" in result.notes[0]


def test_a_table_too_large_is_refused_with_its_size():
    with pytest.raises(UserError, match="EASE would need 80 GB for 100,000 places"):
        require_square_table("EASE", 100_001, copies=2)


def test_the_working_directory_can_be_the_run_folder(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("Pop", output=".").test == read_result(Path.cwd()).test


@pytest.mark.parametrize("kept", [["text"], ["rating"], ["text", "timestamp"], []])
def test_locus_reloads_whichever_columns_it_had(run, town, tmp_path, kept):
    bare = Tables(town.checkins[["user_id", "item_id", *kept]], town.places[["item_id"]])
    write_dataset(tmp_path / "town", bare, {})
    result = run("Locus", data_path=tmp_path)
    assert list(read_run(result.output).model.notes) == result.notes


def test_a_subclass_of_a_mended_model_is_mended(run):
    recbole_poi.register_model(type("MyNGCF", (NGCF,), {}))
    assert run("MyNGCF").test == run("NGCF").test


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("SASRec", {"hidden_act": "x"}),
        ("SASRec", {"n_heads": 0}),
        ("BERT4Rec", {"mask_ratio": 0}),
        ("EASE", {"reg_weight": 1e-30}),
        ("BPR", {"train_neg_sample_args": {"alpha": 0.5}}),
        ("Pop", {"eval_args": "{split: {LS: valid_and_test}, group_by: none}"}),
    ],
)
def test_impossible_settings_get_a_message(run, model, settings):
    with pytest.raises(UserError):
        run(model, **settings)


@pytest.mark.parametrize(
    ("settings", "waited"),
    [({}, 121), ({"stopping_step": 4}, 5), ({"stopping_batches": 30, "eval_step": 2}, 16)],
)
def test_on_a_small_table_early_stopping_waits_for_enough_steps(run, settings, waited):
    result = run(
        "BPR", epochs=900, learning_rate=0.3, embedding_size=4, train_batch_size=10**6, **settings
    )
    assert sum(point.epoch > result.best_epoch for point in result.curve) == waited


@pytest.mark.parametrize(
    ("model", "settings", "unused"),
    [
        ("EASE", {"epochs": 3, "stopping_step": 2}, "epochs, stopping_step"),
        ("ADMMSLIM", {"epochs": 3}, "epochs"),
        ("CARec", {"use_topics": False, "n_topics": 5}, "n_topics"),
        ("BPR", {"eval_step": 0, "stopping_step": 2}, "stopping_step"),
        ("BPR", {"use_gpu": False, "gpu_id": 1}, "gpu_id"),
    ],
)
def test_a_setting_with_no_effect_is_noted(run, model, settings, unused):
    assert f"These settings had no effect on this run: {unused}." in run(model, **settings).notes


@pytest.mark.parametrize("model", ["CARec", "Locus", "GRU+CAPE", "SASRec", "LightGCN", "USG"])
def test_no_setting_that_a_model_uses_is_noted(model, town):
    trainer, _ = trained(town, model)
    config = trainer.config
    unread = config.settings.keys() - config.keys_read
    assert unread <= {*RunSettings.model_fields, "stopping_batches"}


@pytest.mark.parametrize(("model", "settings"), [("BERT4Rec", {"loss_type": "BPR"}), ("LINE", {})])
def test_samplers_end_when_nothing_is_left_to_draw(run, tmp_path, model, settings):
    """Everyone has been to p0, and u0 has been everywhere."""
    rows = [("u0", f"p{step % 5}", step) for step in range(15)]
    rows += [(f"u{user}", f"p{step}", step) for user in (1, 2) for step in range(4)]
    write_dataset(tmp_path / "town", tables(rows, "user_id item_id timestamp"), {})
    assert run(model, data_path=tmp_path, epochs=8, **settings).test["recall@5"] == 1


def test_a_refit_follows_the_learning_rates_of_the_first_training(town):
    data = SplitData.from_tables(town)
    settings = {"model": "DeepMove", "epochs": 12, "stopping_step": 12, "learning_rate": 0.3}
    config = plan_run(settings | {"show_progress": False, "use_gpu": False})
    first = train_model(config, data, cases_of(config, data, VALID))
    assert first.plateau_epochs
    first.best_epoch = len(first.curve)
    again = train_model(config, data, None, repeating=first)
    falls = sum(epoch < first.best_epoch for epoch in first.plateau_epochs)
    assert falls and again.optimizer.param_groups[0]["lr"] == pytest.approx(0.3 * 0.2**falls)
    assert again.train_loss_dict == pytest.approx(first.train_loss_dict)


def test_locus_is_charged_for_its_tables_when_they_are_cached_too(town):
    data = SplitData.from_tables(town).for_run(with_text=False, cache=ArrayCache())
    charged = []
    for _ in range(2):
        own = data.for_run(with_text=False).training
        fit_tables(City(own, "discover"), ["taste"])
        charged.append(own.timer.cached_training_seconds)
    assert own.timer.reused and charged[0] == charged[1] > 0
