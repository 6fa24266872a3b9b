"""Every model of RecBole runs on its name alone, or names the package that it lacks."""

import numpy as np
import pytest
import torch
from helpers import scores, tables, trained

from recbole_poi import UserError
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.store import write_dataset
from recbole_poi.data.synthetic import synthetic_city
from recbole_poi.host.compat.recbole_models import missing_packages, recbole_class, recbole_models
from recbole_poi.models import OUR_MODELS
from recbole_poi.models.registry import find_model
from recbole_poi.training.trainer import make_trainer

RUNNING = [n for n in recbole_models() if not missing_packages(n) and n not in OUR_MODELS]


@pytest.fixture(scope="module")
def village(tmp_path_factory):
    path = tmp_path_factory.mktemp("data")
    write_dataset(path / "village", synthetic_city(users=25, places=60, checkins=250), {})
    return {"data_path": path, "dataset": "village"}


@pytest.mark.parametrize("model", RUNNING)
def test_it_trains_and_reloads(model, run, village, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sequential = find_model(model)[1].sequential
    settings = {"MAX_ITEM_LIST_LENGTH": 10} if sequential else {}
    embedding = "+Random" if sequential and model not in ("DIN", "DIEN") else ""
    result = run(model + embedding, **village, **settings, use_gpu=False)
    assert result.task == ("next" if sequential else "discover")
    assert not list(tmp_path.iterdir())

    saved = read_run(result.output)
    cases = make_cases(saved.data, TEST, saved.dataset.config.protocol)
    if model != "Random":
        assert make_trainer(saved.model, saved.dataset).evaluate(cases) == result.test
        alone = scores(saved, cases.histories.take(slice(3, 4)))
        np.testing.assert_allclose(
            alone[0], scores(saved, cases.histories)[3], atol=1e-3, rtol=1e-3
        )


def test_fwfm_keeps_its_random_field_weights(run, village, monkeypatch):
    result = run("FwFM", **village, use_gpu=False)
    weights = read_run(result.output).model.weight
    monkeypatch.setattr(torch, "randn", torch.zeros)  # Another device would draw other numbers.
    assert weights.any() and torch.equal(read_run(result.output).model.weight, weights)


def test_only_a_missing_package_refuses_a_model(run):
    assert len(recbole_models()) == 91
    lacking = {name for name in recbole_models() if missing_packages(name)}
    assert lacking <= {"KGAT", "KGIN", "MCCLK", "NNCF"}
    for name in lacking:
        with pytest.raises(UserError, match=f"{name} needs the package .* pip install"):
            run(name)


@pytest.mark.parametrize(
    ("model", "stages"),
    [
        ("RaCT", "actor_pretrain critic_pretrain finetune"),
        ("S3Rec", "pretrain finetune"),
        ("KD_DAGFM", "teacher_training distillation finetuning"),
    ],
)
def test_a_staged_model_trains_in_each_stage(model, stages):
    seen = []

    class Watched(recbole_class(model)):
        def calculate_loss(self, interaction):
            seen.append(getattr(self, "phase", None) or self.train_stage)
            return super().calculate_loss(interaction)

    trained(synthetic_city(users=12, places=60, checkins=80), Watched)
    assert list(dict.fromkeys(seen)) == stages.split()


def test_fearec_ends_when_two_histories_are_equal():
    rows = [(f"u{user}", f"p{step}", step * 999) for user in range(4) for step in range(6)]
    trainer, _ = trained(tables(rows, "user_id item_id timestamp"), "FEARec")
    assert np.isfinite(trainer.train_loss_dict[0])


def test_graph_models_score_their_best_epoch_and_not_their_last(run):
    result = run("LightGCN", epochs=12, learning_rate=0.5)
    assert result.best_epoch < len(result.curve)
    assert run("LightGCN", epochs=result.best_epoch, learning_rate=0.5).test == result.test


@pytest.mark.parametrize("name", ["EASE", "ItemKNN"])
def test_our_history_readers_give_recboles_scores_on_distinct_pairs(name, town):
    trainer, data = trained(town, name, use_gpu=False)
    assert data.training.counts.max() > 1
    assert trainer.dataset.inter_matrix().tocsr().max() == 1
    histories = make_cases(data, TEST, trainer.config.protocol).histories
    stock = recbole_class(name)(trainer.config, trainer.dataset)
    expected = stock.full_sort_predict({"user_id": torch.from_numpy(histories.user)})
    np.testing.assert_allclose(scores(trainer, histories), expected.view(-1, 91)[:, 1:], atol=1e-5)
