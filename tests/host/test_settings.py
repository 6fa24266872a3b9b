import os
import sys
from typing import ClassVar

import pytest
import torch
from pydantic import Field

from recbole_poi import UserError
from recbole_poi.cli.main import main
from recbole_poi.config.schema import Settings
from recbole_poi.errors import SettingsError
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.tuning.default_space import default_space
from recbole_poi.host.compat.recbole_models import recbole_ancestors, recbole_properties
from recbole_poi.host.resolve import model_schema
from recbole_poi.models import OUR_MODELS
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.models.registry import choose_model, register_model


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
        ({"unload_col": "{inter: [a]}"}, "does not take unload_col"),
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


@pytest.mark.parametrize("model", [*OUR_MODELS, "GRU+POI2Vec", "GRU+GeoTeaser", "GRU+CAPE"])
def test_every_setting_of_our_own_has_a_description(model):
    _, model_class, given = choose_model({"model": model})
    of_recbole = {
        key for n in recbole_ancestors(model_class) for key in recbole_properties(f"model/{n}")
    }
    fields = model_schema(model_class, given).fields
    assert {name for name, field in fields.items() if not field.description} <= {
        *of_recbole,
        "require_pow",
    }


def test_a_plugins_settings_are_typed_and_have_help_and_a_search_space(capsys):
    class Typed(Settings):
        radius_km: float = Field(2.0, gt=0, description="How far to look.")

    @register_model
    class Nearby(ClosedForm):
        settings_class = Typed
        search_space: ClassVar = {"radius_km": {"loguniform": [0.1, 10]}}

    assert plan_run({"model": "Nearby", "radius_km": "3"}).radius_km == 3.0
    with pytest.raises(SettingsError, match=r"radius_km must be in \(0\S* inf\).*How far to"):
        plan_run({"model": "Nearby", "radius_km": -1})
    assert main(["--model=Nearby", "--help"]) == 0
    assert "How far to look." in capsys.readouterr().out
    assert default_space(plan_run({"model": "Nearby"})) == Nearby.search_space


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
