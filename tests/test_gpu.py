"""Every CUDA check. `make test-gpu` runs them, and they are skipped where there is no GPU."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from loopback import isolated

import recbole_poi
from recbole_poi.artifacts.run_folder import read_run, read_settings
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.host.compat.recbole_models import missing_packages, recbole_models
from recbole_poi.models import OUR_MODELS
from recbole_poi.training.trainer import make_trainer

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU."),
]
SCRIPT = Path(__file__).parents[1] / "run_recbole_poi.py"
EMBEDDED = ["GRU+SG", "GRU+POI2Vec", "GRU+GeoTeaser", "GRU+CAPE"]
OF_RECBOLE = [
    name for name in recbole_models() if name not in OUR_MODELS and not missing_packages(name)
]
OURS = [name for name in OUR_MODELS if not missing_packages(name)]
# After one epoch, DMF's scores differ by no more than rounding.
LONGER = {"DMF": {"epochs": 20, "eval_step": 20}}
RUNS = [(model, {"task": task}) for model in OURS for task in ("discover", "next")]
RUNS += [(model, LONGER.get(model, {})) for model in EMBEDDED + OF_RECBOLE if model != "Random"]


@pytest.mark.parametrize(("model", "settings"), RUNS, ids=str)
def test_a_model_trained_on_the_gpu_scores_the_same_on_a_cpu(run, model, settings):
    result = run(model, use_gpu=True, **settings)
    saved = read_run(result.output)
    cases = make_cases(saved.data, TEST, saved.dataset.config.protocol)
    on_cpu = make_trainer(saved.model, saved.dataset).evaluate(cases)
    assert on_cpu == pytest.approx(result.test, abs=0.02)


@pytest.mark.parametrize("model", ["Locus", "CARec", "SASRec", "LightGCN", "GRU+CAPE"])
def test_the_gpu_learns_as_much_as_a_cpu(run, model):
    on_gpu, on_cpu = (run(model, epochs=15, use_gpu=use, refit=True) for use in (True, False))
    assert on_gpu.test["ndcg@10"] == pytest.approx(on_cpu.test["ndcg@10"], abs=0.06)


@pytest.mark.parametrize("model", ["Locus", "CARec", "SASRec"])
def test_a_recommender_fitted_on_the_gpu_answers_as_its_folder_does(town, model, tmp_path):
    data = recbole_poi.Dataset.from_frames(town.checkins, town.places)
    fitted = recbole_poi.fit(model, data, epochs=2, use_gpu=True)
    fitted.save(tmp_path / "run")
    for question in ({"user": "u1"}, {"visited": ["p1", "p2"]}):
        answers = [
            one.recommend(**question) for one in (fitted, recbole_poi.load(tmp_path / "run"))
        ]
        np.testing.assert_allclose(*(answer["score"] for answer in answers), atol=0.02)
    assert len(fitted.similar("p1"))


def test_trials_and_final_runs_share_a_gpu(data_path, tmp_path):
    compare = [sys.executable, SCRIPT, "compare", "--models=BPR,Locus", "--epochs=2"]
    compare += ["--dataset=town", f"--data_path={data_path}", f"--output={tmp_path}"]
    command = isolated(*compare, "--trials=2", "--gpus_per_trial=0.5")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    runs = list(tmp_path.glob("runs/*/seed-*"))
    assert [read_settings(run)["use_gpu"] for run in runs] == [True, True]
