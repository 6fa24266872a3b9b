"""A run folder: moving it, damaging it, interrupting it, and refitting."""

import hashlib
import json
import pickle
import random
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

from recbole_poi import UserError, load
from recbole_poi.artifacts.result import read_ranks
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.experiment import train
from recbole_poi.models import registry

MODEL_FILES = ["settings.yaml", "weights.npz", "checkins.parquet", "places.parquet"]


class Touch:
    """Makes a file if it is ever unpickled."""

    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


@pytest.fixture
def copy_of(folder_of, tmp_path):
    return lambda model: shutil.copytree(folder_of(model), tmp_path / "copy")


def edit_result(folder, change):
    fields = json.loads((folder / "result.json").read_text())
    change(fields)
    (folder / "result.json").write_text(json.dumps(fields))


def reseal(folder, name):
    """Checksums catch accidents. Whoever crafts a folder can make them fit."""
    digest = hashlib.sha256((folder / name).read_bytes()).hexdigest()

    def change(fields):
        fields["format_version"] = 1  # Which has no checksum of the result itself.
        fields["checksums"][name] = digest
        fields["checksums"].pop("result.json", None)

    edit_result(folder, change)


@pytest.mark.parametrize("model", ["CARec", "LightGCN", "GRU+CAPE"])
def test_a_moved_folder_recommends_the_same_without_the_data(model, run, town, tmp_path):
    write_dataset(tmp_path / "data" / "town", town, {})
    folder = run(model, data_path=tmp_path / "data").output
    before = load(folder).recommend_many(reasons=True)
    moved = shutil.move(folder, tmp_path / "else where")
    shutil.rmtree(tmp_path / "data")
    settings = moved / "settings.yaml"
    settings.write_bytes(settings.read_bytes().replace(b"\n", b"\r\n"))
    after = load(moved).recommend_many(reasons=True)
    pd.testing.assert_frame_equal(after, before, check_exact=True)
    assert list(tmp_path.iterdir()) == [moved]


@pytest.mark.parametrize("name", MODEL_FILES)
@pytest.mark.parametrize("damage", ["missing", "cut", "one bit"])
def test_a_damaged_file_is_named(copy_of, name, damage):
    file = copy_of("BPR") / name
    content = bytearray(file.read_bytes())
    file.unlink()
    if damage != "missing":
        content[len(content) // 2] ^= 1
        file.write_bytes(content[: len(content) // 2] if damage == "cut" else content)
    with pytest.raises(UserError, match=rf"is damaged \({name} is .*Copy it again"):
        load(file.parent)


@pytest.mark.parametrize("content", ["", "[]", '{"format_version": 1}', '{"format_version": "x"}'])
def test_a_damaged_result_is_reported(copy_of, content):
    folder = copy_of("BPR")
    (folder / "result.json").write_text(content)
    with pytest.raises(UserError, match="is damaged"):
        load(folder)


def test_a_newer_format_and_a_wrong_path_are_told_apart(copy_of, tmp_path):
    folder = copy_of("BPR")
    edit_result(folder, lambda fields: fields.update(format_version=99, unheard_of=1))
    messages = {folder: "format 99.*Upgrade", tmp_path: "no result.json", folder / "x": "no such"}
    for path, message in messages.items():
        with pytest.raises(UserError, match=message):
            load(path)


def test_pickled_weights_and_yaml_tags_run_nothing(copy_of, tmp_path):
    folder, mark = copy_of("BPR"), tmp_path / "ran"
    np.savez(folder / "weights.npz", **{"array/x": np.array([Touch(mark)])})
    reseal(folder, "weights.npz")
    with pytest.raises(UserError, match="damaged"):
        load(folder)
    (folder / "settings.yaml").write_text(f"model: !!python/object/apply:os.mkdir ['{mark}']")
    reseal(folder, "settings.yaml")
    with pytest.raises(UserError, match="no model called"):
        load(folder)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("model", "switch", "path"),
    [
        ("NeuMF", {"use_pretrain": True}, "mf_pretrain_path"),
        ("NAIS", {}, "pretrain_path"),
        ("ConvNCF", {"train_method": "after_pretrain"}, "pre_model_path"),
    ],
)
def test_a_checkpoint_that_the_settings_name_is_not_read(
    model, switch, path, copy_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # As RecBole's users often do.
    folder, mark = copy_of(model), tmp_path / "ran"
    (folder / "start.pth").write_bytes(pickle.dumps(Touch(mark), protocol=2))
    settings = yaml.safe_load((folder / "settings.yaml").read_text())
    settings |= {**switch, path: str(folder / "start.pth")}
    (folder / "settings.yaml").write_text(yaml.safe_dump(settings))
    reseal(folder, "settings.yaml")
    assert len(load(folder).recommend("u1")) == 10
    assert not mark.exists()


def test_loading_does_not_reseed_the_program(folder_of):
    folder, draws = folder_of("BPR"), []
    for _ in range(2):
        load(folder)
        draws.append([random.random(), np.random.rand(), torch.rand(1).item()])
    assert all(first != second for first, second in zip(*draws, strict=True))


def test_an_interrupted_run_leaves_nothing_that_loads(run, tmp_path, monkeypatch):
    def interrupt(draft, *_):
        # This is what a killed process, which cannot tidy up, would leave.
        assert (draft / "weights.npz").exists() and not (tmp_path / "run").exists()
        with pytest.raises(UserError, match="not a run folder"):
            load(draft)
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "write_result", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run("Pop", output=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_refit_saves_a_model_of_all_rows_and_the_metrics_from_before(run, town):
    plain, refitted = run("Pop", task="next"), run("Pop", task="next", refit=True)
    assert (refitted.test, refitted.valid) == (plain.test, plain.valid)
    assert "before the refit" in refitted.notes[-1] and not plain.notes
    recommender = load(refitted.output)
    assert recommender.result.refit and not plain.refit
    scores = recommender.recommend("u1", top=90).set_index("item_id")["score"]
    assert scores.to_dict() == town.checkins["item_id"].value_counts().to_dict()


@pytest.mark.parametrize("model", ["CARec", "GRU+CAPE"])
def test_refit_is_training_on_every_row_for_the_best_number_of_epochs(model, run, town, tmp_path):
    settings = {"use_gpu": False, "learning_rate": 0.1}
    result = run(model, refit=True, epochs=40, stopping_step=1, **settings)
    assert result.best_epoch < len(result.curve) < 40
    whole = train.SplitData.from_tables(Tables(town.checkins.assign(split="train"), town.places))
    config = train.plan_run({"model": model, "epochs": result.best_epoch, **settings})
    expected = train.train_model(config, whole, None).model.item_embedding.weight.detach()
    saved = np.load(result.output / "weights.npz")["state/item_embedding.weight"]
    np.testing.assert_allclose(saved, expected, atol=1e-5)


@pytest.mark.parametrize("inside", ["best", "runs/EASE/seed-1"])
def test_a_sweep_or_a_comparison_names_its_run_folder(folder_of, tmp_path, inside):
    shutil.copytree(folder_of("EASE"), tmp_path / inside)
    with pytest.raises(UserError, match=f"such as .*{Path(inside).name}"):
        load(tmp_path)


def test_a_run_of_a_model_that_is_not_installed_says_so(folder_of):
    registry.register_model(registry.find_model("Pop")[1], "Borrowed")
    folder = folder_of("Borrowed")
    del registry._registered["Borrowed"]
    with pytest.raises(UserError, match=r"trained with Borrowed.*register_model"):
        load(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda fields: fields["test"].update({"ndcg@10": 0.9}),
        lambda fields: fields.update(task="next"),
        lambda fields: fields.update(protocol=None),
        lambda fields: fields["checksums"].pop("result.json"),
    ],
)
def test_an_edited_result_is_refused_by_name(copy_of, change):
    folder = copy_of("EASE")
    edit_result(folder, change)
    with pytest.raises(UserError, match=r"result\.json is not as training wrote it"):
        load(folder)


def test_a_result_of_the_first_format_must_match_its_settings(copy_of):
    folder = copy_of("EASE")
    reseal(folder, "weights.npz")
    edit_result(folder, lambda fields: fields.update(task="next"))
    with pytest.raises(UserError, match=r"result\.json does not match"):
        load(folder)


def test_another_runs_ranks_are_refused_by_name(copy_of, folder_of):
    folder = copy_of("EASE")
    shutil.copy(folder_of("Pop") / "test_ranks.npz", folder)
    for read in (load, read_ranks):
        with pytest.raises(UserError, match=r"test_ranks\.npz is not as training wrote it"):
            read(folder)


def test_a_refit_uses_the_rows_that_the_run_loaded(run, town, tmp_path, monkeypatch):
    write_dataset(tmp_path / "town", town, {"edition": 1})
    train_model = train.train_model

    def train_while_converting_again(*arguments, **options):
        write_dataset(tmp_path / "town", Tables(town.checkins[:300], town.places), {"edition": 2})
        return train_model(*arguments, **options)

    monkeypatch.setattr(train, "train_model", train_while_converting_again)
    result = run("CARec", data_path=tmp_path, refit=True)
    assert len(read_run(result.output).data.training.visits) == len(town.checkins)
    assert result.manifest["edition"] == 1
