"""Every general and sequential model of RecBole runs on its name alone, or says why not."""

import numpy as np
import pytest
import torch
from helpers import scores, trained

from recbole_poi import UserError
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.store import write_dataset
from recbole_poi.data.synthetic import synthetic_city
from recbole_poi.host.compat.recbole_models import recbole_class, recbole_models, refusal
from recbole_poi.models import OUR_MODELS
from recbole_poi.models.registry import find_model
from recbole_poi.training.trainer import make_trainer

RUNNING = [n for n in recbole_models() if not refusal(n) and n not in OUR_MODELS]


@pytest.fixture(scope="module")
def village(tmp_path_factory):
    path = tmp_path_factory.mktemp("data")
    write_dataset(path / "village", synthetic_city(users=25, places=60, checkins=250), {})
    return {"data_path": path, "dataset": "village"}


@pytest.mark.parametrize("model", RUNNING)
def test_it_trains_and_reloads(model, run, village, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sequential = find_model(model)[1].sequential
    result = run(model + "+Random" * sequential, **village, use_gpu=False)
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


@pytest.mark.parametrize(
    ("model", "reason"),
    [("NCL", "faiss"), ("RaCT", "staged"), ("KGAT", "knowledge graph"), ("DeepFM", "click labels")],
)
def test_a_model_that_needs_more_is_refused_with_the_reason(model, reason, run):
    with pytest.raises(UserError, match=f"{model} cannot run here.*{reason}"):
        run(model)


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
