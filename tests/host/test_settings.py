import os
import sys

import pytest
import torch

from recbole_poi import UserError
from recbole_poi.experiment.plan import plan_run
from recbole_poi.properties_folder import PROPERTIES
from recbole_poi.settings import read_declarations


def test_values_are_parsed_by_their_settings_type(tmp_path):
    file = tmp_path / "settings.yaml"
    file.write_bytes(b"\xef\xbb\xbfdataset: 2012-10-10\r\nlearning_rate: 1e-3\r\noutput: 007\r\n")
    config = plan_run({"config_files": str(file), "topk": "5,10", "use_gpu": "false"})
    assert (config["dataset"], config["output"]) == ("2012-10-10", "007")
    assert (config["learning_rate"], config["topk"], config["use_gpu"]) == (0.001, [5, 10], False)


def test_flags_override_files_which_override_presets_and_mappings_merge(tmp_path):
    (tmp_path / "a.yaml").write_text("n_topics: 7\nepochs: 7\neval_args: {order: RO}")
    given = {"preset": "carec-paper", "config_files": tmp_path / "a.yaml", "epochs": "9"}
    config = plan_run({**given, "eval_args": "{group_by: none}"})
    assert (config["learner"], config["n_topics"], config["epochs"]) == ("sgd", 7, 9)
    assert config.settings["eval_args"] == {"order": "RO", "group_by": None}


def test_no_global_state_is_read_or_written(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["host", "--epochs=1"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    config = plan_run({"model": "SINE", "use_gpu": False})
    assert (config["epochs"], config["device"].type) == (300, "cpu")
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"
    assert not torch.is_anomaly_enabled()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "CARek"}, "Did you mean CARec"),
        ({"learning_rte": 1}, "Did you mean learning_rate"),
        ({"load_col": "{inter: [a]}"}, "does not take load_col"),
        ({"epochs": "__import__('os')"}, "epochs must be a whole number"),
        ({"epochs": "1.5"}, "epochs must be a whole number"),
        ({"epochs": 0}, r"epochs must be in \[1, inf\)"),
        ({"learning_rate": "nan"}, "must be a number"),
        ({"model": "BPR", "embedding_size": 0}, "embedding_size must be in"),
        ({"query_time": "target"}, "Only --task=next"),
        ({"topk": 3}, "valid_metric is ndcg@10"),
        ({"metrics": "AUC"}, "metrics cannot hold"),
        ({"model": "GRU+SG", "poi_embedding": "CAPE"}, "Keep one"),
        ({"model": "GRU+SG", "cape_alpha": 1}, "no setting 'cape_alpha'"),
        ({"model": "SASRec", "train_neg_sample_args": {"sample_num": 2}}, "loss does not use it"),
        ({"model": "BPR", "train_neg_sample_args": {"dynamic": True}}, "does not take dynamic"),
        ({"config_files": "absent.yaml"}, "Cannot read absent.yaml"),
        ({"model": "EASE", "learning_rate": 5}, "EASE does not take learning_rate"),
        ({"preset": "absent"}, "carec-paper"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(UserError, match=message):
        plan_run(given)


def test_every_declared_default_is_within_its_own_range():
    files = [f for f in PROPERTIES.rglob("*.yaml") if not {"preset", "search"} & set(f.parts)]
    settings = [setting for file in files for setting in read_declarations(file).values()]
    assert len(settings) > 50
    for setting in settings:
        assert setting.parse(setting.default) == setting.default


@pytest.mark.parametrize(
    ("model", "setting", "remedy"),
    [
        ("DMF", {"embedding_size": 64}, "user_embedding_size"),
        ("RepeatNet", {"loss_type": "BPR"}, "CE"),
    ],
)
def test_a_setting_that_recbole_would_ignore_is_refused(model, setting, remedy):
    with pytest.raises(UserError, match=remedy):
        plan_run({"model": model, **setting})
